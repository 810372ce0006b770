"""The product as uv installs it outside the checkout, from a wheel or from a git URL."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from uv import find_uv_bin

from tests.studies import require_program

CHECKOUT = Path(__file__).parent.parent


def run_program(*arguments, **options):
    result = subprocess.run(arguments, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def list_files(directory):
    return {path.relative_to(directory) for path in directory.rglob("*") if path.is_file()}


@pytest.fixture
def source_directory(tmp_path):
    for name in ("cosmopolis", "assets"):
        shutil.copytree(CHECKOUT / name, tmp_path / "source" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, tmp_path / "source")
    return tmp_path / "source"


def install_tool(requirement, source_directory):
    """Return a working directory, and a function that runs the installed command there without a display."""
    tool_directory, working_directory = source_directory.parent / "tools", source_directory.parent / "my lab é"
    working_directory.mkdir()
    environment = os.environ | {"UV_TOOL_DIR": str(tool_directory), "UV_TOOL_BIN_DIR": str(tool_directory / ".bin")}
    environment.pop("DISPLAY", None)
    options = {"cwd": working_directory, "env": environment}
    run_program(find_uv_bin(), "tool", "install", "--python", sys.executable, requirement, **options)

    installed_files = list_files(next(tool_directory.glob("**/site-packages/cosmopolis")))
    assets = {"assets" / path for path in list_files(source_directory / "assets")}
    assert installed_files == list_files(source_directory / "cosmopolis") | assets
    return working_directory, lambda *arguments: run_program(tool_directory / ".bin/cosmopolis", *arguments, **options)


def test_the_demo_runs_from_a_wheel(source_directory, tmp_path):
    run_program(find_uv_bin(), "build", "--out-dir", tmp_path, source_directory)
    working_directory, run_command = install_tool(next(tmp_path.glob("*.whl")), source_directory)
    report_path = Path(run_command("demo").splitlines()[-1].removeprefix("The report is at "))
    assert report_path == (working_directory / "cosmopolis-demo" / "report.html").resolve()
    assert "imulated" in report_path.read_text(encoding="utf-8")
    trials = pd.read_csv(report_path.parent / "export" / "trials.csv").query("included")
    assert trials.groupby("condition").size().to_dict() == {"landmark": 24, "probe": 24}
    parameters = pd.read_csv(report_path.parent / "fit" / "parameters.csv").query("model == 'paper'")
    assert parameters.participant.nunique() == 6


def test_a_sitting_and_the_renderer_run_from_a_git_url(source_directory):
    git = [
        require_program("git"),
        "-C",
        source_directory,
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.invalid",
    ]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run_program(*git, *arguments)
    working_directory, run_command = install_tool(f"git+{source_directory.as_uri()}", source_directory)
    run_command("new", "study")
    run_command("run", "study", "--participant", "P01", "--autopilot", "paper", "--fast", "--frame-rate", "10")
    run_command("preview", "study", "--png", "street.png")
    assert (working_directory / "study" / "participants" / "P01_sitting-1.sqlite").is_file()
    assert (working_directory / "street.png").read_bytes().startswith(b"\x89PNG")


def test_help_and_analysis_load_no_graphics():
    script = (
        "import sys, cosmopolis.cli; assert not {'numpy', 'pydantic'} & set(sys.modules);"
        "import cosmopolis as c; c.fit, c.export, c.write_report, c.simulate, c.run, c.status;"
        "assert not {'panda3d', 'xr'} & set(sys.modules)"
    )
    run_program(sys.executable, "-c", script)
