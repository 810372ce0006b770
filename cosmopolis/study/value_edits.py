"""Edits of parsed TOML values. Each returns new values, which share their unchanged parts with the old ones."""

from collections.abc import Callable
from typing import Any

from cosmopolis.errors import UserError
from cosmopolis.study.config_errors import KeyPath, format_key_path
from cosmopolis.study.config_model import normalize_key
from cosmopolis.study.toml_editing import is_same_value


def find_key(table: dict[str, Any], key: str) -> str:
    """Return the spelling of `key` in `table`, or `key` itself if the table lacks it."""
    return key if key in table else next((name for name in table if normalize_key(name) == normalize_key(key)), key)


def get_value(values: Any, path: KeyPath, expected_type: type | None = None) -> Any:
    """Return the value at `path`, or None. With `expected_type`, any other value gives an empty one of that type."""
    for part in path:
        if isinstance(part, str):
            values = values.get(find_key(values, part)) if isinstance(values, dict) else None
        else:
            values = values[part] if isinstance(values, list) and part < len(values) else None
    return expected_type() if expected_type and not isinstance(values, expected_type) else values


def _transform_value(values: Any, path: KeyPath, transform: Callable[[Any], Any]) -> Any:
    """Replace the value at `path` by `transform(value)`. None stands for a missing value, before and after."""
    if not path:
        return transform(values)
    part, item = path[0], _transform_value(get_value(values, path[:1]), path[1:], transform)
    if isinstance(part, int):
        if not isinstance(values, list) or not 0 <= part < len(values):
            raise UserError(f"The list has no entry {part + 1}.")
        return [*values[:part], *([] if item is None else [item]), *values[part + 1 :]]
    if item is None and not isinstance(values, dict):
        return values
    table = values if isinstance(values, dict) else {}
    return {key: value for key, value in (table | {find_key(table, part): item}).items() if value is not None}


def set_value(values: Any, path: KeyPath, value: Any = None) -> Any:
    """Set the value at `path`, and create the tables that lead to it. None removes it."""
    return _transform_value(values, path, lambda _: value)


def insert_item(values: Any, path: KeyPath, value: Any, index: int | None = None) -> Any:
    """Insert `value` into the list at `path`, by default at its end."""
    items = list(get_value(values, path, list))
    items.insert(len(items) if index is None else index, value)
    return set_value(values, path, items)


def move_item(values: Any, path: KeyPath, index: int) -> Any:
    """Move the list entry at `path` to `index`."""
    return insert_item(set_value(values, path), path[:-1], get_value(values, path), index)


def rename_key(values: Any, path: KeyPath, name: str) -> Any:
    """Give the key at `path` another name, in the same position."""
    table = get_value(values, path[:-1], dict)
    old_name = find_key(table, str(path[-1]))
    if find_key(table, name) in table.keys() - {old_name}:
        raise UserError(f"{format_key_path(path[:-1])} already has '{name}'. Choose another name.")
    return set_value(values, path[:-1], {name if key == old_name else key: value for key, value in table.items()})


def merge_values(base: Any, edited: Any, saved: Any, conflicts: list[str], path: KeyPath = ()) -> Any:
    """Return `saved` with the changes from `base` to `edited`. A key that both changed is added to `conflicts`."""
    if is_same_value(base, edited) or is_same_value(edited, saved):
        return saved
    if is_same_value(base, saved):
        return edited
    if isinstance(edited, dict) and isinstance(saved, dict):
        base = base if isinstance(base, dict) else {}
        merged = {
            key: merge_values(base.get(key), edited.get(key), saved.get(key), conflicts, (*path, key))
            for key in saved | edited | base
        }
        return {key: value for key, value in merged.items() if value is not None}
    conflicts.append(format_key_path(path))
    return saved
