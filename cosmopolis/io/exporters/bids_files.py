"""Reading and writing the JSON and TSV files of a BIDS data set, keeping what the user has added to them."""

import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from cosmopolis.errors import UserError

MISSING_VALUE = "n/a"
_FORMULA_PATTERN = re.compile(r"[=@]|[+-](?!\d[\d.e+-]*$)")

type Row = dict[str, Any]


class _StoredCell(str):
    """A value read from an existing TSV file, which is written back unchanged."""


@dataclass(frozen=True)
class DatasetUpdate:
    """Reads come from the existing data set at `root`, and writes go to `draft_root`. Paths are relative to both."""

    root: Path
    draft_root: Path

    def read_text(self, path: str) -> str:
        """Return the text of an existing file, or "" if there is none."""
        try:
            return (self.root / path).read_text(encoding="utf-8-sig")
        except FileNotFoundError:
            return ""
        except UnicodeDecodeError:
            raise UserError(f"{self.root / path} is not UTF-8 text. Save it with the encoding UTF-8.") from None

    def read_json(self, path: str) -> dict[str, Any]:
        try:
            content = json.loads(self.read_text(path) or "{}")
        except json.JSONDecodeError as error:
            raise UserError(f"{self.root / path} is not valid JSON: {error}. Correct it, or delete it.") from None
        if not isinstance(content, dict):
            raise UserError(f"{self.root / path} must hold a JSON object. Correct it, or delete it.")
        return content

    def read_tsv(self, path: str, key_column: str) -> dict[str, Row]:
        """Return the rows of an existing file by their value in `key_column`. A missing value is None."""
        reader = csv.DictReader(self.read_text(path).split("\n"), delimiter="\t", quoting=csv.QUOTE_NONE)
        rows = list(reader)
        if rows and (key_column not in rows[0] or any(None in row for row in rows)):
            raise UserError(
                f"{self.root / path} must be tab-separated, with a column '{key_column}' and no row longer than its "
                "header. Correct it, or delete it."
            )
        return {
            row[key_column]: {
                column: _StoredCell(value) if value and value != MISSING_VALUE else None
                for column, value in row.items()
            }
            for row in rows
        }

    def create_draft_path(self, path: str) -> Path:
        draft_path = self.draft_root / path
        draft_path.parent.mkdir(parents=True, exist_ok=True)
        return draft_path

    def write_text(self, path: str, text: str) -> None:
        self.create_draft_path(path).write_bytes(text.encode())

    def write_json(self, path: str, content: Mapping[str, Any]) -> None:
        self.write_text(path, format_json(content))

    def update_json(self, path: str, content: Mapping[str, Any], defaults: Mapping[str, Any] | None = None) -> None:
        """Write `content` over the existing file's keys, and those over `defaults`, which the user may have edited."""
        self.write_json(path, merge_json(merge_json(defaults or {}, self.read_json(path)), content))

    def write_tsv(self, path: str, rows: Iterable[Row], columns: Sequence[str]) -> None:
        lines = [columns, *([_format_cell(row.get(column)) for column in columns] for row in rows)]
        self.write_text(path, "".join("\t".join(line) + "\n" for line in lines))


def format_json(content: Mapping[str, Any]) -> str:
    return f"{json.dumps(content, indent=2, ensure_ascii=False)}\n"


def merge_json(base: Mapping[str, Any], update: Mapping[str, Any]) -> dict[str, Any]:
    """Merge two JSON objects recursively. Where both have a value, that of `update` is used."""
    return dict(base) | {
        key: merge_json(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in update.items()
    }


def list_columns(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def _format_cell(value: Any) -> str:
    if value is None:
        return MISSING_VALUE
    return _format_text(value) if type(value) is str else str(value)


@lru_cache(maxsize=4096)
def _format_text(value: str) -> str:
    """BIDS has no quoting, so a tab or line break becomes a space. A formula gets a leading apostrophe."""
    text = " ".join(value.split()) or MISSING_VALUE
    return f"'{text}" if _FORMULA_PATTERN.match(text) else text
