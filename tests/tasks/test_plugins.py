import pytest

import cosmopolis
from cosmopolis import UserError
from tests.tasks.examples import format_block, write_block_study
from tests.tasks.manual_plugin import PLUGIN_EXAMPLE, PLUGIN_SOURCE


def write_plugin_study(study_directory, source):
    blocks = format_block(PLUGIN_EXAMPLE, extra_keys="repetitions = 3")
    write_block_study(study_directory, blocks, 'plugins = ["my_tasks.py"]')
    (study_directory / "my_tasks.py").write_text(source, encoding="utf-8")
    return study_directory


def run_autopilot(study_directory, **options):
    return cosmopolis.run(study_directory, "S", autopilot="paper", fast=True, frame_rate=10, **options)


def find_line_number(source, text):
    return source[: source.index(text)].count("\n") + 1


@pytest.mark.parametrize(
    ("old", "new", "line_text", "expected_message"),
    [
        ("def run(self, context):", "def run(self, context)", "def run", "SyntaxError: expected ':'"),
        ("from cosmopolis import", "from cosmopolys import", "from cosmo", "ModuleNotFoundError"),
        ('= "familiarity"', '= "trials"', "class Fam", "Familiarity: task_name 'trials' is that of another"),
        ("(200, 201)", "(14, 201)", "class Fam", "Familiarity: marker_codes['familiarity'] must be two unused codes"),
        (
            "def simulate(",
            "def check(",
            "class Fam",
            "Familiarity: the session never calls 'check'. Rename it",
        ),
        ("def simulate(", "def simulat(", "class Fam", "Familiarity: the session never calls 'simulat'"),
        ('"said_yes": ', '"trial": ', "class Fam", "Familiarity: the column name 'trial'"),
    ],
)
def test_check_names_the_file_and_line_of_a_fault(tmp_path, old, new, line_text, expected_message):
    with pytest.raises(UserError) as error:
        cosmopolis.check_study(write_plugin_study(tmp_path, PLUGIN_SOURCE.replace(old, new)))
    assert f"my_tasks.py: line {find_line_number(PLUGIN_SOURCE, line_text)}: {expected_message}" in str(error.value)


@pytest.mark.parametrize(
    ("statement", "expected_message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("context.record_response(corect=True)", "KeyError"),
        ("context.record_response(correct='yes')", "TypeError: the column 'correct' has the type boolean"),
        ("context.log_event('custom', value={(1, 2): 3})", "TypeError: keys must be"),
    ],
)
def test_a_fault_during_a_sitting_costs_no_response(tmp_path, statement, expected_message):
    fault = f"        if context.trial.number == 3: {statement}\n"
    source = PLUGIN_SOURCE.replace("        panel = Panel(", fault + "        panel = Panel(")
    with pytest.raises(UserError, match=f"my_tasks.py: line {find_line_number(source, fault)}: {expected_message}"):
        run_autopilot(write_plugin_study(tmp_path, source))
    assert cosmopolis.read_tables(tmp_path)["familiarity"].trial.tolist() == [1, 2]

    write_plugin_study(tmp_path, PLUGIN_SOURCE)
    with pytest.warns(cosmopolis.DataWarning, match="my_tasks.py has been edited"):
        assert run_autopilot(tmp_path, resume=True).finished
    assert cosmopolis.read_tables(tmp_path)["familiarity"].trial.tolist() == [1, 2, 3]


def test_reading_a_recording_runs_no_plugin(tmp_path):
    trace_path = tmp_path / "executed"
    study_directory = write_plugin_study(tmp_path / "study", f"{PLUGIN_SOURCE}\nopen({str(trace_path)!r}, 'w').close()")
    run_autopilot(study_directory, parameters={"lapse_rate": 0})
    trace_path.unlink()
    cosmopolis.status(study_directory)
    cosmopolis.export(study_directory, tmp_path / "out")
    cosmopolis.write_report(study_directory, models=[])
    assert not trace_path.exists()
    (study_directory / "my_tasks.py").unlink()
    assert cosmopolis.read_tables(study_directory)["familiarity"].correct.tolist() == [True] * 3
