"""Parsing and schema validation of a TOML document that is in a file or in memory."""

import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from cosmopolis.errors import Problem, UserError
from cosmopolis.labels import normalize_unicode
from cosmopolis.study.config_errors import KeyPath, describe_syntax_error, format_key_path, validate_table
from cosmopolis.study.config_model import ConfigModel, normalize_key

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
"""The limit on nested tables and arrays. The deepest valid key is at depth 5."""
_DEPTH_MESSAGE = f"tables and lists are nested more than {MAX_DEPTH} levels deep. Check the brackets and dotted keys."


@dataclass(frozen=True, eq=False)
class TomlDocument:
    """A configuration file's content. It is read and parsed on first use, and every error carries `file_name`."""

    file_name: str
    source: Path | str | Mapping[str, Any]
    """A file, TOML text, or parsed values."""
    max_bytes: int = MAX_BYTES

    @classmethod
    def from_path(cls, path: Path, max_bytes: int = MAX_BYTES) -> Self:
        return cls(path.name, path, max_bytes)

    @cached_property
    def content(self) -> bytes:
        """The encoded text. Empty if `source` is a mapping."""
        match self.source:
            case Path() as path if not path.is_file():
                text_file = path.with_name(path.name + ".txt")
                hint = f" Rename {text_file.name}: the editor added '.txt'." if text_file.exists() else ""
                raise self._make_error(f"{path} does not exist.{hint}")
            case Path() as path:
                with path.open("rb") as file:
                    content = file.read(self.max_bytes + 1)
            case str(text):
                content = text.encode(errors="surrogatepass")
            case _:
                content = b""
        if len(content) > self.max_bytes:
            raise self._make_error(f"the file is larger than {self.max_bytes // 10**6} MB, the limit for this file.")
        return content

    @property
    def text(self) -> str:
        """The decoded text, without a byte order mark and with line feeds as line endings."""
        try:
            return self.content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeDecodeError:
            raise self._make_error("the file is not UTF-8 text. Save it again with the encoding UTF-8.") from None

    @cached_property
    def values(self) -> dict[str, Any]:
        """The parsed values, with every key and string in Unicode normalization form C."""
        values = self.source if isinstance(self.source, Mapping) else self._parse_content()
        normalized: dict[str, Any] = self._normalize_value(values, ())
        return normalized

    def validate_as[Schema: ConfigModel](self, schema: type[Schema], keys: Collection[str] | None = None) -> Schema:
        """Return the document as a `schema`. If `keys` is given, all other top-level keys are ignored."""
        values = {key: value for key, value in self.values.items() if keys is None or normalize_key(key) in keys}
        return validate_table(schema, values, self.file_name)

    def _parse_content(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            raise self._make_error(describe_syntax_error(error)) from None
        except RecursionError:
            raise self._make_error(_DEPTH_MESSAGE) from None
        except ValueError:  # Raised by int() beyond sys.get_int_max_str_digits().
            raise self._make_error("a whole number has too many digits.") from None

    def _normalize_value(self, value: Any, key_path: KeyPath) -> Any:
        if len(key_path) > MAX_DEPTH:
            raise self._make_error(_DEPTH_MESSAGE, key_path[:1])
        match value:
            case str():
                return normalize_unicode(value)
            case list() | tuple():
                return [self._normalize_value(item, (*key_path, index)) for index, item in enumerate(value)]
            case Mapping():
                table = {}
                for written_key, item in value.items():
                    if (key := normalize_unicode(str(written_key))) in table:
                        raise self._make_error(f"'{key}' is given twice.", (*key_path, key))
                    table[key] = self._normalize_value(item, (*key_path, key))
                return table
        return value

    def _make_error(self, message: str, key_path: KeyPath = ()) -> UserError:
        return UserError(Problem(self.file_name, format_key_path(key_path), message))
