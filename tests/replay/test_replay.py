import shutil
import subprocess
from dataclasses import replace

import imageio_ffmpeg
import numpy as np
import pandas as pd
import pytest

import cosmopolis
from cosmopolis import UserError
from cosmopolis.participants.registry import find_participant
from cosmopolis.render.offscreen import Offscreen
from cosmopolis.replay.canvas import FRAME_SIZE, VIEW_SIZE
from cosmopolis.replay.comparison import build_trajectories, find_attempt
from cosmopolis.replay.compositor import ReplayCompositor
from cosmopolis.replay.playback import Playback
from cosmopolis.replay.video import write_video
from cosmopolis.replay.window import TITLE
from cosmopolis.session.protocols import Command, SceneDescription
from cosmopolis.study.schedule import plan_route_trial
from cosmopolis.world.movie import Movie
from tests.mazes import CELL, WEST_PATH, format_block, write_animal_tracks, write_maze
from tests.pictures import make_view
from tests.screens import open_screen, wait_for
from tests.sessions import ViewRecorder, inject_once, match_phase, read_frames, run_participant
from tests.studies import make_study, run_command, write_study
from tests.tasks.test_arena_tasks import run_study, write_arena_study
from tests.track_layouts import import_with_warnings, make_walk, write_rows

FAST_SETTINGS = 'viewings = 1\nspeed = 12\n[comfort]\nacceleration = 20\nturn_rate = 180\n[schedule]\norder = "listed"'
LEFT, RIGHT = (np.s_[70 : 70 + VIEW_SIZE[1], left : left + VIEW_SIZE[0]] for left in (14, 646))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Return a study directory with only a recording (landmark, then probe), its participant and the views shown."""
    study, screen = write_study(tmp_path_factory.mktemp("replay"), FAST_SETTINGS), ViewRecorder()
    participant = run_participant(study, walks={"east": "A1 A2 B2 B3 D3"}, screen=screen)
    for name in ("study.toml", "city.toml"):
        (study / name).unlink()
    return study, participant, screen.views


def decode_video(path, size=FRAME_SIZE):
    arguments = [imageio_ffmpeg.get_ffmpeg_exe(), "-i", path, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    pixels = subprocess.run(arguments, capture_output=True, check=True).stdout
    return np.frombuffer(pixels, np.uint8).reshape(-1, size[1], size[0], 3)


def count_changed_pixels(first, second):
    """Count the pixels that differ by more than video compression explains."""
    return int((np.abs(first.astype(int) - second).max(axis=2) > 80).sum())


@pytest.mark.parametrize(("trial", "condition"), [(1, "landmark"), (2, "probe")])
def test_the_video_shows_what_the_participant_saw_with_no_landmarks_in_a_probe(recorded, tmp_path, trial, condition):
    study, participant, views = recorded
    attempt = participant.attempts[trial - 1]
    assert attempt.trial.condition == condition
    frames = decode_video(cosmopolis.replay(study, "p01", trial, video=tmp_path / "replay.mp4", speed=2, frame_rate=1))

    rows = read_frames(participant.sittings[0]).query(f"trial == {trial} and phase == 'reproduction'")
    other = attempt.trial.memorization if condition == "probe" else (None,) * len(attempt.trial.memorization)
    with Offscreen(VIEW_SIZE, 90) as display:
        for second in (0, 2, 4):
            view = views[rows.loc[(rows["phase_time"] - second).abs().idxmin(), "frame"] - 1]
            assert count_changed_pixels(frames[second // 2][LEFT], display.render_image(view)) < 30
        start = views[rows["frame"].iloc[0] - 1]
        other_condition_image = display.render_image(
            start._replace(scene_description=replace(start.scene_description, landmarks=other))
        )
        assert count_changed_pixels(frames[0][RIGHT], display.render_image(start)) < 30
    assert min(count_changed_pixels(frames[0][side], other_condition_image) for side in (LEFT, RIGHT)) > 200


def test_the_probabilities_are_laplaces_law_at_the_fitted_w_by_compass_direction(recorded):
    study, participant, _ = recorded
    w = cosmopolis.fit(study, "paper").parameters["median"].item()
    trajectory, navigator = build_trajectories(participant, participant.attempts[0], None, 0)
    assert "SIMULATED" not in trajectory.title
    assert navigator.title.startswith("SIMULATED navigator: paper, fitted: w = ")
    # The route leaves A2 eastwards; the west is closed.
    assert [choice.exit_index for choice in trajectory.choices] == [0, 1, 0, 1, 1]
    at_a2 = trajectory.get_choice(trajectory.choices[1].visit.entered)
    np.testing.assert_allclose(at_a2.probabilities, np.array([w, 1 + w, w, 0]) / (1 + 3 * w), atol=0.01)
    assert all(choice.probabilities[choice.exit_index] > 0 for choice in navigator.choices)
    assert len(navigator.choices) == 5


def test_the_filters_belief_follows_the_participant_and_is_drawn_on_the_map(recorded):
    _, participant, _ = recorded
    attempt = participant.attempts[0]
    trajectories = build_trajectories(participant, attempt, "filter", 0)
    choices = trajectories[0].choices
    # The participant leaves the route for B3, whose landmark did not stand on it, and rejoins it at C3.
    state_names = (*attempt.trial.city.names, "unlocalized", "off")
    assert [state_names[choice.belief.argmax()] for choice in choices] == ["A1", "A2", "B2", "off", "C3", "D3"]
    assert choices[-1].exit_index is None and choices[-1].stop_probability > 0.9 > 0.1 > choices[0].stop_probability
    without_belief = [replace(t, choices=[choice._replace(belief=None) for choice in t.choices]) for t in trajectories]
    frames = [
        ReplayCompositor("", attempt.trial, shown, 10).compose_frame(0, [None, None])[408:664, 420:860].copy()
        for shown in (trajectories, without_belief)
    ]
    assert count_changed_pixels(*frames) > 100


def test_probabilities_point_the_right_way_on_a_route_that_does_not_start_north(tmp_path):
    study = write_study(tmp_path, FAST_SETTINGS, routes='[routes]\nback = "C2 A2 A1"', conditions="")
    participant = run_participant(study, rate=10)
    assert [
        int(choice.probabilities.argmax())
        for choice in build_trajectories(participant, participant.attempts[0], None, 0)[0].choices
    ] == [3, 3, 2]


def test_a_redone_trial_shows_its_completed_attempt_and_a_simulated_one_says_so(tmp_path):
    study = write_maze(tmp_path, format_block(starts='["near"]', trials=2))
    redo = inject_once(match_phase(1, "reproduction", 1.0), commands=[Command("redo")])
    participant = run_participant(study, walks={"near": "K11 M11"}, inject_fault=redo)
    assert [find_attempt(participant, 1, number).status for number in (None, 1)] == ["completed", "superseded"]

    cosmopolis.run(study, "S1", autopilot="rat", fast=True, frame_rate=10)
    simulated = find_participant(study, "S1")
    trajectory, rat = build_trajectories(simulated, simulated.attempts[1], "rat", 0)
    assert (trajectory.title, rat.title[-17:]) == ("S1, SIMULATED participant", "earlier trials: 1")
    scene_description = SceneDescription(simulated.attempts[1].trial.city, ())
    assert [trajectory.compute_view(time, scene_description).goal for time in (0, trajectory.duration)] == [
        None,
        (36, 30),
    ]


@pytest.mark.filterwarnings("ignore::cosmopolis.DataWarning")
def test_an_imported_track_faces_its_way_and_shows_nothing_where_it_has_no_position(tmp_path):
    study = write_maze(tmp_path / "maze", format_block())
    path = write_animal_tracks(tmp_path / "rat.csv", {"Ada": [("training", WEST_PATH)]})
    table = pd.read_csv(path)
    table.loc[table["time"].between(5.5, 6.5), ["x", "y"]] = np.nan
    table.to_csv(path, index=False)
    cosmopolis.import_tracks(study, path, scale=3 / CELL)

    participant = find_participant(study, "Ada")
    trajectory, navigator = build_trajectories(participant, participant.attempts[0], None, 0)
    scene_description = SceneDescription(participant.attempts[0].trial.city, ())
    assert trajectory.compute_view(3.75, scene_description).head.heading == pytest.approx(270, abs=10)
    assert trajectory.compute_view(10, scene_description).head[:3] == pytest.approx((15, 30, 1.65), abs=0.3)
    assert trajectory.compute_view(6, scene_description) is None
    assert "survey" in navigator.title
    frames = decode_video(cosmopolis.replay(study, "Ada", 1, video=tmp_path / "rat.mp4", speed=6, frame_rate=1))
    assert frames[1][LEFT].mean() < 40 < frames[0][LEFT].mean()


def test_the_window_plays_pauses_and_scrubs(recorded, tmp_path):
    study = recorded[0]
    video = decode_video(cosmopolis.replay(study, "P01", 1, video=tmp_path / "ends.mp4", speed=16, frame_rate=1))
    with open_screen() as screen:
        process = screen.start_python(
            "-m", "cosmopolis", "replay", study, "--participant", "P01", "--trial", 1, "--speed", 8
        )
        window = screen.focus_window(TITLE)

        def is_shown(frame):
            return count_changed_pixels(np.array(screen.take_screenshot(TITLE))[LEFT], frame[LEFT]) < 30

        def find_slider():
            dark = np.array(screen.take_screenshot(TITLE))[680, :1075].max(axis=1) < 60
            return np.flatnonzero(dark).mean() if dark.any() else np.nan

        wait_for(lambda: is_shown(video[-1]) and find_slider() > 1058, "the replay to run to its end")
        screen.run_xdotool("key", "Home")
        wait_for(lambda: is_shown(video[0]) and find_slider() < 32, "the start, paused")
        screen.run_xdotool("mousemove", "--window", window, 545, 680, "click", 1)
        wait_for(lambda: abs(find_slider() - 545) < 2, "the middle")
        screen.run_xdotool("key", "Left")
        wait_for(lambda: 300 < find_slider() < 530, "a step back")
        screen.run_xdotool("key", "space")
        wait_for(lambda: find_slider() > 1058, "the end again")
        screen.run_xdotool("key", "Escape")
        assert process.wait(60) == 0


def test_keys_change_speed_and_step_between_intersections():
    playback = Playback(10, [0, 4, 7])
    playback.handle_key("arrow_up")
    playback.advance_time(2.5)
    assert (playback.time, playback.paused) == (5, False)
    times = []
    for key in ("page_down", "page_down", "page_up", "arrow_right", "end", "arrow_right", "space"):
        playback.handle_key(key)
        playback.advance_time(0.25)
        times.append(playback.time)
    assert times == [7, 7, 4, 5, 10, 10, 0.5]


def test_the_movie_follows_the_route_in_time_with_its_landmarks(tmp_path, capsys):
    study, out = make_study(tmp_path, FAST_SETTINGS), tmp_path / "a film, é" / "east.mp4"
    arguments = ("movie", study.directory, "--route", "East", "--out", out, "--size", 320, 180, "--frame-rate", 2)
    assert run_command(*arguments) == 0
    frames, trial = decode_video(out, (320, 180)), plan_route_trial(study, "east", "landmark")
    movie = Movie(study.city, trial.route, 12, 20, 180)
    assert len(frames) == np.ceil(2 * movie.duration) + 1
    with Offscreen((320, 180), 90) as display:
        scene_description = SceneDescription(study.city, trial.memorization)
        for number in (0, 5, 11):
            expected = display.render_image(make_view(scene_description, *movie.get_pose(number / 2)))
            assert (
                count_changed_pixels(frames[number], expected) < 30 < count_changed_pixels(frames[number + 1], expected)
            )
            assert np.abs(frames[number].mean(axis=(0, 1)) - expected.mean(axis=(0, 1))).max() < 3

    before = out.read_bytes()
    assert run_command(*arguments) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert out.read_bytes() == before
    assert run_command(*arguments, "--overwrite") == 0


def test_a_video_that_is_interrupted_leaves_the_old_file(tmp_path):
    def draw_frame(time):
        if time > 1:
            raise KeyboardInterrupt
        return np.zeros((64, 64, 3), np.uint8)

    (tmp_path / "old.mp4").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write_video(tmp_path / "old.mp4", draw_frame, 2, 10)
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("old.mp4", b"old")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trial": 9}, "Their trials run from 1 to 2"),
        ({"attempt": 2}, "Choose from: 1"),
        ({"participant": "P1"}, "Did you mean 'P01'"),
        ({"model": "papre"}, "Did you mean 'paper'"),
        ({"speed": 0}, "speed"),
        ({"video": "replay.avi"}, r"\.mp4"),
    ],
)
def test_an_invalid_argument_is_named_before_the_window_opens(recorded, options, message):
    with pytest.raises(UserError, match=message):
        cosmopolis.replay(recorded[0], **{"participant": "P01", "trial": 1} | options)


def test_a_participant_who_withdrew_is_not_shown(recorded, tmp_path):
    study = shutil.copytree(recorded[0], tmp_path / "copy")
    cosmopolis.withdraw(study, "P01")
    with pytest.raises(UserError, match="withdrawn"):
        cosmopolis.replay(study, "P01", 1)


def test_a_walk_in_an_arena_is_shown_without_a_navigator(tmp_path):
    tasks = '{ task = "complete_triangle", start = "home", first_leg = 3, turn = 90, second_leg = 3, point = true }'
    run_study(write_arena_study(tmp_path, tasks), frame_rate=10)
    frames = decode_video(cosmopolis.replay(tmp_path, "S", 1, video=tmp_path / "a.mp4", frame_rate=1))
    assert frames[0][LEFT].mean() < 40 < frames[3][LEFT].mean()
    rows = [["time", "x", "y", "goal"], *([*row, "home"] for row in make_walk([(8, 0), (0, 0)], speed=4))]
    import_with_warnings(tmp_path, write_rows(tmp_path / "R1.csv", rows), values={"participant": "R1", "task": "go_to"})
    frames = decode_video(cosmopolis.replay(tmp_path, "R1", 1, video=tmp_path / "b.mp4", frame_rate=1))
    assert count_changed_pixels(frames[0][RIGHT], frames[1][RIGHT]) > 0 and frames[1][LEFT].mean() > 40
