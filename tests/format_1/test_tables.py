"""Every format 1 fixture gives the tables that release 0.1.0 gave."""

import warnings

import pandas as pd
import pytest

import cosmopolis
from tests.format_1.studies import FIXTURE_DIRECTORY, FIXTURE_NAMES, extract_study

TABLE_NAMES = (
    "participants", "trials", "decisions", "answers", "questionnaires", "landmarks",
    "events", "markers", "marker_codes", "samples", "frames", "status",
)  # fmt: skip


def read_csv(path):
    return pd.read_csv(path, keep_default_na=False, na_values=[""], encoding="utf-8-sig")


def apply_documented_fixes(fixture_name, table_name, expected):
    """Return the released table `expected` with the corrections that CHANGELOG.md lists, and no others."""
    if (fixture_name, table_name) == ("import", "events"):
        # Release 0.1.0 dropped the `sitting_end` event of imported recordings.
        last_events = expected.groupby(["participant", "sitting"]).tail(1)
        sitting_ends = last_events.assign(event="sitting_end", trial=float("nan"), attempt=float("nan"))
        return pd.concat([expected, sitting_ends]).sort_index(kind="stable", ignore_index=True)
    if table_name == "frames":
        # Release 0.1.0 exported due north as 359.99999999999994.
        columns = ("heading", "room_heading", "torso_heading")
        return expected.assign(**{name: expected[name].mask(expected[name] > 359.9999, 0.0) for name in columns})
    return expected


@pytest.fixture(scope="module", params=FIXTURE_NAMES)
def exported_fixture(request, tmp_path_factory):
    """The fixture's name and the directory of its current tables."""
    study_directory = extract_study(request.param, tmp_path_factory.mktemp("study"))
    output_directory = tmp_path_factory.mktemp("tables")
    contents = {path: path.read_bytes() for path in study_directory.rglob("*.sqlite")}
    with warnings.catch_warnings(action="ignore", category=cosmopolis.DataWarning):
        cosmopolis.export(study_directory, output_directory, identifying=True)
        cosmopolis.status(study_directory).to_csv(output_directory / "status.csv", index=False)
    assert {path: path.read_bytes() for path in study_directory.rglob("*.sqlite")} == contents
    return request.param, output_directory


@pytest.mark.parametrize("table_name", TABLE_NAMES)
def test_table_has_the_released_rows_and_columns(exported_fixture, table_name):
    fixture_name, output_directory = exported_fixture
    released = read_csv(FIXTURE_DIRECTORY / fixture_name / "tables" / f"{table_name}.csv.xz")
    expected = apply_documented_fixes(fixture_name, table_name, released)
    actual = read_csv(output_directory / f"{table_name}.csv")
    pd.testing.assert_frame_equal(actual[expected.columns], expected, rtol=1e-9, atol=1e-9)


def test_released_columns_keep_their_types_and_units(exported_fixture):
    fixture_name, output_directory = exported_fixture
    columns = ["table", "column", "type", "unit"]
    expected, actual = (
        set(read_csv(path)[columns].fillna("").itertuples(index=False))
        for path in (FIXTURE_DIRECTORY / fixture_name / "tables/dictionary.csv.xz", output_directory / "dictionary.csv")
    )
    assert expected <= actual
