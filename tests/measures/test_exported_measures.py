"""Measures whose edge cases are checked in the files that `export` writes."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import pandas as pd
import pytest

import cosmopolis
from cosmopolis.measures.paths import measure_paths
from cosmopolis.study.schedule import plan_trials
from tests.sessions import run_participant
from tests.studies import make_study, run_command, write_study

FAST = "viewings = 1\nspeed = 20\n"
LOOP = '[routes]\nloop = "A2 A3 B3 B2 A2"'


def export_table(study_directory, table_name):
    output_directory = study_directory.parent / "tables"
    assert run_command("export", study_directory, "--out", output_directory, "--table", table_name) == 0
    return pd.read_csv(output_directory / f"{table_name}.csv", encoding="utf-8-sig")


def test_late_share_counts_only_movie_and_reproduction_frames(tmp_path):
    def mark_frame_late(sample, status):
        return sample._replace(missed=1)

    study_directory = write_study(tmp_path / "study", FAST + "[exclusions]\nmax_late_frames = 0.9")
    run_participant(study_directory, inject_fault=mark_frame_late, rate=10)
    trials = export_table(study_directory, "trials")
    assert trials["late_share"].tolist() == [1, 1]
    assert trials["exclusion"].tolist() == ["late_frames"] * 2
    assert cosmopolis.status(study_directory)["late_frames"].tolist() == [1]


@pytest.mark.parametrize(("corners", "expected_outcome"), [("", "failed"), ("A2 A3 B3 B2 A2", "exact")])
def test_a_loop_is_a_success_only_after_a_return_to_its_start(tmp_path, corners, expected_outcome):
    study_directory = write_study(tmp_path / "study", FAST, routes=LOOP)
    run_participant(study_directory, walks={"loop": corners}, rate=10)
    (trial,) = export_table(study_directory, "trials").itertuples()
    assert (trial.end_reason, trial.outcome) == ("button", expected_outcome)
    assert trial.success == trial.goal_visited == bool(corners)


def test_centre_line_measures_agree_on_a_loop(tmp_path):
    (trial,) = plan_trials(make_study(tmp_path, routes=LOOP), 1)
    paths = [trial.route.path, (trial.start, -1, -1, -1, -1), (*trial.route.path[:2], -1, -1, -1)]
    measures = measure_paths(trial, paths)
    assert measures["success"].tolist() == measures["goal_visited"].tolist() == [1, 0, 0]


def test_sitting_delay_is_the_time_since_the_first_sitting_began(tmp_path):
    study_directory = write_study(tmp_path / "study", FAST + "[schedule]\nsittings = 2")
    run_participant(study_directory, rate=10)
    first, second = run_participant(study_directory, rate=10, resume=True).sittings
    earlier_start = datetime.fromisoformat(second.header.utc) - timedelta(days=7, hours=2)
    with closing(sqlite3.connect(first.path)) as database, database:
        database.execute("UPDATE header SET value = ? WHERE key = 'utc'", [json.dumps(earlier_start.isoformat())])
    cosmopolis.run(study_directory, "S01", autopilot="paper", fast=True, frame_rate=10)
    delays = cosmopolis.read_tables(study_directory, source="simulated")["trials"]["sitting_delay"]
    assert delays.isna().tolist() == [True]
    assert export_table(study_directory, "trials")["sitting_delay"].tolist() == [0, 7 * 86_400 + 2 * 3600]
