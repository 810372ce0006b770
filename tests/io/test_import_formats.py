"""Each program's files, and the options for what a file cannot say."""

import numpy as np
import pytest

import cosmopolis
from cosmopolis import UserError
from tests.studies import run_command
from tests.track_layouts import (
    LAYOUTS,
    WALK,
    import_with_warnings,
    make_ethovision_rows,
    make_town,
    make_walk,
    read_trials,
    save_workbook,
    write_anymaze,
    write_deeplabcut,
    write_rows,
    write_sleap,
    write_table,
    write_uxf,
)

ON_ROUTE = {"participant": "P1", "route": "r"}
EASTWARD = make_walk([(0, 0), (24, 0)])


@pytest.fixture
def study(tmp_path):
    return make_town(tmp_path / "study")


def assert_is_the_walk(study):
    (trial,) = read_trials(study).to_dict("records")
    assert {name: trial[name] for name in WALK} == pytest.approx(WALK)


@pytest.mark.parametrize(
    ("layout", "expected_format", "expected_participant", "expected_trial"),
    [
        ("table", "table", "log", 1),
        ("unity log", "table", "log", 1),
        ("ethovision text", "EthoVision XT", "R7", 1),
        ("ethovision workbook", "EthoVision XT", "R7", 1),
        ("anymaze", "ANY-maze", "Test 3", 1),
        ("deeplabcut", "DeepLabCut", "rat4", 1),
        ("sleap", "SLEAP", "fly-analysis", 1),
        ("uxf", "UXF", "P1", 1),
    ],
)
def test_each_format_is_recognised_with_its_units_and_identity(
    study, tmp_path, layout, expected_format, expected_participant, expected_trial
):
    path, options = LAYOUTS[layout](tmp_path, make_walk())
    assert cosmopolis.preview_import(study, path, **options).files.format.tolist() == [expected_format]
    report, _ = import_with_warnings(study, path, values={"route": "r"}, **options)
    assert report[["participant", "trial"]].to_numpy().tolist() == [[expected_participant, expected_trial]]
    assert_is_the_walk(study)


def test_the_format_can_be_overridden(study, tmp_path):
    path, _ = write_anymaze(tmp_path, make_walk())
    with pytest.raises(UserError, match="no column 'x'"):
        cosmopolis.import_tracks(study, path, format="table")
    with pytest.raises(UserError, match="lacks the header rows"):
        cosmopolis.import_tracks(study, path, format="DeepLabCut")


def test_each_arena_of_an_ethovision_workbook_is_an_animal_with_the_variables_of_its_header(study, tmp_path):
    sheets = {
        f"Track {number}": make_ethovision_rows(track, [("Mouse", code), ("Drug", drug), ("Day", 2)], f"Arena {number}")
        for number, track, code, drug in ((1, make_walk(), "m1", "saline"), (2, EASTWARD, "m2", "MK-801"))
    }
    path = save_workbook(tmp_path / "raw.xlsx", **sheets)
    cosmopolis.import_tracks(study, path, columns={"group": "Drug"}, factors="day", body_part="nose")
    assert read_trials(study)[["participant", "group", "day", "path_length"]].to_numpy().tolist() == [
        ["m1", "saline", 2, pytest.approx(33)],
        ["m2", "MK-801", 2, pytest.approx(24)],
    ]


def test_an_ethovision_variable_may_be_blank_and_a_sitting_may_be_a_numbered_day(study, tmp_path):
    rows = make_ethovision_rows(make_walk(), [("Rat", ""), ("ID", "m1"), ("Drug", ""), ("Day", "Day 2")])
    cosmopolis.import_tracks(study, write_rows(tmp_path / "a.txt", rows), columns={"group": "Drug", "sitting": "Day"})
    assert read_trials(study)[["participant", "group", "sitting"]].fillna("").to_numpy().tolist() == [["m1", "", 2]]


def test_ethovision_trials_are_counted_for_each_animal_in_the_order_of_the_experiment(study, tmp_path):
    (directory := tmp_path / "raw").mkdir()
    for number, code in ((10, "m1"), (11, "m2"), (2, "m1"), (3, "m2")):
        rows = make_ethovision_rows(make_walk(speed=1 + number / 10), [("Mouse", code)])
        rows[2][1] = f"Trial    {number}"
        write_rows(directory / f"Track-Trial {number}.txt", rows)
    with pytest.raises(UserError, match=r"give .*\*\.txt"):
        cosmopolis.import_tracks(study, directory)
    cosmopolis.import_tracks(study, sorted(directory.iterdir()))
    assert read_trials(study)[["participant", "trial", "trial_label"]].to_numpy().tolist() == [
        ["m1", 1, "Maze: Trial 2"],
        ["m1", 2, "Maze: Trial 10"],
        ["m2", 1, "Maze: Trial 3"],
        ["m2", 2, "Maze: Trial 11"],
    ]


def test_deeplabcut_individuals_become_participants_and_one_never_seen_is_passed_over(study, tmp_path):
    header = [["scorer", *["net"] * 9], ["individuals", *["ann"] * 3, *["bob"] * 3, *["cat"] * 3]]
    header += [["bodyparts", *["back"] * 9], ["coords", *["x", "y", "likelihood"] * 3]]
    rows = [[index, x, y, 0.9, x / 2, 0, 0.9, "", "", ""] for index, (_, x, y) in enumerate(make_walk())]
    path = write_rows(tmp_path / "pair.csv", header + rows)
    with pytest.raises(UserError, match=r"several individuals.*ann, bob.*tracker=NAME"):
        cosmopolis.preview_import(study, path, sample_rate=10, values=ON_ROUTE)
    preview = cosmopolis.preview_import(study, path, sample_rate=10, values=ON_ROUTE, tracker="Bob")
    assert preview.trials.path_length.tolist() == pytest.approx([12])
    report, warning_text = import_with_warnings(study, path, sample_rate=10, scale=1)
    assert dict(zip(report.participant, report.path_length, strict=True)) == pytest.approx({"ann": 33, "bob": 12})
    assert "individual 'cat'" in warning_text


@pytest.mark.parametrize("writer", [write_deeplabcut, write_sleap])
def test_frame_numbers_need_a_sample_rate_and_pixels_a_scale(study, tmp_path, writer):
    path, options = writer(tmp_path, make_walk())
    with pytest.raises(UserError, match=r"frame numbers.*`sample_rate=HZ`"):
        cosmopolis.import_tracks(study, path, **options | {"sample_rate": None})
    assert "Give `scale`" in "".join(cosmopolis.preview_import(study, path, **options | {"scale": None}).warnings)


def test_several_body_parts_need_a_choice(study, tmp_path):
    with pytest.raises(UserError, match=r"`body_part=NAME`, from nose, spine"):
        cosmopolis.import_tracks(study, write_deeplabcut(tmp_path, make_walk())[0], sample_rate=10)


@pytest.mark.parametrize("delimiter", [";", " ", "   "])
def test_a_file_without_header_or_time_is_read_by_column_numbers(study, tmp_path, delimiter):
    path = tmp_path / "log.txt"
    path.write_text("".join(f"\n{delimiter.join(map(str, [x, 1.8, y, 0]))}\n" for _, x, y in make_walk()))
    with pytest.raises(UserError, match="no column names"):
        cosmopolis.import_tracks(study, path, values=ON_ROUTE)
    with pytest.raises(UserError, match="sample_rate=HZ"):
        cosmopolis.import_tracks(study, path, values=ON_ROUTE, columns={"x": 1, "y": 3})
    cosmopolis.import_tracks(study, path, values=ON_ROUTE, columns={"x": 1, "y": 3}, sample_rate=10)
    assert_is_the_walk(study)


@pytest.mark.parametrize(
    ("titles", "format_time", "scale"),
    [
        ([["Time (ms)", "X [cm]", "Y [cm]"]], lambda time: round(1000 * time), 100),
        ([["time", "x", "y"], ["ms", "mm", "mm"]], lambda time: round(1000 * time), 1000),
        ([["timestamp", "pos_x", "pos_y"]], lambda time: f"2026-05-01T10:00:{time:06.3f}Z", 1),
        ([["time", "x", "y"]], lambda time: f"23:59:{50 + time:06.3f}" if time < 10 else f"0:00:{time - 10:06.3f}", 1),
    ],
    ids=["units in the titles", "a row of units", "ISO timestamps", "a clock that passes midnight"],
)
def test_a_table_may_state_its_units_and_times(study, tmp_path, titles, format_time, scale):
    rows = [[format_time(time), round(scale * x, 6), round(scale * y, 6)] for time, x, y in make_walk()]
    cosmopolis.import_tracks(study, write_rows(tmp_path / "log.csv", titles + rows), values=ON_ROUTE)
    assert_is_the_walk(study)


def test_a_row_of_dashes_under_the_header_and_a_total_under_the_samples_are_no_samples(study, tmp_path):
    path = write_rows(tmp_path / "log.csv", [["time", "x", "y"], ["-", "", "-"], *make_walk(), ["Total", 500, 500]])
    assert "summary row at line 224" in import_with_warnings(study, path, values=ON_ROUTE)[1]
    assert_is_the_walk(study)


@pytest.mark.parametrize(
    "line", ["{},({}, 1.7, {}),(0, 0, 0, 1)", '{},"({}, 1.7, {})","(0, 0, 0, 1)"', "{};({}, 1.7, {});(0, 0, 0, 1)"]
)
def test_a_unity_vector_may_have_one_title(study, tmp_path, line):
    header = line[2].join(["Time", "Position", "Rotation"])
    (tmp_path / "log.txt").write_text("\n".join(["Pilot", header, *(line.format(*row) for row in make_walk())]))
    import_with_warnings(study, tmp_path / "log.txt", values=ON_ROUTE)
    assert_is_the_walk(study)


def test_files_without_trial_numbers_are_counted_and_their_names_are_not_exported(study, tmp_path):
    for name, track in (("Jane Doe.csv", make_walk()), ("later.csv", EASTWARD), ("renamed.csv", EASTWARD)):
        cosmopolis.import_tracks(study, write_rows(tmp_path / name, [["t", "x", "y"], *track]), values=ON_ROUTE)
    trials = read_trials(study)
    assert (trials.trial.tolist(), trials.trial_label.isna().all()) == ([1, 2], True)
    with pytest.raises(UserError, match="differs from the trial of that name"):
        cosmopolis.import_tracks(study, tmp_path / "later.csv", values=ON_ROUTE, scale=2)


def test_flip_and_offset_apply_to_positions_goals_and_headings(study, tmp_path, capsys):
    rows = [[time, 10 * x, 180 - 10 * y, 180 if y < 9 else 90, 240, 90] for time, x, y in make_walk()]
    path = write_rows(tmp_path / "log.csv", [["time", "x", "y", "heading", "goal_x", "goal_y"], *rows])
    options = ["--set", "participant=P1", "--set", "route=r", "--scale", 0.1, "--flip", "y", "--offset", "0,18"]
    assert run_command("import", study.directory, path, *options) == 0
    assert capsys.readouterr().err == ""  # A wrong heading would give a warning, and a wrong goal an error.
    assert_is_the_walk(study)


def test_file_names_give_participants_and_trials(study, tmp_path):
    for name, track in (("A/walk_T02.csv", EASTWARD), ("A/walk_T01.csv", make_walk()), ("B/walk_T10.csv", EASTWARD)):
        write_rows(tmp_path / "data" / name, [["time", "x", "y"], *track])
    (tmp_path / "data/A/notes.txt").write_text("unrelated")
    report = cosmopolis.import_tracks(study, tmp_path / "data", name_pattern="{participant}/walk_T{trial}.csv")
    assert report[["participant", "trial", "latency"]].to_numpy().tolist() == [
        ["A", 1, 22],
        ["A", 2, 16],
        ["B", 10, 16],
    ]
    with pytest.raises(UserError, match=r"notes\.txt does not match"):
        cosmopolis.import_tracks(study, tmp_path / "data/A/notes.txt", name_pattern="walk_T{trial}.csv")


def test_named_trials_are_counted_in_order_of_appearance_and_again_after_a_later_import(study, tmp_path):
    walks = [("Well", make_walk()), ("Inn ", EASTWARD), ("well", EASTWARD[:81]), ("Gate", EASTWARD[:41])]
    rows = [["who", "target", "time", "x", "y"], *(["P1", name, *row] for name, track in walks for row in track)]
    for row_count in (len(rows) - 41, len(rows)):
        path = write_rows(tmp_path / "log.csv", rows[:row_count])
        import_with_warnings(study, path, columns={"participant": "who", "trial": "target"})
    assert read_trials(study)[["trial", "trial_label", "latency"]].to_numpy().tolist() == [
        [1, "Well", 22],
        [2, "Inn", 16],
        [3, "Well", 8],
        [4, "Gate", 4],
    ]


@pytest.mark.parametrize("trial", [{}, {"trial": 1}])
def test_a_repeated_header_starts_a_trial_unless_the_samples_continue(study, tmp_path, trial):
    header, walk = ["time", "x", "y"], make_walk()
    path = write_rows(tmp_path / "log.csv", [header, *walk[:50], header, *walk[50:], header, *EASTWARD])
    import_with_warnings(study, path, values={"participant": "P1"} | trial)
    assert read_trials(study)[["trial", "path_length"]].to_numpy() == pytest.approx(np.array([[1, 33], [2, 24]]))
    assert import_with_warnings(study, path, values={"participant": "P1"} | trial)[0].empty


def test_trial_numbers_that_restart_in_each_block_are_separate_walks(study, tmp_path):
    rows = [[block, 1, start + t, x, y] for block, start in ((1, 0), (2, 400)) for t, x, y in make_walk()]
    path = write_rows(tmp_path / "log.csv", [["run", "trial", "time", "x", "y"], *rows])
    with pytest.raises(UserError, match=r"hole of 378 s in the clock.*`columns=\{'block': 'run'\}`"):
        cosmopolis.import_tracks(study, path, values=ON_ROUTE)
    import_with_warnings(study, path, values=ON_ROUTE, columns={"block": "run"})
    assert read_trials(study)[["block", "trial", "latency"]].to_numpy().tolist() == [["1", 1, 22], ["2", 2, 22]]


def test_empty_trials_and_stray_identities_are_named_and_do_not_stop_the_rest(study, tmp_path):
    session_directory, _ = write_uxf(tmp_path, make_walk(), None, make_walk()[:0], make_walk())
    (session_directory / "trackers/head_movement_T004.csv").write_bytes(b"")
    rows = [["participant", "trial", "time", "x", "y"], *(["P2", 1, *row] for row in EASTWARD)]
    table_path = write_rows(tmp_path / "log.csv", [*rows, ["P2", 2, 0, 1, 1], ["ghost", 1, 3, 5, 5]])
    report, warning_text = import_with_warnings(study, [session_directory, table_path])
    assert report[["participant", "trial"]].to_numpy().tolist() == [["P1", 1], ["P2", 1]]
    for expected_text in ("trial 2 of P1", "trial 3 of P1", "trial 4 of P1", "trial 2 of P2", "participant 'ghost'"):
        assert expected_text in warning_text


def test_saved_options_serve_a_later_import_without_its_participant(study, tmp_path):
    rows = [["Zeit", "Ost", "Süd"], *([time, 100 * x, -100 * y] for time, x, y in make_walk())]
    path, options_path = write_rows(tmp_path / "log.csv", rows), tmp_path / "lab.toml"
    arguments = ["--scale", 0.01, "--flip", "y", "--missing", "-1", "--set", "participant=P1", "--set", "route=r"]
    arguments += ["--column", "time=Zeit", "--column", "x=Ost", "--column", "y=Süd", "--save-options", options_path]
    assert run_command("import", study.directory, path, *arguments) == 0
    assert "P1" not in options_path.read_text(encoding="utf-8")
    assert run_command("import", study.directory, path, "--options", options_path, "--set", "participant=P2") == 0
    assert read_trials(study).outcome.tolist() == ["exact", "exact"]
    preview = cosmopolis.preview_import(study, path, options=options_path, scale=0.02)
    assert preview.trials.path_length.tolist() == pytest.approx([66])
    options_path.write_text("sample-rat = 5")
    with pytest.raises(UserError, match=r"lab\.toml.*sample_rate"):
        cosmopolis.import_tracks(study, path, options=options_path)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"scale": 0}, "`scale` must be greater than 0, got 0"),
        ({"offset": "1"}, "`offset` must be two numbers"),
        ({"name_pattern": "{subject}.csv"}, "'subject', which is not a column"),
        ({"values": {"trial": 1}, "name_pattern": "{trial}.csv"}, "only one of"),
        ({"sample_rate": 25}, "has times at 10 Hz"),
    ],
)
def test_an_invalid_option_is_named(study, tmp_path, options, cause):
    with pytest.raises(UserError, match=cause):
        cosmopolis.import_tracks(study, write_table(tmp_path, make_walk())[0], **options)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mat", b"MATLAB 5.0\x00\xff", "is a MATLAB file"),
        ("a.csv", "time,x,y\ns,µm,µm\n0,0,0".encode(), "unknown unit 'µm' for x"),
        ("a.dat", b"\x01\x00\xfe", "binary data"),
        (
            "a.csv",
            ",".join(f"sensor{i}" for i in range(40)).encode() + b"\n" + b"1," * 39 + b"1",
            "sensor11 and 28 more",
        ),
    ],
)
def test_a_foreign_file_gets_the_real_cause_and_at_most_a_dozen_columns(study, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=cause):
        cosmopolis.import_tracks(study, tmp_path / name)
