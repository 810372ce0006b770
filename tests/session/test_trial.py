"""Test the phases of one trial through the frame loop."""

import numpy as np
import pytest

from cosmopolis.session.protocols import CONFIRM, Command
from cosmopolis.world.pose import PlanarTransform, Pose, compute_turn_angle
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

LISTED_ORDER = '[schedule]\norder = "listed"'
FAST_SETTINGS = f"viewings = 1\nspeed = 6\n{LISTED_ORDER}\n[comfort]\nacceleration = 10\n"


def select_frames(frames, trial, phase):
    return frames[(frames.trial == trial) & (frames.phase == phase)]


def make_displacement_injector(room, condition=lambda status: True):
    """Return an injector that applies the transform `room` to the head from the first sample that meets `condition`."""
    triggered = []

    def inject_fault(sample, status):
        if triggered or condition(status):
            triggered.append(True)
            return sample._replace(head=room.transform_pose(sample.head))
        return sample

    return inject_fault


def make_timed_injector(seconds, condition, **changes):
    start_times = []

    def inject_fault(sample, status):
        if not start_times and condition(status):
            start_times.append(sample.time)
        return sample._replace(**changes) if start_times and sample.time < start_times[0] + seconds else sample

    return inject_fault


def test_a_trial_is_two_movies_and_a_reproduction_between_fades(tmp_path):
    participant = run_participant(write_study(tmp_path, LISTED_ORDER))
    phases = [event.details["phase"] for event in participant.attempts[0].events if event.event == "phase_start"]
    assert phases == ["instructions", "fade", "memorization", "fade"] * 2 + [
        "instructions",
        "fade",
        "reproduction",
        "fade",
    ]
    entered = [
        event.details["intersection"] for event in participant.attempts[0].events if event.event == "intersection"
    ]
    assert entered == ["A1", "A2", "B2", "C2", "C3", "D3"] * 3
    turns = [event.details["direction"] for event in participant.attempts[0].events if event.event == "turn_onset"]
    assert turns == ["right", "left", "right"] * 3


def test_every_start_faces_the_first_street_whatever_the_bodys_last_pose(tmp_path):
    routes = '[routes]\nnorth = "A1 A2 B2"\nwest = "D3 B3 B2"'
    turn_injector = make_displacement_injector(PlanarTransform(0.4, -0.3, 0, 137), match_phase(1, "reproduction", 9))
    frames = read_frames(
        run_participant(write_study(tmp_path, FAST_SETTINGS, routes), inject_fault=turn_injector).sittings[0]
    )
    for phase in ("memorization", "reproduction"):
        first = select_frames(frames, 2, phase).iloc[0]
        assert (first.x, first.y, first.head_x, first.head_y, first.heading) == pytest.approx((80, 48, 80, 48, 270))
    jumps = np.hypot(frames.x.diff(), frames.y.diff()) > 1
    assert jumps.sum() >= 3
    assert (frames.fade[jumps] == 1).all()


def test_holding_confirm_skips_nothing(tmp_path):
    confirm_injector = make_timed_injector(60, match_phase(1, "reproduction", 1), buttons=CONFIRM)
    routes = '[routes]\nthere = "A1 A2"\nback = "A2 A1"'
    participant = run_participant(write_study(tmp_path, FAST_SETTINGS, routes), inject_fault=confirm_injector)
    frames = read_frames(participant.sittings[0])
    assert participant.attempts[0].read_track().time[-1] == pytest.approx(1, abs=0.11)
    assert (
        select_frames(frames, 2, "memorization").time.min() > select_frames(frames, 1, "reproduction").time.max() + 60
    )


def test_a_start_on_the_last_goal_does_not_end_the_next_trial(tmp_path):
    routes = '[routes]\nthere = "A1 A2"\nback = "A2 A1"'
    participant = run_participant(write_study(tmp_path, 'end = "arrival"\n' + FAST_SETTINGS, routes))
    assert [attempt.end_reason for attempt in participant.attempts] == ["arrival"] * 2
    assert [attempt.read_track().y[[0, -1]].tolist() for attempt in participant.attempts] == [
        pytest.approx([0, 21], abs=0.31),
        pytest.approx([24, 3], abs=0.31),
    ]


def test_the_time_limit_counts_active_reproduction_only(tmp_path):
    # 78 m at 2 m/s, and 1 s lost to speeding up and slowing down.
    study = write_study(tmp_path, "time_limit = 30", '[routes]\nlong = "A1 A2"', "", "columns = [0]\nrows = [0, 78]")
    inject_fault = combine_injectors(
        make_timed_injector(10, match_phase(1, "memorization", 5), tracking="unfocused"),
        make_timed_injector(10, match_phase(1, "reproduction", 5), tracking="unfocused"),
    )
    participant = run_participant(study, inject_fault=inject_fault)
    ends = [event.details for event in find_events(participant.sittings[0], "phase_end")]
    assert [end["duration"] for end in ends if end["phase"] == "memorization"] == pytest.approx([40, 40], abs=0.06)
    (attempt,) = participant.attempts
    assert (attempt.status, attempt.end_reason) == ("completed", "time_limit")
    assert attempt.read_track().time[-1] == pytest.approx(30, abs=0.06)
    walked = select_frames(read_frames(participant.sittings[0]), 1, "reproduction")
    assert np.ptp(walked.time) == pytest.approx(40.3, abs=0.2)


def test_a_movie_has_the_same_pose_at_a_given_time_at_any_frame_rate(tmp_path):
    study = write_study(tmp_path, FAST_SETTINGS, '[routes]\nback = "A1 A2 B2 A2"', "")
    poses = []
    for rate in (60, 90, 120):
        movie = select_frames(
            read_frames(run_participant(study, f"at{rate}", rate=rate).sittings[0]), 1, "memorization"
        )
        poses.append(movie[["x", "y", "heading"]].to_numpy()[:: rate // 30][:500])
    assert np.abs(compute_turn_angle(poses[0][:, 2], poses[0][0, 2])).max() >= 90
    assert poses[0] == pytest.approx(poses[1], abs=1e-6)
    assert poses[0] == pytest.approx(poses[2], abs=1e-6)


def test_the_head_stays_tracked_in_a_movie(tmp_path):
    head_injector = make_timed_injector(1, match_phase(1, "memorization", 1), head=Pose.from_heading(0.1, 0, 1.6, 40))
    movie = select_frames(
        read_frames(run_participant(write_study(tmp_path, FAST_SETTINGS), inject_fault=head_injector).sittings[0]),
        1,
        "memorization",
    )
    frame = movie[movie.phase_time > 1.5].iloc[0]
    assert (frame.x, frame.head_x, frame.head_z, frame.heading) == pytest.approx((0, 0.1, 1.6, 40))


def test_a_probe_trial_loses_its_landmarks_behind_the_fade(tmp_path):
    screen = ViewRecorder()
    participant = run_participant(write_study(tmp_path, FAST_SETTINGS), screen=screen)
    frames = read_frames(participant.sittings[0])
    annotated = frames.assign(
        landmark_count=[sum(map(bool, view.scene_description.landmarks)) for view in screen.views]
    )
    counts = (
        annotated[annotated.phase.isin(["memorization", "reproduction"])]
        .groupby(["trial", "phase"])
        .landmark_count.unique()
    )
    assert counts.map(list).tolist() == [[11], [11], [11], [0]]
    for before, after in zip(screen.views, screen.views[1:], strict=False):
        assert before.scene_description is after.scene_description or before.fade == after.fade == 1
    assert not any(view.goal or view.arrow for view in screen.views)
    shown = [event for event in find_events(participant.sittings[0], "landmark_shown") if event.trial == 2]
    assert {event.details["phase"] for event in shown} == {"memorization"}


def test_a_landmark_is_in_view_until_it_is_passed(tmp_path):
    city = "columns = [0, 20]\nrows = [0, 30, 60]"
    study = write_study(tmp_path, "viewings = 1", '[routes]\nup = "A1 A3"', "", city)
    events = run_participant(study).attempts[0].events
    changes = [
        (event.event, event.details["phase_time"])
        for event in events
        if event.event.startswith("landmark")
        and event.details["phase"] == "memorization"
        and event.details["intersection"] == "A2"
    ]
    assert [name for name, _ in changes] == ["landmark_shown", "landmark_hidden"]
    # It stands 2.1 m aside and 2.1 m before or past y = 30, and is lost at 47° off the line of sight.
    assert changes[0][1] == 0
    assert min(abs(changes[1][1] - (0.5 + (y - 2.1 / np.tan(np.radians(47))) / 2)) for y in (27.9, 32.1)) < 0.06


@pytest.mark.parametrize("tracking", ["lost", "unfocused", "absent"])
def test_losing_the_headset_pauses_the_movie_and_reports_the_reason(tmp_path, tracking):
    pause_descriptions, screen = set(), ViewRecorder()
    inject_fault = combine_injectors(
        make_timed_injector(3, match_phase(1, "memorization", 2), tracking=tracking),
        make_displacement_injector(PlanarTransform(1, 0, 0, 200), lambda status: status.paused),
        lambda sample, status: pause_descriptions.add(status.paused),
    )
    (recording,) = run_participant(
        write_study(tmp_path, FAST_SETTINGS), inject_fault=inject_fault, screen=screen
    ).sittings
    frames = read_frames(recording)
    assert [event.details["reason"] for event in find_events(recording, "pause")] == [tracking]
    assert find_events(recording, "unpause")[0].details["duration"] == pytest.approx(3.3, abs=0.11)
    assert len(pause_descriptions - {""}) == 1
    assert (frames[frames.tracking != "ok"].fade == 1).all()
    assert "Paused" in screen.views[frames.index[frames.tracking != "ok"][-1]].panel.text
    # The headset was put back on elsewhere and facing another way, and the movie goes on straight ahead.
    after = select_frames(frames, 1, "memorization").query("2.2 < phase_time < 2.5")
    assert np.abs(compute_turn_angle(after.heading, 0)).max() < 1e-6
    assert np.abs(after.head_x).max() < 1e-6


def test_recentring_is_recorded_and_is_neither_a_turn_nor_a_step(tmp_path):
    study, recentre_condition = write_study(tmp_path, FAST_SETTINGS), match_phase(1, "reproduction", 2)
    reference = run_participant(study, "reference")
    recentred = run_participant(
        study,
        "recentred",
        inject_fault=combine_injectors(
            make_displacement_injector(PlanarTransform(0.5, 0, 0.2, 90), recentre_condition),
            inject_once(recentre_condition, recentred=True),
        ),
    )
    assert [event.trial for event in find_events(recentred.sittings[0], "recentre")] == [1]
    columns = ["x", "y", "head_x", "head_y", "head_z"]
    expected, actual = (
        select_frames(read_frames(participant.sittings[0]), 1, "reproduction") for participant in (reference, recentred)
    )
    assert actual[columns].to_numpy() == pytest.approx(expected[columns].to_numpy())
    assert np.abs(compute_turn_angle(actual.heading, expected.heading)).max() < 1e-6


def test_a_late_frame_at_a_wall_causes_no_jump_and_no_tunnelling(tmp_path):
    delays = []

    def inject_fault(sample, status):
        if match_phase(1, "reproduction")(status):
            if status.phase_time > 2 and len(delays) < 20:
                delays.append(0.35)
            sample = sample._replace(
                head=Pose.from_heading(0, 0, 1.65, 0 if status.phase_time < 2 else 90), stick_y=1.0
            )
        return sample._replace(time=sample.time + sum(delays))

    participant = run_participant(write_study(tmp_path, "time_limit = 12\n" + FAST_SETTINGS), inject_fault=inject_fault)
    track = participant.attempts[0].read_track()
    assert np.diff(track.time).max() == pytest.approx(0.4)
    assert np.hypot(np.diff(track.x), np.diff(track.y)).max() <= 6 * 0.1 + 1e-9
    assert track.x.max() == track.x[-1] == pytest.approx(3 - 0.4)


def test_leaning_into_a_wall_fades_the_view_before_the_eyes_are_inside(tmp_path):
    def lean_sideways(sample, status):
        if match_phase(1, "reproduction", 2)(status):
            return sample._replace(head=Pose(3 * (status.phase_time - 2), 0, 1.65), stick_y=0.0)
        return sample

    participant = run_participant(
        write_study(tmp_path, "time_limit = 10\n" + FAST_SETTINGS), inject_fault=lean_sideways, rate=100
    )
    frames = select_frames(read_frames(participant.sittings[0]), 1, "reproduction")
    assert frames.head_x.max() > 22  # through the block, and into the next street
    assert (frames[frames.head_x < 2.6].fade == 0).all()
    assert (frames[frames.head_x > 2.81].fade == 1).all()
    assert np.abs(frames.x).max() < 1e-6


def test_walking_respects_the_limits_of_speed_and_acceleration_and_narrows_the_view(tmp_path):
    settings = f"viewings = 1\nspeed = 1.5\n{LISTED_ORDER}\n[comfort]\nacceleration = 0.5\nvignette = 0.8"
    frames = read_frames(run_participant(write_study(tmp_path, settings, '[routes]\nup = "A1 A3"')).sittings[0])
    for phase in ("memorization", "reproduction"):
        moving = select_frames(frames, 1, phase)
        speed = np.diff(moving.y) * 20
        assert speed.max() == pytest.approx(1.5)
        assert np.abs(np.diff(speed[::4])).max() * 5 == pytest.approx(0.5, abs=0.02)
        assert (moving.vignette.iloc[0], moving.vignette.max()) == pytest.approx((0, 0.8))


@pytest.mark.parametrize(("turning", "heading"), [("snap", 30), ("smooth", 60), ("body", 0)])
def test_a_seated_participant_turns_with_the_stick_and_is_raised_to_standing_height(tmp_path, turning, heading):
    def simulate_seated_turn(sample, status):
        pushing = match_phase(1, "reproduction", 0.99)(status) and status.phase_time < 1.99
        return sample._replace(head=Pose(z=1.2), stick_y=0.0, turn=float(bool(pushing)))

    settings = f'viewings = 0\ntime_limit = 3\n{LISTED_ORDER}\n[comfort]\nturning = "{turning}"'
    last = select_frames(
        read_frames(run_participant(write_study(tmp_path, settings), inject_fault=simulate_seated_turn).sittings[0]),
        1,
        "reproduction",
    ).iloc[-1]
    assert (last.heading, last.head_z) == pytest.approx((heading, 1.2 if turning == "body" else 1.65))


def test_torso_steering_leaves_the_head_free(tmp_path):
    def look_aside(sample, status):
        walking = match_phase(1, "reproduction")(status)
        return sample._replace(head=Pose.from_heading(0, 0, 1.65, 70 if walking else 0), torso=0.0, stick_y=1.0)

    track = (
        run_participant(
            write_study(tmp_path, 'steering = "torso"\ntime_limit = 3\n' + FAST_SETTINGS), inject_fault=look_aside
        )
        .attempts[0]
        .read_track()
    )
    assert (track.x[-1], track.heading[-1]) == pytest.approx((0, 70))
    assert track.y[-1] > 10


def test_realigning_puts_the_head_back_over_the_body_behind_a_fade(tmp_path):
    inject_fault = combine_injectors(
        make_displacement_injector(PlanarTransform(0.8, 0), match_phase(1, "reproduction", 1)),
        inject_once(match_phase(1, "reproduction", 2), commands=[Command("realign")]),
    )
    (recording,) = run_participant(write_study(tmp_path, FAST_SETTINGS), inject_fault=inject_fault).sittings
    frames = read_frames(recording).query("trial == 1 and phase in ('reproduction', 'pause')")
    head_offset = np.hypot(frames.head_x - frames.x, frames.head_y - frames.y)
    assert (head_offset.max(), head_offset.iloc[-1]) == pytest.approx((0.8, 0), abs=1e-6)
    assert frames.fade[head_offset.diff() < -0.5].max() > 0.8
    assert len(find_events(recording, "realign")) == 1
