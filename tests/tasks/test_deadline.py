"""Response tasks with a `time_limit`."""

import pytest

import cosmopolis
from tests.sessions import find_events, run_participant
from tests.tasks.examples import format_block, write_block_study

TASKS = {
    "point": ('at = "A1", target = "fountain", text = ""', "response_angle"),
    "jrd": ('standing = "A1", facing = "A2", target = "fountain"', "response_angle"),
    "estimate_distance": ('at = "A1", target = "fountain"', "response_distance"),
    "recognize": ('landmarks = ["fountain"]', "said_old"),
}


def test_a_response_is_missing_after_its_time_limit_and_kept_before_it(tmp_path):
    tasks = ", ".join(f'{{ task = "{name}", {keys}, time_limit = "$limit" }}' for name, (keys, _) in TASKS.items())
    write_block_study(tmp_path, format_block(tasks, extra_keys="trials = [{ limit = 2 }, { limit = 30 }]"))

    def withhold_confirm(sample, status):
        return sample._replace(buttons=0) if status.trial and status.trial.number == 1 else sample

    (recording,) = run_participant(tmp_path, inject_fault=withhold_confirm).sittings
    ends = [event.details for event in find_events(recording, "phase_end")]
    assert [end["duration"] for end in ends if end["reason"] == "time_limit"] == pytest.approx([2] * 5, abs=0.06)
    tables = cosmopolis.read_tables(tmp_path)
    for name, (_, column) in TASKS.items():
        rows = tables[name]
        assert rows[column].isna().tolist() == rows.response_time.isna().tolist() == (rows.trial == 1).tolist()
    assert tables["recognize"].query("trial == 1").correct.tolist() == [False, False]
    assert cosmopolis.write_report(tmp_path, models=[]).exists()
