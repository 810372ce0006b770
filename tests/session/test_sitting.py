"""Test the steps before, between and after trials, the operator's commands, and the markers."""

import numpy as np
import pytest

import cosmopolis
from cosmopolis.session.markers import MARKER_CODES
from cosmopolis.session.protocols import CONFIRM, Command, Notice
from cosmopolis.study.text import Text
from cosmopolis.world.pose import Pose
from tests.sessions import (
    ViewRecorder,
    combine_injectors,
    find_events,
    inject_once,
    match_phase,
    read_frames,
    run_participant,
)
from tests.studies import write_study

FAST_SETTINGS = 'viewings = 1\nspeed = 6\n[schedule]\norder = "listed"\n[comfort]\nacceleration = 10\n'
THREE_ROUTES = '[routes]\na = "A1 A2"\nb = "A2 B2"\nc = "B2 C2"'
RATING_QUESTION = '[[questions]]\nname = "sure"\ntext = "Sure?"\n'
ALL_PHASES_SETTINGS = f"""{FAST_SETTINGS}
[practice]
[breaks]
every = 2
seconds = 7
[baseline]
seconds = 5
when = ["start", "end"]
[pointing]
targets = ["goal", "start"]
[sickness]
every = 3
{RATING_QUESTION}
[[questions]]
name = "strategy"
text = "How?"
options = ["Landmarks", "Counting"]
when = ["break", "end"]
"""


def list_answers(recording):
    return [(e.trial, e.details["question"], e.details["value"]) for e in find_events(recording, "answer")]


def make_answer_injector(stick_steps):
    """Return an injector that applies each (stick_x, seconds) of `stick_steps` in every question, then confirms."""

    def inject_fault(sample, status):
        if status.phase != "question":
            return sample
        ends = np.cumsum([seconds for _, seconds in stick_steps])
        step = np.searchsorted(ends, status.phase_time, "right")
        is_finished = step == len(ends)
        return sample._replace(
            stick_x=0.0 if is_finished else stick_steps[step][0], stick_y=0.0, buttons=CONFIRM * int(is_finished)
        )

    return inject_fault


def test_added_phases_run_at_their_scheduled_times(tmp_path):
    (recording,) = run_participant(write_study(tmp_path, ALL_PHASES_SETTINGS, THREE_ROUTES)).sittings
    ends = [
        e.details
        for e in find_events(recording, "phase_end")
        if e.details["phase"] not in ("fade", "instructions", "reorientation")
    ]
    trial = ["memorization", "pointing", "reproduction", "pointing", "question"]
    assert [end["phase"] for end in ends] == (
        ["baseline", "reproduction", *trial, *trial, "break", "question", *trial, "question", "question", "baseline"]
    )
    assert [end["duration"] for end in ends if end["phase"] in ("break", "baseline")] == pytest.approx(
        [5, 7, 5], abs=0.06
    )
    assert list_answers(recording) == [
        (2, "sure", 4),
        (3, "sure", 4),
        (None, "strategy", "Landmarks"),
        (4, "sure", 4),
        (None, "sickness", 0),
        (None, "strategy", "Landmarks"),
    ]
    assert recording.finished


def test_every_word_on_a_panel_comes_from_the_study(tmp_path):
    text_overrides = "\n".join(
        f'{key} = "ω {{confirm}}"' for key in Text.model_fields if key not in ("font", "confirm_desktop")
    )
    screen = ViewRecorder()
    pause = combine_injectors(
        *(
            inject_once(condition, commands=[Command("pause")])
            for condition in (lambda p: p.time > 2, lambda p: p.time > 5)
        )
    )
    run_participant(
        write_study(tmp_path, f'{ALL_PHASES_SETTINGS}\n[text]\nconfirm_desktop = "é"\n{text_overrides}', THREE_ROUTES),
        inject_fault=pause,
        screen=screen,
    )
    panels = {view.panel for view in screen.views if view.panel}
    shown = {word for p in panels for word in " ".join([p.text, p.footer, *p.options, *(p.scale or ())]).split()}
    assert shown - {str(number) for number in range(21)} == {"ω", "é", "+", "Sure?", "How?", "Landmarks", "Counting"}


def test_a_rating_needs_the_stick_and_repeats_while_it_is_held(tmp_path):
    study = write_study(tmp_path, FAST_SETTINGS + RATING_QUESTION, '[routes]\na = "A1 A2"')
    taps = [(0, 0.2), (1, 0.2), (0, 0.2), (-1, 0.2), (0, 0.2), (-1, 0.2)]
    assert list_answers(run_participant(study, "taps", inject_fault=make_answer_injector(taps)).sittings[0]) == [
        (1, "sure", 2)
    ]
    assert list_answers(
        run_participant(study, "holds", inject_fault=make_answer_injector([(0, 0.2), (1, 3)])).sittings[0]
    ) == [(1, "sure", 7)]

    def confirm_without_stick(sample, status):
        stop = [Command("stop")] if status.phase == "question" and status.phase_time > 5 else ()
        return sample._replace(stick_x=0.0, commands=stop)

    assert list_answers(run_participant(study, "clicks", inject_fault=confirm_without_stick).sittings[0]) == []


def test_a_questionnaire_is_asked_item_by_item_and_once_despite_a_stop(tmp_path):
    questionnaire = '[[questionnaires]]\nscale = "ssq"\nlow_label = "None"\nhigh_label = "Severe"\nwhen = ["start"]\n'
    questionnaire += f"items = {[f'Item {n}' for n in range(16)]}"
    study = write_study(tmp_path, FAST_SETTINGS + questionnaire, '[routes]\na = "A1 A2"')
    assert (
        0
        < len(
            list_answers(
                run_participant(
                    study, inject_fault=inject_once(lambda p: p.time > 5, commands=[Command("stop")])
                ).sittings[0]
            )
        )
        < 16
    )
    assert [name for _, name, _ in list_answers(run_participant(study, resume=True).sittings[0])] == [
        f"ssq_{n}" for n in range(1, 17)
    ]


def test_pointing_error_is_signed_clockwise(tmp_path):
    def face_east(sample, status):
        return sample._replace(head=Pose.from_heading(0, 0, 1.65, 90)) if status.phase == "pointing" else sample

    study = write_study(tmp_path, FAST_SETTINGS + '[pointing]\ntargets = ["goal"]', '[routes]\na = "A1 A2 B2"')
    (event,) = find_events(run_participant(study, inject_fault=face_east).sittings[0], "pointing")
    assert (event.details["correct"], event.details["error"]) == pytest.approx((45, 45))


def test_practice_continues_in_a_separate_town_until_the_criterion_is_met(tmp_path):
    screen = ViewRecorder()
    early_confirm = inject_once(match_phase(1, "reproduction", 1, attempt=2), buttons=CONFIRM)
    participant = run_participant(
        write_study(tmp_path, FAST_SETTINGS + "[practice]\nsuccesses = 2", THREE_ROUTES),
        inject_fault=early_confirm,
        screen=screen,
    )
    assert [(a.trial.number, a.trial.practice) for a in participant.attempts] == [(1, True)] * 4 + [
        (n, False) for n in (2, 3, 4)
    ]
    assert participant.attempts[0].trial.city != participant.sittings[0].city
    frames = read_frames(participant.sittings[0])
    arrows = [screen.views[index].arrow for index in frames.query("trial == 1 and attempt == 1").index]
    assert [arrow.heading for arrow in dict.fromkeys(arrows) if arrow] == [0, 90, 0, 90]
    # The first turn is at y = 16, and its arrow appears at the entrance of the preceding street.
    first = frames.query("trial == 1 and attempt == 1")
    assert first.y[[bool(arrow and arrow.heading == 90) for arrow in arrows]].min() < 4.5
    assert not any(screen.views[i].arrow or screen.views[i].goal for i in frames.query("trial > 1 and fade < 1").index)


def test_a_redo_and_a_skip_keep_every_attempt(tmp_path):
    console_attempts = []
    inject_fault = combine_injectors(
        inject_once(match_phase(1, "reproduction", 1), commands=[Command("redo")]),
        inject_once(match_phase(2, "memorization", 1), commands=[Command("note", "dizzy, she says"), Command("skip")]),
        lambda sample, p: console_attempts.append((p.trial.number, p.attempt)) if p.trial else None,
    )
    study = write_study(tmp_path, FAST_SETTINGS, THREE_ROUTES)
    participant = run_participant(study, inject_fault=inject_fault)
    expected = [
        (1, 1, "superseded", 1, False),
        (1, 2, "completed", 2, False),
        (2, 1, "skipped", 0, False),
        (3, 1, "completed", 1, True),
    ]
    table = cosmopolis.read_tables(study)["trials"]
    assert (
        list(table[["trial", "attempt", "status", "viewings", "included"]].itertuples(index=False, name=None))
        == expected
    )
    frames = read_frames(participant.sittings[0])[["trial", "attempt"]].dropna().drop_duplicates()
    assert (
        list(dict.fromkeys(console_attempts))
        == list(frames.itertuples(index=False, name=None))
        == [row[:2] for row in expected]
    )
    assert [(e.trial, e.details["text"]) for e in find_events(participant.sittings[0], "note")] == [
        (2, "dizzy, she says")
    ]


def test_a_redo_in_the_movie_is_no_second_try_and_a_skip_in_a_question_keeps_the_walk(tmp_path):
    inject_fault = combine_injectors(
        inject_once(
            match_phase(1, "memorization", 1),
            commands=[Command("pause"), Command("redo"), Command("redo"), Command("pause")],
        ),
        inject_once(match_phase(1, "question", attempt=2), commands=[Command("skip")]),
    )
    participant = run_participant(
        write_study(tmp_path, FAST_SETTINGS + RATING_QUESTION, '[routes]\na = "A1 A2"'), inject_fault=inject_fault
    )
    assert [(a.status, a.second_try, a.viewings) for a in participant.attempts] == [
        ("superseded", False, 0),
        ("completed", False, 1),
    ]
    assert list_answers(participant.sittings[0]) == []


class StubOutlet:
    def __init__(self):
        self.sent, self.lost = [], []

    def send(self, code, label, time, number):
        self.sent.append((number, code, label, time))
        if label == "trial_end":
            self.lost.append(Notice("marker_lost", {"number": number}, "The box is gone."))

    def update(self, time, head):
        lost, self.lost = self.lost, []
        return lost

    def flush(self):
        return []


def test_a_runtime_that_quits_logs_a_stop_and_no_pause(tmp_path):
    quit_runtime = inject_once(
        match_phase(1, "reproduction", 1), tracking="absent", commands=[Command("stop", "the VR runtime quit")]
    )
    outlet = StubOutlet()
    (recording,) = run_participant(
        write_study(tmp_path, FAST_SETTINGS, THREE_ROUTES), inject_fault=quit_runtime, markers=[outlet]
    ).sittings
    assert [event.details["reason"] for event in find_events(recording, "stop")] == ["the VR runtime quit"]
    assert find_events(recording, "pause") == []
    assert [label for _, _, label, _ in outlet.sent if label in ("pause", "stop")] == ["stop"]


def test_markers_are_sent_in_their_frame_and_flash_the_patch(tmp_path):
    study = write_study(tmp_path, FAST_SETTINGS, '[routes]\na = "A1 A2 B2"')
    (study / "rig.toml").write_text("photodiode = true\nsync_interval = 2", encoding="utf-8")
    outlet, screen = StubOutlet(), ViewRecorder()
    (recording,) = run_participant(study, markers=[outlet], screen=screen, rate=90).sittings
    markers = find_events(recording, "marker")
    assert [(m.details["number"], m.details["code"], m.details["label"], m.time) for m in markers] == outlet.sent
    assert recording.header.markers == MARKER_CODES
    assert len(set(MARKER_CODES.values())) == len(MARKER_CODES)
    assert set(MARKER_CODES.values()) <= set(range(1, 255))
    for label, name in [
        ("intersection",) * 2,
        ("landmark_shown",) * 2,
        ("button",) * 2,
        ("turn_onset/right", "turn_onset"),
    ]:
        frames = [event.frame for event in find_events(recording, name)]
        assert [m.frame for m in markers if m.details["label"] == label] == frames != []
    syncs = find_events(recording, "sync")
    assert [sync.details["number"] for sync in syncs] == list(range(len(syncs)))
    assert np.diff([sync.time for sync in syncs]) == pytest.approx(2.1, abs=0.11)
    assert all(m.details["flash"] for m in markers if m.details["label"].startswith("sync"))
    lit = np.array([False] + [view.patch for view in screen.views], dtype=int)
    assert set(np.flatnonzero(np.diff(lit) == 1) + 1) == {m.frame for m in markers if m.details["flash"]}
    assert [event.details["number"] for event in find_events(recording, "marker_lost")] == [
        m.details["number"] for m in markers if m.details["label"] == "trial_end"
    ]


def test_a_note_that_is_still_being_typed_when_the_sitting_ends_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.sessions.ScriptedParticipant.note", "felt dizzy at the e")
    (recording,) = run_participant(write_study(tmp_path, FAST_SETTINGS, '[routes]\na = "A1 A2"')).sittings
    assert [event.details["text"] for event in find_events(recording, "note")] == ["felt dizzy at the e"]
