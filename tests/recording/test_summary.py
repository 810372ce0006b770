"""The summary of a sitting agrees with the attempts that all of its events give."""

import pytest

from cosmopolis.participants.registry import list_participants
from cosmopolis.recording.summary import read_sitting_summary
from cosmopolis.session.protocols import Command
from tests.format_1.studies import FIXTURE_NAMES, extract_study
from tests.sessions import combine_injectors, inject_once, match_phase, run_participant
from tests.studies import write_study


def assert_summary_matches(participant):
    summaries = [attempt for path in participant.paths for attempt in read_sitting_summary(path).attempts]
    assert summaries == [
        (
            *(attempt.trial.number, attempt.number, attempt.trial.practice, attempt.status == "completed"),
            *([event.event for event in attempt.events].count("pause"), attempt.frames),
        )
        for attempt in participant.attempts
    ]


@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_summaries_of_released_recordings(tmp_path, name):
    participants = list_participants(extract_study(name, tmp_path))
    assert participants
    for participant in participants:
        assert_summary_matches(participant)


def test_summary_with_a_redo_a_stop_a_resumption_and_a_skip(tmp_path):
    study = write_study(tmp_path, "viewings = 1\nspeed = 4")
    faults = combine_injectors(
        inject_once(match_phase(1, "reproduction", 1), commands=[Command("redo")]),
        inject_once(match_phase(2, "reproduction", 1), commands=[Command("stop")]),
    )
    assert_summary_matches(run_participant(study, inject_fault=faults, rate=10))
    skip = inject_once(match_phase(2, "reproduction", 1, attempt=2), commands=[Command("skip")])
    participant = run_participant(study, inject_fault=skip, rate=10, resume=True)
    assert [attempt.status for attempt in participant.attempts] == ["superseded", "completed", "interrupted", "skipped"]
    assert_summary_matches(participant)
