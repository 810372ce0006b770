"""A format 1 recording with a pause, a note, a stop, a resume and a redo gives its released Parquet tables.

Never regenerate the recording or the tables: a later release may add columns, but must keep these.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import cosmopolis
from cosmopolis.participants.registry import find_participant

FIXTURE_DIRECTORY = Path(__file__).parent


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study_directory = tmp_path_factory.mktemp("format-1")
    (study_directory / "participants").mkdir()
    shutil.copy(FIXTURE_DIRECTORY / "007_sitting-1.sqlite", study_directory / "participants")
    cosmopolis.export(study_directory, study_directory / "tables", format="parquet", identifying=True)
    return study_directory


@pytest.mark.parametrize("expected_path", sorted((FIXTURE_DIRECTORY / "tables").iterdir()), ids=lambda path: path.stem)
def test_table_equals_the_released_table(study, expected_path):
    expected = pd.read_parquet(expected_path)
    actual = pd.read_parquet(study / "tables" / expected_path.name)[expected.columns]
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, check_categorical=False, rtol=1e-9)


def test_trials_match_the_scripted_session(study):
    trials = cosmopolis.read_tables(study)["trials"]
    assert trials.status.tolist() == ["completed", "interrupted", "completed", "superseded", "completed"]
    included = trials[trials.included]
    assert included.outcome.tolist() == ["exact", "variant"]
    # The variant goes round the north-west corner, 48 + 80 + 24 m, where the shortest path is 80 + 24 m.
    assert included.graph_normalized_length.tolist() == pytest.approx([1, 152 / 104])


def test_recording_contains_its_study(study):
    stored_study = find_participant(study, "007").sittings[0].study
    assert stored_study.files["poster.png"].startswith(b"\x89PNG")
    assert stored_study.settings.questions[0].text == "Sûr ?"
    assert list(stored_study.routes) == ["east", "west", "short"]
