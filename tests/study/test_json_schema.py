import json

import pytest

from cosmopolis.study.json_schema import generate_json_schema
from tests.studies import run_command, write_study

FILE_NAMES = ("study.toml", "city.toml", "rig.toml")


@pytest.mark.parametrize("file_name", FILE_NAMES)
def test_every_key_has_a_description_and_no_null(file_name):
    schema = generate_json_schema(file_name)
    tables = [schema, *schema.get("$defs", {}).values()]
    fields = [(key, field) for table in tables for key, field in table["properties"].items()]
    assert len(fields) >= 7
    assert [key for key, field in fields if not field.get("description", "").endswith(".")] == []
    assert all(table["additionalProperties"] is False for table in tables)
    assert "null" not in json.dumps(schema)


@pytest.mark.parametrize("file_name", FILE_NAMES)
def test_each_file_of_a_new_study_names_its_schema(tmp_path, file_name):
    assert run_command("new", tmp_path) == 0
    directive, relative_path = (tmp_path / file_name).read_text(encoding="utf-8").splitlines()[0].split()
    assert directive == "#:schema"
    assert json.loads((tmp_path / relative_path).read_text(encoding="utf-8"))["title"] == file_name


def test_the_schema_command_serves_an_invalid_study_and_leaves_it_unchanged(tmp_path, capsys):
    content = (write_study(tmp_path, "sped = 1") / "study.toml").read_bytes()
    assert run_command("schema", tmp_path) == 0
    assert "#:schema ./schemas/study.schema.json" in capsys.readouterr().out
    speed = json.loads((tmp_path / "schemas/study.schema.json").read_text(encoding="utf-8"))["properties"]["speed"]
    assert (speed["type"], speed["default"], speed["maximum"]) == ("number", 2, 30)
    assert (tmp_path / "study.toml").read_bytes() == content
