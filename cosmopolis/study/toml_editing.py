"""Rewrite TOML text so that it has new values, and keeps its comments, order and layout."""

import re
import tomllib
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from secrets import token_hex
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Array, InlineTable, SingleKey, Table

from cosmopolis.errors import UserError

_TOKEN_PATTERN = re.compile(
    r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|#[^\n]*|[\[\]]''', re.DOTALL
)
_FOOTPRINT_HEADER = "\n[[footprints]]\n"
_STREETS_PATTERN = re.compile(r"^streets = \[\n(?: .*\n)*\]$", re.MULTILINE)
_LAYOUT_MESSAGE = "This edit cannot be made without changing the layout of the file. Make it in the file's text."


def is_same_value(first: Any, second: Any) -> bool:
    """Compare two TOML values. Unlike `==`, it distinguishes true from 1, and finds nan equal to itself."""
    if first is second:
        return True
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(is_same_value(first[key], second[key]) for key in first)
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(is_same_value, first, second, strict=True))
    return repr(first) == repr(second) or (first == second and isinstance(first, bool) == isinstance(second, bool))


@lru_cache(maxsize=2)
def _parse_footprints(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError, RecursionError:
        return {}


def _split_footprints(text: str) -> tuple[str, str]:
    """Split off the footprints that end a real town's file. They are most of its text, and are slow to parse."""
    head, header, tail = text.partition(_FOOTPRINT_HEADER)
    is_separable = header and list(_parse_footprints(header + tail)) == ["footprints"]
    return (head, header + tail) if is_separable else (text, "")


@lru_cache(maxsize=8)
def parse_toml(text: str) -> dict[str, Any] | None:
    """Return the values of `text`, which the caller must not modify, or None if it is not valid TOML."""
    head, tail = _split_footprints(text)
    try:
        values = tomllib.loads(head)
        return tomllib.loads(text) if tail and "footprints" in values else values | _parse_footprints(tail)
    except ValueError, RecursionError:
        return None


def update_toml(text: str, values: dict[str, Any]) -> str:
    """Return valid TOML `text` with the smallest changes that give it `values`, or raise UserError."""
    old_values = parse_toml(text) or {}
    if is_same_value(old_values, values):
        return text
    keeps_footprints = is_same_value(old_values.get("footprints"), values.get("footprints"))
    head, tail = _split_footprints(text) if keeps_footprints else (text, "")
    marker = f" #{token_hex(8)}:"
    body, comments, trailer = _detach_comments(head, marker)
    # tomlkit needs 50 ms for a real town's streets, so a placeholder stands for them unless they change.
    streets = _STREETS_PATTERN.search(body) if is_same_value(old_values.get("streets"), values.get("streets")) else None
    placeholder, streets_text = f'streets = "{marker}"', streets[0] if streets else ""
    try:
        document = tomlkit.parse(body.replace(streets_text, placeholder, 1) if streets else body)
        _update_table(document, old_values, values, has_headers=True)
        body = document.as_string().replace(placeholder, streets_text)
        result = _attach_comments(body, marker, comments) + trailer + tail
    except TOMLKitError:
        raise UserError(_LAYOUT_MESSAGE) from None
    if not is_same_value(_drop_empty(parse_toml(result)), _drop_empty(values)):
        raise UserError(_LAYOUT_MESSAGE)
    return result


def _drop_empty(value: Any) -> Any:
    """Remove empty tables and lists, which TOML omits if only their entries had headers."""
    if not isinstance(value, dict):
        return value
    items = {key: _drop_empty(item) for key, item in value.items()}
    return {key: item for key, item in items.items() if item not in ({}, [])}


def _find_header_lines(text: str) -> Iterator[int]:
    depth = 0
    for token in _TOKEN_PATTERN.finditer(text):
        if token[0] == "[" and not depth and not text[text.rfind("\n", 0, token.start()) + 1 : token.start()].strip():
            yield text.count("\n", 0, token.start())
        depth += {"[": 1, "]": -1}.get(token[0], 0)


def _detach_comments(text: str, marker: str) -> tuple[str, list[str], str]:
    """Return `text` with a numbered `marker` on each header, the comments above each, and those that end the file.

    tomlkit counts a comment above a header as part of the previous table, and would move or delete it with that one.
    """
    lines = [f"{line}\n" for line in text.removesuffix("\n").split("\n")]

    def cut_comments(end: int, *prefixes: str | tuple[str, ...]) -> str:
        start = end
        for prefix in prefixes:
            # A line with a closing delimiter may be the end of a multi-line string.
            while start and lines[start - 1].lstrip(" \t").startswith(prefix) and not _closes_string(lines[start - 1]):
                start -= 1
        if not start:
            return ""
        comments, lines[start:end] = "".join(lines[start:end]), [""] * (end - start)
        return comments

    comments: list[str] = []
    for index in _find_header_lines(text):
        lines[index] = f"{lines[index][:-1]}{marker}{len(comments)}\n"
        comments.append(cut_comments(index, "#", "\n"))
    trailer = cut_comments(len(lines), ("#", "\n"))
    return "".join(lines), comments, trailer


def _closes_string(line: str) -> bool:
    return (line.count('"""') + line.count("'''")) % 2 == 1


def _attach_comments(text: str, marker: str, comments: list[str]) -> str:
    def restore_header(match: re.Match[str]) -> str:
        return (comments[int(match[3])] or match[1]) + match[2]

    return re.sub(rf"^(\n*)(.*){marker}(\d+)$", restore_header, text, flags=re.MULTILINE).rstrip("\n") + "\n"


def _format_value(value: Any) -> str:
    if isinstance(value, dict):
        entries = ", ".join(f"{SingleKey(key).as_string()} = {_format_value(item)}" for key, item in value.items())
        return f"{{ {entries} }}" if entries else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_format_value, value))}]"
    return tomlkit.item(value).as_string()


def _is_table_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _create_item(key: str, value: Any, has_headers: bool) -> Any:
    """Return the tomlkit item for `value`. With `has_headers`, a table gets a header of its own."""
    if has_headers and isinstance(value, dict):
        return _create_table(value, has_headers=True)
    if has_headers and _is_table_list(value) and key != "streets":
        return AoT([_create_table(item, has_headers=False) for item in value])
    if _is_table_list(value) or (key == "streets" and isinstance(value, list)):
        return tomlkit.value("[\n" + "".join(f"  {_format_value(item)},\n" for item in value) + "]")
    if key == "map" and isinstance(value, str) and re.fullmatch(r"[-+| \n]*", value):
        return tomlkit.value(f'"""\n{value}"""')
    return tomlkit.value(_format_value(value))


def _create_table(values: dict[str, Any], has_headers: bool) -> Table:
    table = tomlkit.table()
    _update_table(table, {}, values, has_headers)
    return table


def _update_table(table: Any, old: dict[str, Any], new: dict[str, Any], has_headers: bool) -> None:
    old = dict(old)
    for old_key, new_key in zip(list(old), new, strict=False):
        if old_key not in new and new_key not in old and is_same_value(old[old_key], new[new_key]):
            _rename_key(table, old_key, new_key)
            old[new_key] = old.pop(old_key)
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if key not in old:
            table[key] = _create_item(key, value, has_headers)
        elif not is_same_value(old[key], value) and not _update_item(table[key], old[key], value, has_headers):
            table[key] = _create_item(key, value, has_headers and not isinstance(table[key], InlineTable))


def _rename_key(table: Any, old_key: str, new_key: str) -> None:
    container: Any = table.value if isinstance(table, Table) else table
    if not hasattr(container, "_replace"):
        raise UserError(_LAYOUT_MESSAGE)
    # tomlkit has no public way to rename a key in its position.
    container._replace(old_key, new_key, item := container.item(old_key))
    if isinstance(item, Table):
        item.invalidate_display_name()


def _update_item(item: Any, old: Any, new: Any, has_headers: bool) -> bool:
    """Update a table or a list in place. Return False if `item` has to be replaced instead."""
    if isinstance(old, dict) and isinstance(new, dict) and not isinstance(item, InlineTable):
        _update_table(item, old, new, has_headers)
    elif (isinstance(item, AoT) and _is_table_list(new)) or (isinstance(item, Array) and old and isinstance(new, list)):
        _update_list(item, old, new)
    else:
        return False
    return True


def _update_list(items: Any, old: list[Any], new: list[Any]) -> None:
    has_tables = isinstance(items, AoT)
    old_keys, new_keys = list(map(repr, old)), list(map(repr, new))
    opcodes = SequenceMatcher(None, old_keys, new_keys, autojunk=False).get_opcodes()
    changes = [opcode[1:] for opcode in opcodes if opcode[0] != "equal"]
    if len(old) == len(new) and not has_tables:
        # Deleting an entry of an array would delete the comment on its line.
        changes = [(0, len(old), 0, len(new))]
    moved_tables = {
        old_keys[index]: items[index]
        for old_start, old_end, new_start, new_end in changes
        for index in range(old_start + new_end - new_start, old_end)
        if has_tables
    }
    for old_start, old_end, new_start, new_end in reversed(changes):
        common_count = min(old_end - old_start, new_end - new_start)
        for index, value in enumerate(new[new_start : new_start + common_count], old_start):
            if not is_same_value(old[index], value) and not _update_item(items[index], old[index], value, False):
                items[index] = tomlkit.value(_format_value(value))
        for index in reversed(range(old_start + common_count, old_end)):
            del items[index]
        for index, value in enumerate(new[new_start + common_count : new_end], old_start + common_count):
            if not has_tables:
                items.insert(index, tomlkit.value(_format_value(value)))
            else:
                items.insert(index, moved_tables.pop(repr(value), None) or _create_table(value, has_headers=False))
