"""JSON Schemas of the configuration files, for editors and for the manual's key reference."""

import json
from pathlib import Path
from typing import Any, override

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from cosmopolis.study.city_file import CityFile
from cosmopolis.study.config_model import ConfigModel
from cosmopolis.study.loading import CITY_FILE_NAME, STUDY_FILE_NAME
from cosmopolis.study.rig import RIG_FILE_NAME, Rig
from cosmopolis.study.settings import Settings

MODELS_BY_FILE_NAME: dict[str, type[ConfigModel]] = {
    STUDY_FILE_NAME: Settings,
    CITY_FILE_NAME: CityFile,
    RIG_FILE_NAME: Rig,
}


class _TomlSchemaGenerator(GenerateJsonSchema):
    """Omits null, which TOML cannot express, and the titles that only repeat a key."""

    @override
    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    @override
    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        if schema.get("default") is None:
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    @override
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    @override
    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value


def generate_model_schema(model: type[ConfigModel]) -> dict[str, Any]:
    return model.model_json_schema(schema_generator=_TomlSchemaGenerator)


def generate_json_schema(file_name: str) -> dict[str, Any]:
    schema = generate_model_schema(MODELS_BY_FILE_NAME[file_name])
    return {"$schema": _TomlSchemaGenerator.schema_dialect} | schema | {"title": file_name}


def get_schema_path(file_name: str) -> str:
    """Return the POSIX path of the schema of `file_name`, relative to the study directory."""
    return f"schemas/{Path(file_name).stem}.schema.json"


def format_schema_directive(file_name: str) -> str:
    """Return the first line of a TOML file that tells an editor where its schema is."""
    return f"#:schema ./{get_schema_path(file_name)}"


def write_json_schemas(study_directory: Path) -> list[Path]:
    paths = []
    for file_name in MODELS_BY_FILE_NAME:
        path = study_directory / get_schema_path(file_name)
        path.parent.mkdir(exist_ok=True)
        text = json.dumps(generate_json_schema(file_name), indent=2, ensure_ascii=False)
        path.write_text(f"{text}\n", encoding="utf-8", newline="\n")
        paths.append(path)
    return paths
