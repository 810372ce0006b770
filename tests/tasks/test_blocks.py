"""Studies with `[[blocks]]`: their plans, their messages, and their tables."""

from collections import Counter

import openpyxl
import pandas as pd
import pytest

import cosmopolis
from cosmopolis import UserError
from cosmopolis.study.schedule import count_rows, plan_trials
from tests.sessions import run_participant
from tests.studies import run_command
from tests.tasks.examples import EXAMPLES, format_block, write_block_study

GO_TO = '{ task = "go_to", start = "$start", goal = "$goal" }'
ROWS = 'trials = [{ start = "A1", goal = "B2", load = 1 }, { start = "D3", goal = "fountain", load = 2.5 }]'
REST = EXAMPLES["rest"]


def plan_blocks(study_directory, blocks, row=1, group="", settings=""):
    return plan_trials(cosmopolis.load_study(write_block_study(study_directory, blocks, settings)), row, group)


def test_a_rows_values_replace_the_variables(tmp_path):
    trials = plan_blocks(tmp_path, format_block(GO_TO, extra_keys=f"{ROWS}\nrepetitions = 2"))
    names = trials[0].city.names
    assert [(names[t.start], names[t.goal], t.repetition) for t in trials] == [
        ("A1", "B2", 1), ("D3", "B2", 1), ("A1", "B2", 2), ("D3", "B2", 2),
    ]  # fmt: skip
    assert cosmopolis.load_study(tmp_path).settings.landmarks.deal == "once"


@pytest.mark.parametrize(("size", "cycle"), [(4, 4), (3, 6)])
def test_a_counterbalanced_order_balances_positions_and_successors(tmp_path, size, cycle):
    rows = ", ".join(f"{{ item = {index} }}" for index in range(size))
    block = format_block(REST, extra_keys=f'order = "counterbalanced"\ntrials = [{rows}]')
    study = cosmopolis.load_study(write_block_study(tmp_path, block))
    assert count_rows(study) == cycle
    orders = [[trial.factors["item"] for trial in plan_trials(study, row)] for row in range(1, cycle + 1)]
    positions = Counter(entry for order in orders for entry in enumerate(order))
    successors = Counter((order[index], order[index + 1]) for order in orders for index in range(size - 1))
    assert list(positions.values()) == [cycle // size] * size**2
    assert list(successors.values()) == [cycle // size] * (size * (size - 1))


def test_a_shuffled_order_differs_between_participants_and_repetitions(tmp_path):
    rows = ", ".join(f"{{ item = {index} }}" for index in range(10))
    block = format_block(REST, extra_keys=f'order = "shuffled"\nrepetitions = 2\ntrials = [{rows}]')
    first, again, second = ([t.factors["item"] for t in plan_blocks(tmp_path, block, row)] for row in (1, 1, 2))
    assert first == again != second
    assert first[:10] != first[10:]
    assert sorted(first[:10]) == sorted(first[10:]) == list(range(10))


def test_a_block_runs_only_for_its_groups_and_sittings(tmp_path):
    blocks = (
        format_block(EXAMPLES["follow"], "walked", 'groups = ["Active"]\nsittings = [1]')
        + format_block(EXAMPLES["watch"], "watched", 'groups = ["passive"]\nsittings = [1]')
        + format_block(EXAMPLES["retrace"], "test")
        + format_block(EXAMPLES["go_to"], "retention", 'sittings = [2]\ngroups = ["active"]')
    )
    write_block_study(tmp_path, blocks, 'groups = ["active", "passive"]')
    for resume in (False, True):
        cosmopolis.run(tmp_path, "S", group="passive", autopilot="paper", fast=True, frame_rate=10, resume=resume)
    tasks = cosmopolis.read_tables(tmp_path)["tasks"]
    assert list(zip(tasks.sitting, tasks.block, strict=True)) == [(1, "watched"), (1, "test"), (2, "test")]
    simulated = cosmopolis.simulate(tmp_path, "chance", participants=2)["trials"]
    assert simulated.groupby("group").block.agg(list).to_dict() == {
        "active": ["test", "test", "retention"],
        "passive": ["test", "test"],
    }


def test_correct_answers_meet_a_criterion(tmp_path):
    block = format_block(EXAMPLES["question"], extra_keys="repetitions = 9\ncriterion = { in_a_row = 3 }")
    write_block_study(tmp_path, block)
    cosmopolis.run(tmp_path, "S", autopilot="paper", parameters={"lapse_rate": 0}, fast=True, frame_rate=10)
    assert cosmopolis.read_tables(tmp_path)["answers"].correct.tolist() == [True] * 3
    assert cosmopolis.status(tmp_path)[["completed", "planned"]].values.tolist() == [[3, 3]]


@pytest.mark.parametrize(
    "content",
    [
        b"start,goal,load\nA1,B2,1\nD3,fountain,2.5\n",
        b"\xef\xbb\xbfStart;GOAL ;load;\r\nA1;B2;1;\r\n;;;\r\nD3; fountain;2,5;\r\n",
        b"Trials, version 2\n\nstart\tgoal\tload\nA1\tB2\t1\nD3\tfountain\t2.5",
        '"start","goal","load"\r"A1","B2","1"\r"D3","fountain","2.5"'.encode("utf-16"),
        None,
    ],
    ids=["plain", "excel in france", "title and tabs", "utf-16", "workbook"],
)
def test_a_table_file_in_any_saved_form_gives_the_rows(tmp_path, content):
    path = tmp_path / ("rows.csv" if content else "rows.xlsx")
    if content:
        path.write_bytes(content)
    else:
        book = openpyxl.Workbook()
        for row in (["Trials"], [], ["start", "goal", "load"], ["A1", "B2", 1], ["D3", "fountain", 2.5]):
            book.active.append(row)
        book.save(path)
    trials = plan_blocks(tmp_path, format_block(GO_TO, extra_keys=f'trials = "{path.name}"'))
    assert [list(trial.factors.values()) for trial in trials] == [["A1", "B2", 1], ["D3", "fountain", 2.5]]


@pytest.mark.parametrize(
    ("tasks", "extra_keys", "expected_message"),
    [
        ('{ task = "folow", route = "short" }', "", "tasks[1].task: there is no task 'folow'. Did you mean 'follow'?"),
        (GO_TO.replace("$goal", "$gaol"), ROWS, "'$gaol' is not a column of the row. Did you mean 'goal'?"),
        ('{ task = "rest", duraton = 1 }', "", "tasks[1].duraton: unknown key. Did you mean 'duration'?"),
        (GO_TO, ROWS.replace("D3", "Z9"), "tasks[1].start: in row 2: 'Z9' is neither an intersection nor a landmark"),
        ('{ task = "go_to", start = "A1", goal = "D3", closed = ["C3 D3 D2"] }', "", "no open path leads from A1"),
        (f"{EXAMPLES['go_to']}, {EXAMPLES['retrace']}", "", "at most one scored walk, got go_to and retrace"),
        ('{ task = "explore", start = "A1" }', "", "it would never end"),
        (REST, 'trials = "missing.csv"', "blocks[1].trials: there is no file 'missing.csv'"),
        (REST, "repetitions = 3\ncriterion = {}", "criterion: the trial has neither a walk to a goal nor"),
        ('{ task = "instructions", text = "Look.", picture = "map.png" }', "", "there is no file 'map.png'"),
        ('{ task = "instructions", text = "見る" }', "", "blocks[1].tasks[1]: the font lacks 見"),
    ],
)
def test_a_mistake_in_a_block_is_named(tmp_path, tasks, extra_keys, expected_message):
    with pytest.raises(UserError) as error:
        cosmopolis.check_study(write_block_study(tmp_path, format_block(tasks, extra_keys=extra_keys)))
    assert expected_message in str(error.value)


@pytest.fixture(scope="module")
def recorded_study(tmp_path_factory):
    """Two participants learn, find a target, and walk two trials with factors and a question."""
    tasks = f'{GO_TO}, {{ task = "question", name = "confidence", text = "Sure?" }}'
    blocks = format_block(EXAMPLES["follow"], "learning") + format_block(tasks, extra_keys=ROWS)
    study_directory = write_block_study(
        tmp_path_factory.mktemp("study"), blocks + format_block(EXAMPLES["explore"], "x")
    )
    for code in ("P01", "P02"):
        run_participant(study_directory, code, {2: "A1 A2 B2", 3: "D3 B3 B2"}, rate=10)
    return study_directory


def test_the_tables_have_blocks_tasks_and_factors(recorded_study):
    tables = {
        name: table.query("participant == 'P01'")
        for name, table in cosmopolis.read_tables(recorded_study).items()
        if "participant" in table
    }
    assert tables["tasks"][["trial", "task_index", "task"]].values.tolist() == [
        [1, 1, "follow"], [2, 1, "go_to"], [2, 2, "question"], [3, 1, "go_to"], [3, 2, "question"], [4, 1, "explore"],
    ]  # fmt: skip
    assert tables["trials"][["block", "task", "goal", "factor_goal", "load", "confidence"]].values.tolist()[:2] == [
        ["test", "go_to", "B2", "B2", 1, 4],
        ["test", "go_to", "B2", "fountain", 2.5, 4],
    ]
    assert tables["decisions"].query("block == 'test'").load.tolist() == [1, 1, 2.5, 2.5, 2.5]
    assert tables["explore"].target.tolist() == ["A2", "B2"]
    assert tables["landmarks"].query("trial == 1 and landmark == 'fountain'").time_in_view.item() > 0


@pytest.mark.parametrize("export_format", ["csv", "parquet", "bids"])
def test_an_export_has_each_tasks_table_and_describes_it(recorded_study, tmp_path, export_format):
    paths = {path.name: path for path in cosmopolis.export(recorded_study, tmp_path, format=export_format)}
    dictionary = pd.read_csv(paths["dictionary.csv"])
    for name in ("trials", "tasks", "explore"):
        table = (
            pd.read_parquet(paths[f"{name}.parquet"])
            if export_format == "parquet"
            else pd.read_csv(paths[f"{name}.csv"])
        )
        assert "load" in table
        assert list(table) == dictionary[dictionary.table == name].column.tolist()
    cosmopolis.export(recorded_study, tmp_path, tables=["trials"], overwrite=True)
    assert list(tmp_path.rglob("explore.*")) == []


def test_a_fit_differs_by_a_factor(recorded_study):
    with pytest.warns(cosmopolis.DataWarning, match="2 of 6 trials are left out"):
        fit = cosmopolis.fit(recorded_study, ["direction"], by="load", pooling="none")
    assert "2.5" in fit.parameters.to_string()


@pytest.mark.filterwarnings("ignore::cosmopolis.DataWarning")
def test_the_commands_accept_a_study_without_any_walk(tmp_path, capsys):
    write_block_study(tmp_path, format_block(f"{EXAMPLES['watch']}, {EXAMPLES['question']}"))
    run_participant(tmp_path, rate=10)
    for arguments in (["check"], ["status"], ["export", "--out", tmp_path / "out"], ["report"]):
        assert run_command(arguments[0], tmp_path, *arguments[1:]) == 0
    for arguments in (["fit", "--out", tmp_path / "fit"], ["simulate", "--out", tmp_path / "simulated"]):
        assert run_command(arguments[0], tmp_path, *arguments[1:]) == 1


def test_a_table_reads_an_exponent_and_refuses_a_point_that_may_group_thousands(tmp_path):
    write_block_study(tmp_path, format_block('{ task = "rest", duration = "$seconds" }', extra_keys='trials = "a.csv"'))
    (tmp_path / "a.csv").write_text("seconds;code\n9,05E+01;1e5\n", encoding="utf-8")
    assert cosmopolis.load_study(tmp_path).settings.blocks[0].trials == ({"seconds": 90.5, "code": "1e5"},)
    (tmp_path / "a.csv").write_text("seconds;code\n2,5;a\n1.200;b\n", encoding="utf-8")
    with pytest.raises(cosmopolis.UserError, match=r"line 3: '1\.200' is ambiguous"):
        cosmopolis.load_study(tmp_path)
