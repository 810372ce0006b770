"""Generate docs/keys.md from the JSON Schemas of study.toml, city.toml and rig.toml.

Usage: python analysis/key_reference.py docs
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cosmopolis.study.json_schema import MODELS_BY_FILE_NAME, generate_json_schema, generate_model_schema
from cosmopolis.tasks.registry import BUILT_IN_TASKS

type Schema = dict[str, Any]

INTRODUCTION = """\
# Key reference

<!-- Written by analysis/key_reference.py. Change the descriptions in cosmopolis/study, and run it again. -->

This page lists every key of [`study.toml`](#studytoml), [`city.toml`](#citytoml) and [`rig.toml`](#rigtoml).
[Designing a study](studies.md) explains how they work together, and how an editor can show these descriptions. `NAME`
stands for a name of your choice. Double brackets mark a table that can be repeated.
"""
_TYPE_NAMES = {"string": "text", "number": "number", "integer": "whole number", "boolean": "true or false"}
_BOUND_PHRASES = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to"}


def format_table(schema: Schema, key_path: str, definitions: Schema) -> Iterator[str]:
    """Yield the Markdown lines for the keys of one TOML table, then a section for each of its subtables."""
    subtable_lines: list[str] = []
    yield from ("| Key | Values | Default | Meaning |", "|---|---|---|---|")
    for key, field in schema["properties"].items():
        is_required = key in schema.get("required", ())
        subtable_path, heading_format, reference = f"{key_path}{key}", "[{}]", field.get("$ref")
        if item_reference := find_item_reference(field):
            heading_format, reference = "[[{}]]", item_reference
        elif "$ref" in field.get("additionalProperties", {}):
            subtable_path, reference = f"{subtable_path}.NAME", field["additionalProperties"]["$ref"]
        if reference:
            subtable_lines += [f"### `{heading_format.format(subtable_path)}`\n"]
            subtable_lines += [field["description"] + " It is required." * is_required + "\n"]
            subtable_lines += format_table(definitions[reference.split("/")[-1]], f"{subtable_path}.", definitions)
        else:
            default = "required" if is_required else format_default(field)
            cells = (f"`{key}`", format_type(field), default, field["description"])
            yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
    yield ""
    yield from subtable_lines


def find_item_reference(field: Schema) -> str | None:
    """Return the reference to the table that the items of a list are, or may be."""
    item = field.get("items", {})
    return next((option["$ref"] for option in item.get("anyOf", [item]) if "$ref" in option), None)


def format_default(field: Schema) -> str:
    default = field.get("default")
    return "none" if default in (None, "", [], {}, [{}]) else f"`{json.dumps(default, ensure_ascii=False)}`"


def format_type(field: Schema) -> str:
    match field:
        case {"enum": [*values, last]}:
            return f"{', '.join(f'`{json.dumps(value)}`' for value in values)} or `{json.dumps(last)}`"
        case {"prefixItems": items}:
            return f"list of {len(items)}: {format_type(items[0])}"
        case {"items": {"prefixItems": [_, _]}}:
            return "list of pairs"
        case {"items": item}:
            limit = f" of up to {field['maxItems']}" if "maxItems" in field else ""
            return f"list{limit}: {format_type(item)}"
        case {"anyOf": options}:
            return " or ".join(map(format_type, options))
        case {"additionalProperties": True}:
            return "table"
        case {"additionalProperties": item}:
            return f"table: {format_type(item)}"
    bounds = [f"{phrase} {field[key]}" for key, phrase in _BOUND_PHRASES.items() if key in field]
    return " ".join([_TYPE_NAMES[field["type"]], *bounds])


def write_page(output_directory: Path) -> None:
    lines = [INTRODUCTION]
    for file_name in MODELS_BY_FILE_NAME:
        schema = generate_json_schema(file_name)
        lines += [f"## `{file_name}`\n", f"{schema['description']}\n"]
        lines += format_table(schema, "", schema.get("$defs", {}))
    lines += [
        "## Tasks\n",
        "These are the keys of each entry in a block's `tasks`. See [Blocks and tasks](tasks.md).\n",
    ]
    for task in BUILT_IN_TASKS:
        schema = generate_model_schema(task)
        lines += [f'### `task = "{task.task_name}"`\n', schema["description"].partition("\n")[0] + "\n"]
        lines += format_table(schema, "", {})
    output_directory.mkdir(parents=True, exist_ok=True)
    (output_directory / "keys.md").write_text("\n".join(lines), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    write_page(Path(sys.argv[1]))
