"""No row, trial or participant of an imported table is dropped or split in two without a message."""

import pytest

import cosmopolis
from tests.studies import run_command, write_study

ROW_COUNT = 1500


@pytest.fixture
def study_directory(tmp_path):
    return write_study(tmp_path / "study")


def import_lines(study_directory, lines, line_end="\n"):
    """Import a CSV file of `lines` with the command line, and return the exit code."""
    path = study_directory.parent / "tracks.csv"
    path.write_text(line_end.join(lines), encoding="utf-8", newline="")
    return run_command("import", study_directory, path)


def make_noted_lines(notes_by_line, note_index=5):
    """Return a header and ROW_COUNT rows, with the unused column `note` at `note_index`."""
    rows = [["participant", "trial", "time", "x", "y"]]
    rows += [["P01", "1", f"{index / 10}", "0", f"{index / 100}"] for index in range(ROW_COUNT)]
    for line, row in enumerate(rows, 1):
        row.insert(note_index, notes_by_line.get(line, "note"))
    return [",".join(row) for row in rows]


def make_phase_lines(*walks):
    """Return a header and three rows for each (participant, trial, phase)."""
    rows = [
        f"{participant},{trial},{phase},{index + step / 10},0,{step / 10}"
        for index, (participant, trial, phase) in enumerate(walks)
        for step in range(3)
    ]
    return ["participant,trial,phase,time,x,y", *rows]


@pytest.mark.parametrize("note_index", [0, 2, 5])
@pytest.mark.parametrize("later_notes", [{}, {452: '5"'}, {900: '"short, 5'}, {1501: '5"'}])
def test_an_unclosed_quote_is_refused_with_its_line(study_directory, capsys, note_index, later_notes):
    assert import_lines(study_directory, make_noted_lines({451: '"tall, 6'} | later_notes, note_index)) == 1
    assert "tracks.csv, line 451: " in capsys.readouterr().err
    assert not list(study_directory.rglob("*.sqlite"))


def test_an_unclosed_quote_in_a_multiline_field_is_refused(study_directory, capsys):
    assert import_lines(study_directory, make_noted_lines({451: '"tall\nand', 900: '5"'}, note_index=0)) == 1
    assert "tracks.csv, line 451: " in capsys.readouterr().err


def test_an_unclosed_quote_before_megabytes_of_rows_is_refused_with_its_line(study_directory, capsys):
    lines = make_noted_lines(dict.fromkeys(range(2, ROW_COUNT), "x" * 3000) | {451: '"tall, 6'})
    assert import_lines(study_directory, lines) == 1
    assert "tracks.csv, line 451: " in capsys.readouterr().err


@pytest.mark.parametrize("note_index", [0, 2, 5])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_valid_multiline_field_keeps_every_row(study_directory, note_index, line_end):
    notes = {451: '"tall, 6""\n\nsecond line, with a comma"', 500: "5'11\""}
    assert import_lines(study_directory, make_noted_lines(notes, note_index), line_end) == 0
    (trial,) = cosmopolis.read_tables(study_directory)["trials"].itertuples()
    assert trial.latency == pytest.approx((ROW_COUNT - 1) / 10)
    assert trial.sample_rate == pytest.approx(10)


@pytest.mark.parametrize("invalid_line", ["P01,1,200,1m,0,note", "P01,1,200,0,0,note,extra"])
def test_line_numbers_count_the_lines_of_a_multiline_field(study_directory, capsys, invalid_line):
    assert import_lines(study_directory, [*make_noted_lines({10: '"a\nb\nc"'}), " ", invalid_line]) == 1
    assert f"line {ROW_COUNT + 5}: " in capsys.readouterr().err


def test_participants_without_a_reproduction_phase_are_named_and_nothing_is_imported(study_directory, capsys):
    lines = make_phase_lines(("P01", 1, "reproduction"), ("P02", 1, "retrieval"), ("P03", 1, ""))
    assert import_lines(study_directory, lines) == 1
    message = capsys.readouterr().err
    assert "line 5: no row of P02, P03 has the phase 'reproduction'" in message
    assert "retrieval, (empty)" in message
    assert not list(study_directory.rglob("*.sqlite"))

    assert "--column phase=" in message
    assert run_command("import", study_directory, study_directory.parent / "tracks.csv", "--column", "phase=") == 0
    assert cosmopolis.read_tables(study_directory)["trials"].participant.tolist() == ["P01", "P02", "P03"]


def test_dropped_trials_and_rows_without_a_phase_are_reported(study_directory, capsys):
    walks = [("P01", 1, "memorization"), ("P01", 1, "Reproduction"), ("P01", 1, ""), ("P01", 2, "retrieval")]
    assert import_lines(study_directory, make_phase_lines(*walks)) == 0
    message = capsys.readouterr().err
    assert "are not imported (1): trial 2 of P01." in message
    assert "rows without a phase are not imported (3, from line 8)" in message
    assert cosmopolis.read_tables(study_directory)["trials"].trial.tolist() == [1]


def test_labels_that_differ_only_in_unicode_normalization_are_equal(tmp_path):
    composed, decomposed = "\u00e9t\u00e9", "e\u0301te\u0301"
    study_directory = write_study(
        tmp_path / "study",
        f'groups = ["{composed}"]',
        routes=f'[routes]\n"{composed}" = "A1 A2"',
        conditions=f'[conditions."{decomposed}"]',
    )
    labels = [decomposed, composed, decomposed.upper()]
    rows = [f"{label},1,{label},{label},{label},{step / 10},0,{step / 10}" for step, label in enumerate(labels)]
    path = tmp_path / "tracks.csv"
    path.write_text("\n".join([f"participant,trial,route,condition,group,{decomposed},x,y", *rows]), encoding="utf-8")
    assert run_command("import", study_directory, path, "--column", f"time={composed}") == 0
    trials = cosmopolis.read_tables(study_directory)["trials"]
    assert trials[["participant", "route", "condition", "group"]].to_numpy().tolist() == [[composed] * 4]
