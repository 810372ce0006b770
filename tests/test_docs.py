"""The manual's examples run, and its commands and links exist.

A page's `sh`, `python` and `r` blocks run in order, in a directory with `my-study` with three simulated
participants. A block whose first line names a file is written there. `console` blocks need a headset
or a person: they run on Monado, with a scripted operator. `.ci/run` runs the README's two install commands.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
import typer

import cosmopolis
from cosmopolis.cli import app
from tests import monado
from tests.studies import require_program

CHECKOUT = Path(__file__).parent.parent
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read_blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def write_script(page):
    lines = []
    for language, code in read_blocks(page):
        if named := re.match(r"# (\S+/\S+\.(toml|py)|\S+\.csv)", code):
            lines.append(f"_file = __import__('pathlib').Path({named[1]!r}); _file.parent.mkdir(exist_ok=True)")
            lines.append(f"_file.write_text({code!r}, encoding='utf-8')")
        elif language == "python":
            lines.append(code)
        elif language in ("sh", "r") and "-m venv" not in code:
            program = [require_program("bash"), "-ec"] if language == "sh" else [require_program("Rscript"), "-e"]
            lines.append(f"__import__('subprocess').run({[*program, code]!r}, check=True)")
    return "\n".join(lines)


@pytest.fixture(scope="module")
def my_study(tmp_path_factory):
    study = cosmopolis.new_study(tmp_path_factory.mktemp("my-study"))
    for code in ("P01", "P02", "P03"):
        cosmopolis.run(study, code, autopilot="paper", fast=True, frame_rate=10)
    return study


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if {"sh", "python", "r"} & dict(read_blocks(page)).keys()],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, my_study, tmp_path):
    shutil.copytree(my_study, tmp_path / "my-study")
    shutil.copytree(CHECKOUT / "analysis", tmp_path / "analysis")
    (tmp_path / "examples.py").write_text(write_script(page), encoding="utf-8")
    environment = os.environ | {
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        "MPLBACKEND": "agg",
    }
    result = subprocess.run(
        [sys.executable, "examples.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-3000:]


def test_the_commands_that_need_a_headset_or_a_person_run(my_study, tmp_path):
    if not monado.is_ready():
        pytest.skip("Monado is not installed: see .ci/monado")
    commands = []
    for page in PAGES:
        lines = [line for language, code in read_blocks(page) if language == "console" for line in code.splitlines()]
        (page_directory := tmp_path / page.stem).mkdir()
        if lines and not lines[0].startswith("cosmopolis new"):
            shutil.copytree(my_study, page_directory / "my-study")
        commands += [(str(page_directory), line) for line in lines]
    (tmp_path / "commands.json").write_text(json.dumps(commands), encoding="utf-8")
    results = monado.run_script("tests.manual_operator", tmp_path / "commands.json")
    assert [result for result in results if result["exit"] or "Traceback" in result["output"]] == []
    sittings = [result["output"] for result in results if result["command"].startswith("cosmopolis run")]
    assert sittings and all("stopped early (operator)" in output for output in sittings)


@each_page
def test_the_settings_parse_and_the_commands_named_in_the_text_exist(page):
    for language, code in read_blocks(page):
        if language == "toml":
            tomllib.loads(code)
    commands = typer.main.get_command(app).commands
    for program, name, rest in re.findall(r"`(cosmopolis|python -m|python) (\S+?)( [^`]*)?`", page.read_text("utf-8")):
        if program == "cosmopolis":
            options = {word for option in commands[name].params for word in option.opts}
            assert set(re.findall(r"--[\w-]+", rest)) <= options
        else:
            assert (CHECKOUT / (name if program == "python" else f"{name.replace('.', '/')}.py")).is_file()


@each_page
def test_link_targets_exist(page):
    text = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
