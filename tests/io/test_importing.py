"""Tracks from other labs, in the test city: A1 is (0, 0), A2 (0, 24), C2 (48, 24), C3 (48, 48) and D3 (80, 48)."""

import csv

import numpy as np
import pytest

import cosmopolis
from cosmopolis import UserError
from cosmopolis.participants.locks import lock_participant
from cosmopolis.participants.registry import find_participant
from tests.recordings import make_track
from tests.sessions import read_frames, run_participant
from tests.studies import make_study, run_command, write_study
from tests.track_layouts import import_with_warnings, save_workbook, write_rows

HEADER = ["participant", "trial", "route", "condition", "time", "x", "y"]
EAST, WEST = "A1 A2 C2 C3 D3", "D1 D3 B3 B2 A2"


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path / "study")


def make_rows(study, corners=EAST, who=("P01", 1, "east", "landmark"), start=0.0, rate=10):
    return [[*who, start + time, x, y] for time, x, y in make_track(study.city, corners, 8.0, rate).round(4).tolist()]


def write_table(path, rows, header=HEADER, **options):
    return write_rows(path, [header, *rows], **options)


def read_recording_bytes(study):
    return {path.name: path.read_bytes() for path in study.directory.rglob("*.sqlite")}


def test_a_walk_along_its_route_gets_the_measures_worked_out_by_hand(study, tmp_path, capsys):
    rows = make_rows(study) + make_rows(study, "D1 D3 B3 B2 A2 A1", ("P01", 5, "West", "PROBE"))
    assert run_command("import", study.directory, write_table(tmp_path / "tracks.csv", rows)) == 0
    assert capsys.readouterr().err == ""
    tables = cosmopolis.read_tables(study)
    trials = tables["trials"][
        ["source", "trial", "route", "condition", "viewings", "success", "path_length", "latency"]
    ]
    assert trials.to_numpy().tolist() == [
        ["imported", 1, "east", "landmark", 2, True, pytest.approx(128), 16],
        ["imported", 5, "west", "probe", 2, False, pytest.approx(176), 22],
    ]
    assert list(tables["decisions"].query("trial == 1").action) == ["up", "right", "right", "up", "right"]
    assert read_frames(find_participant(study.directory, "P01").sittings[0]).time.is_monotonic_increasing


def test_the_jump_back_to_the_start_is_in_no_trials_path_length(study, tmp_path):
    first, second = make_rows(study), make_rows(study, who=("P01", 2, "east", "probe"), start=16.2)
    # The logger moved on to the next trial one sample before the reset.
    late = [*second[0][:4], 16.1, *first[-1][5:]]
    _, warning_text = import_with_warnings(study, write_table(tmp_path / "tracks.csv", [*first, late, *second]))
    assert list(cosmopolis.read_tables(study)["trials"].path_length) == pytest.approx([128, 128])
    assert "In 1 of 2 trials (first: trial 2 of P01), the track jumps" in warning_text


def test_an_intersection_is_the_same_goal_by_its_coordinates_as_by_its_name(study, tmp_path):
    rows = [[1, time, x, y] for time, x, y in make_track(study.city, ["D1", (80, 44)])]
    path = write_table(tmp_path / "tracks.csv", rows, ["trial", "time", "x", "y"])
    cosmopolis.import_tracks(study, path, values={"participant": "name", "goal": "D3"})
    cosmopolis.import_tracks(study, path, values={"participant": "point", "goal_x": 80, "goal_y": 48})
    assert cosmopolis.read_tables(study)["trials"].success.tolist() == [False, False]  # 1 m short of the square


def test_a_workbooks_own_numbers_are_not_reread_under_decimal_comma(study, tmp_path):
    rows = [["P01", 1, "east", "probe", time, 0, y] for time, y in enumerate([0, 1.125, "2,5", 24])]
    import_with_warnings(study, save_workbook(tmp_path / "tracks.xlsx", tracks=[HEADER, *rows]), decimal="comma")
    assert read_frames(find_participant(study.directory, "P01").sittings[0]).y.tolist() == [0, 1.125, 2.5, 24]


def use_decimal_commas(rows):
    return [[str(cell).replace(".", ",") for cell in row] for row in rows]


AS_SAVED = {
    "tsv": lambda path, rows: write_table(path.with_suffix(".tsv"), rows, delimiter="\t"),
    "excel in france": lambda path, rows: write_table(
        path, use_decimal_commas(rows), encoding="utf-8-sig", delimiter=";"
    ),
    "quoted decimal commas": lambda path, rows: write_table(path, use_decimal_commas(rows), quoting=csv.QUOTE_ALL),
    "title and empty rows": lambda path, rows: write_table(
        path, [[], ["time", "in seconds"], HEADER, [], *rows[:9], [""] * 7, [" "], *rows[9:], []], ["Pilot; été 2026"]
    ),
    "letter case and spaces": lambda path, rows: write_table(
        path, [[f" {cell} ".upper() for cell in row] for row in rows], [f" {name.title()}" for name in HEADER]
    ),
    "a delimiter ends each row": lambda path, rows: write_table(path, [[*row, ""] for row in rows]),
    "labels only on the first row": lambda path, rows: write_table(
        path, rows[:1] + [[*r[:2], "", "", *r[4:]] for r in rows[1:]]
    ),
    "old mac line ends": lambda path, rows: write_table(path, rows, lineterminator="\r"),
    "workbook": lambda path, rows: save_workbook(
        path.with_suffix(".XLSX"), notes=[["Nothing here"]], data=[["Pilot"], [], HEADER, *rows]
    ),
}


@pytest.mark.parametrize("saver", AS_SAVED.values(), ids=AS_SAVED)
def test_a_file_in_any_saved_form_holds_the_same_track_so_importing_it_too_adds_nothing(study, tmp_path, saver):
    rows = make_rows(study, who=(7, 1, "east", "landmark"))
    assert len(cosmopolis.import_tracks(study, saver(tmp_path / "mes données.csv", rows))) == 1
    before = read_recording_bytes(study)
    assert cosmopolis.import_tracks(study, write_table(tmp_path / "clean.csv", rows)).empty
    assert read_recording_bytes(study) == before
    frames = read_frames(find_participant(study.directory, "7").sittings[0])
    assert frames[["time", "x", "y"]].to_numpy().tolist() == [row[4:] for row in rows]


def test_options_rename_fill_in_and_convert(study, tmp_path):
    rows = [[1_700_000_000_000 + 100 * step, 100 * step, 2400, 270, 2400, 3000] for step in range(25)]
    path = write_table(
        tmp_path / "log.txt", rows, ["Zeit é", "PosX", "PosZ", "Yaw", "Goal X", "GoalY"], encoding="cp1252"
    )
    arguments = ["import", study.directory, path, "--scale", 0.01, "--heading", "anticlockwise", "--time-unit", "ms"]
    arguments += [f"--column={pair}" for pair in ("time=zeit é", "x=PosX", "y=PosZ", "heading=Yaw")]
    assert run_command(*arguments, "--set", "participant=P7", "--set", "trial=3", "--encoding", "cp1252") == 0
    sitting = find_participant(study.directory, "P7").sittings[0]
    last = read_frames(sitting).iloc[-1]
    assert [last.trial, last.time, last.x, last.y, last.heading] == pytest.approx([3, 2.4, 24, 24, 90])
    assert sitting.trials[3].goal_point == (24, 30)
    assert list(cosmopolis.read_tables(study)["trials"].success) == [True]


def test_flaws_are_reported_and_nothing_is_invented(study, tmp_path):
    incomplete_rows = make_rows(study)
    for row in incomplete_rows[50:70]:  # while passing B2
        row[5] = "NA"
    across = make_rows(study, ["A1", "A2", "B3", "D3"], ("P01", 2, "east", "probe"), rate=1)
    missing_rows = [["P01", 3, "east", "probe", time, "", ""] for time in (0, 0.1)]
    report, warning_text = import_with_warnings(
        study, write_table(tmp_path / "tracks.csv", incomplete_rows + across + missing_rows)
    )
    assert (list(report.missing_positions), list(report.gaps)) == ([20, 0, 2], [1, 1, 0])
    assert report.off_street[1] > 0 == report.off_street[0]
    for expected_text in ("positions are missing (22 in all)", "sample rate is low", "off the streets", "gaps"):
        assert expected_text in warning_text
    decisions = cosmopolis.read_tables(study)["decisions"]
    assert list(decisions.query("trial == 1").next_intersection) == ["A2", "C3", "D3"]
    assert read_frames(find_participant(study.directory, "P01").sittings[0]).y.isna().sum() == 22


def test_wrong_units_a_mirrored_heading_and_a_missing_condition_give_warnings(study, tmp_path):
    rows = [[*row[:3], *row[4:], 270] for row in make_rows(study, "A2 C2")]
    _, warning_text = import_with_warnings(
        study, write_table(tmp_path / "a.csv", rows, [*HEADER[:3], *HEADER[4:], "heading"]), scale=0.5
    )
    for expected_text in ("Check `scale`", "check `heading`", "Trials without a condition (1)", "does not begin at"):
        assert expected_text in warning_text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("P02,1,east,probe,0.2,1m,0", r"line 5: x is '1m'"),
        ("P02,1,east,probe,0.2,inf,0", r"line 5: x is 'inf'"),
        ("P02,1,east,probe,,0,0", "line 5: the time is missing"),
        ("P02,1,east,probe,0.05,0,0", "line 5: the time goes back"),
        ("P02,1,east,probe,0,2,0,0", "line 5: .* has 8 fields"),
        ("P02,1,west,probe,0.2,0,0", "route changes within a trial, from 'east' to 'west'"),
        ("P02,1.5,east,probe,0.2,0,0", "line 5: trial is '1.5'"),
        ("P02,2,eats,probe,0.2,0,0\n" * 2, "no route 'eats'. Did you mean 'east'"),
        ("P02,2,east,prob,0.2,0,0\n" * 2, "no condition 'prob'. Did you mean 'probe'"),
        ("../x,1,east,probe,0.2,0,0\n" * 2, "line 5: '../x' cannot be a participant's code"),
        ("CON,1,east,probe,0.2,0,0\n" * 2, "Windows reserves"),
        ("P01,1,east,probe,0.2,0,0\n" * 2, "trial 1 of P01 differs from the trial of that number from good.csv"),
    ],
)
def test_one_bad_line_is_named_and_nothing_at_all_is_imported(study, tmp_path, line, cause):
    bad = tmp_path / "bad.csv"
    bad.write_text(f"{','.join(HEADER)}\nP02,1,east,probe,0,0,0\n \nP02,1,east,probe,0.1,0,0\n{line}", encoding="utf-8")
    with pytest.raises(UserError, match=cause):
        cosmopolis.import_tracks(study, [write_table(tmp_path / "good.csv", make_rows(study)), bad])
    assert not read_recording_bytes(study)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"participant,trial,time,x,y\n", "no rows for a.csv"),
        ("a.csv", b"participant,trial,times,x,y\nP,1,0,0,0", "no column 'time'. Did you mean 'times'"),
        ("a.csv", b"participant,trial,time,x,X,y\nP,1,0,0,0,0", "more than one column called 'x'"),
        ("a.csv", b"participant,trial,time,x,y,goal_x\nP,1,0,0,0,0", "both goal_x and goal_y"),
        ("a.csv", b"participant,trial,time,x,y,goal\nP,1,0,0,0,Z9", "'Z9' is neither an intersection"),
        ("a.csv", b"participant,trial,time,x,y,goal,route\nP,1,0,0,0,A2,east", "not where route 'east' ends"),
        ("a.csv", b"participant;trial;time;x;y\nP;1;1,500;0;0", "decimals or thousands"),
        ("a.csv", b"participant;trial;time;x;y\nP;1;0;900;0\nP;1;1;1.200;0", "decimals or thousands"),
        ("a.csv", b"participant;trial;time;x;y\nP;1;1,5;2.5;0", "x is '2.5'"),
        ("a.csv", "participant,trial,time,x,y\nZoé,1,0,0,0".encode("cp1252"), "encoding='cp1252'"),
        ("a.txt", "participant\ttrial\ttime\tx\ty\nP\t1\t0\t0\t0".encode("utf-16-le"), "encoding='utf-16-le'"),
        ("a.xlsx", b"participant,trial", "cannot be read as a workbook"),
    ],
)
def test_an_unusable_or_ambiguous_file_gets_a_message_that_names_the_cause(study, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=cause):
        cosmopolis.import_tracks(study, tmp_path / name)


@pytest.mark.parametrize(
    ("x", "options", "expected"),
    [
        ("1,500", {"decimal": "comma"}, 1.5),
        ("1,500", {"decimal": "point"}, 1500),
        ("0,500", {}, 0.5),
        ("1.234,5", {}, 1234.5),
        ("1 234,5", {}, 1234.5),
        ("1,234.5", {}, 1234.5),
        ("−1,5E-2", {}, -0.015),
    ],
)
def test_a_number_is_read_as_it_was_meant(study, tmp_path, x, options, expected):
    path = write_table(
        tmp_path / "a.csv", [["P", 1, 0, x, 0]], ["participant", "trial", "time", "x", "y"], delimiter=";"
    )
    import_with_warnings(study, path, **options)
    assert list(read_frames(find_participant(study.directory, "P").sittings[0]).x) == [expected]


def test_a_column_that_means_something_else_can_be_ignored_and_foreign_phases_are_pointed_out(study, tmp_path):
    rows = [[*row, "bakery", "learn" if row[4] < 5 else "test"] for row in make_rows(study)]
    report, warning_text = import_with_warnings(
        study, write_table(tmp_path / "a.csv", rows, [*HEADER, "goal", "phase"]), columns={"goal": ""}
    )
    assert (list(report.moves), warning_text) == ([5], "a.csv has several phases (learn, test). All count as the walk.")


def test_tracks_on_several_sheets_need_a_choice(study, tmp_path):
    sheets = {name: [HEADER, *make_rows(study, who=(name, 1, "east", "probe"))] for name in ("P01", "P02")}
    path = save_workbook(tmp_path / "tracks.xlsx", **sheets)
    with pytest.raises(UserError, match="several sheets: P01, P02"):
        cosmopolis.import_tracks(study, path)
    assert list(cosmopolis.import_tracks(study, path, sheet="p02").participant) == ["P02"]


def test_a_file_that_has_grown_adds_only_its_new_trials(study, tmp_path):
    rows, path = make_rows(study), tmp_path / "tracks.csv"
    cosmopolis.import_tracks(study, write_table(path, rows))
    report = cosmopolis.import_tracks(
        study, write_table(path, rows + make_rows(study, WEST, ("p01", 2, "west", "probe")))
    )
    assert report[["participant", "sitting", "trial"]].to_numpy().tolist() == [["P01", 2, 2]]
    assert cosmopolis.status(study)[["completed", "planned"]].values.tolist() == [[2, 2]]
    assert list(cosmopolis.read_tables(study)["trials"].trial) == [1, 2]


def test_a_group_is_one_group_in_any_letter_case(study, tmp_path):
    for code, group in (("P01", "Young"), ("P02", "YOUNG")):
        path = write_table(tmp_path / "tracks.csv", make_rows(study, who=(code, 1, "east", "probe")))
        cosmopolis.import_tracks(study, path, values={"group": group})
    assert list(cosmopolis.read_tables(study)["participants"].group) == ["Young", "Young"]


def test_an_import_never_joins_a_participant_who_was_run_or_is_being_run(study, tmp_path):
    rows = [row for code in ("P02", "p01") for row in make_rows(study, who=(code, 1, "east", "probe"))]
    path = write_table(tmp_path / "tracks.csv", rows)
    with lock_participant(study.directory, "P01"), pytest.raises(UserError, match="being run"):
        cosmopolis.import_tracks(study, path)
    assert [entry.name for entry in (study.directory / "participants").iterdir()] == [".locks"]
    run_participant(write_study(study.directory, "viewings = 0\nspeed = 20"), rate=10)
    before = read_recording_bytes(study)
    with pytest.raises(UserError, match="P01 has been run in this study"):
        cosmopolis.import_tracks(study, path)
    assert read_recording_bytes(study) == before


@pytest.mark.parametrize("limit", ["track_files.MAX_ROWS", "track_files.MAX_TRIALS", "readers.registry.MAX_TEXT_BYTES"])
def test_a_limit_on_size_is_a_refusal(study, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(f"cosmopolis.io.importers.{limit}", 0)
    with pytest.raises(UserError, match=r"at most|the limit"):
        cosmopolis.import_tracks(study, write_table(tmp_path / "tracks.csv", make_rows(study)))


def test_an_exported_frames_table_comes_back_with_the_same_decisions(tmp_path):
    source_study, target_study = (
        write_study(tmp_path / name, "viewings = 1\nspeed = 20") for name in ("ours", "theirs")
    )
    run_participant(source_study, rate=10)
    cosmopolis.export(source_study, tmp_path / "out")
    cosmopolis.import_tracks(target_study, tmp_path / "out/frames.csv")
    before, after = (cosmopolis.read_tables(study) for study in (source_study, target_study))
    assert list(after["decisions"].next_intersection) == list(before["decisions"].next_intersection)
    assert list(after["trials"].path_length) == pytest.approx(list(before["trials"].path_length))


def test_in_a_maze_the_goal_and_the_conditions_are_the_studys(tmp_path):
    cosmopolis.new_study(tmp_path / "maze", template="maze")
    study = cosmopolis.load_study(tmp_path / "maze")
    maze = study.settings.maze
    name, start = next(iter(maze.starts.items()))
    x, y = study.city.points[study.city.get_node_index(start.at)]
    rows = [["R1", 1, name.upper(), "Test", time, x, y, "rats"] for time in (0, 0.1)]
    import_with_warnings(study, write_table(tmp_path / "rats.csv", rows, [*HEADER, "group"]))
    trial = cosmopolis.read_tables(study)["trials"].iloc[0]
    assert list(trial[["route", "condition", "group", "start", "goal"]]) == [name, "test", "rats", start.at, maze.goal]
    assert not trial.success


def write_uxf(session_directory, study, session, trackers=("head",)):
    """As the Unity Experiment Framework writes a session: y is up, and files go by their paths on the lab's PC."""
    (session_directory / "trackers").mkdir(parents=True)
    titles = [f"{name}_movement_location_0" for name in trackers]
    paths = [f"D:\\data\\S00{session}\\trackers\\{name}_movement_T001.csv" for name in trackers]
    rows = [["P01", session, 1, "east", "probe", *paths], ["P01", session, 2, "west", "probe", *[""] * len(paths)]]
    write_table(
        session_directory / "trial_results.csv",
        rows,
        ["ppid", "session_num", "trial_num", "path", "condition", *titles],
    )
    moves = [[time, x, 1.7, y, 0, 0 if y < 24 else 90, 0] for *_, time, x, y in make_rows(study, start=30.0)]
    for name in trackers:
        titles = ["time", "pos_x", "pos_y", "pos_z", "rot_x", "rot_y", "rot_z"]
        write_table(session_directory / f"trackers/{name}_movement_T001.csv", moves, titles)
    return session_directory


def test_uxf_sessions_become_sittings_whose_trials_run_on(study, tmp_path):
    for session in (1, 2):
        write_uxf(tmp_path / f"uxf/P01/S00{session}", study, session)
    _, warning_text = import_with_warnings(study, tmp_path / "uxf", columns={"route": "path"})
    trials = cosmopolis.read_tables(study)["trials"]
    assert trials[["sitting", "trial", "route", "exact"]].to_numpy().tolist() == [
        [1, 1, "east", True],
        [2, 2, "east", True],
    ]
    assert "increased to continue the count" in warning_text
    frames = read_frames(find_participant(study.directory, "P01").sittings[1])
    assert np.array(frames[["time", "x", "y", "heading"]].iloc[-1]).tolist() == [46, 80, 48, 90]
    assert import_with_warnings(study, tmp_path / "uxf/P01/S002", columns={"route": "path"})[0].empty


def test_a_uxf_session_with_several_trackers_or_a_lost_file_says_so(study, tmp_path):
    session_directory = write_uxf(tmp_path / "S001", study, 1, ("head", "hand"))
    with pytest.raises(UserError, match=r"tracker=NAME.*head_movement_location_0, hand_movement_location_0"):
        cosmopolis.import_tracks(study, session_directory)
    (session_directory / "trackers/hand_movement_T001.csv").unlink()
    with pytest.raises(UserError, match=r"hand_movement_T001\.csv is not in"):
        cosmopolis.import_tracks(study, session_directory, tracker="hand")
    assert list(import_with_warnings(study, session_directory, tracker="Head")[0].file) == ["head_movement_T001.csv"]
