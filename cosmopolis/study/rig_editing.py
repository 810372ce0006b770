"""Change keys of rig.toml, and keep its comments and layout."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path

from cosmopolis.atomic_write import write_atomically
from cosmopolis.study.config_model import normalize_key
from cosmopolis.study.rig import RIG_FILE_NAME, Rig, read_rig
from cosmopolis.study.toml_editing import update_toml
from cosmopolis.study.toml_file import TomlDocument


def update_rig_table(study_directory: Path, table_name: str, values: Mapping[str, object]) -> Path:
    """Set `values` in a table of the directory's rig.toml. Raise UserError if the result would be invalid."""
    read_rig(study_directory)
    path = study_directory / RIG_FILE_NAME
    text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
    if table_name not in map(normalize_key, tomllib.loads(text)):
        text = _add_table(text, table_name, values)
    document = tomllib.loads(text)
    table = document[_find_key(document, table_name)]
    table |= {_find_key(table, key): value for key, value in values.items()}
    text = update_toml(text, document)
    TomlDocument(RIG_FILE_NAME, text).validate_as(Rig)
    with write_atomically(path) as draft_path:
        draft_path.write_text(text, encoding="utf-8")
    return path


def _find_key(table: Mapping[str, object], key: str) -> str:
    """Return `key` as `table` spells it."""
    return next((written_key for written_key in table if normalize_key(written_key) == key), key)


def _add_table(text: str, table_name: str, keys: Iterable[str]) -> str:
    """Uncomment the template's header of the table and its lines for `keys`, or else append the header."""
    # The lookahead ensures that no key which belongs to an earlier table follows the header.
    block = re.search(rf"^#\[{table_name}\]\n(#\w.*\n)*(?=([ \t]*(#.*)?\n)*(\[|\Z))", text, re.MULTILINE)
    if not block:
        return f"{text.rstrip()}\n\n[{table_name}]\n".lstrip()
    lines = re.sub(rf"^#(?=\[|({'|'.join(keys)}) =)", "", block[0], flags=re.MULTILINE)
    return text[: block.start()] + lines + text[block.end() :]
