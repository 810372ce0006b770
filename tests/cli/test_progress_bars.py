import os
import subprocess
import sys
from contextlib import suppress

import pytest

import cosmopolis
from tests.studies import write_study


@pytest.fixture(scope="module")
def export_command(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("study"))
    cosmopolis.run(study, "P01", autopilot="paper", fast=True, frame_rate=10)
    return [sys.executable, "-m", "cosmopolis", "export", study, "--table", "frames", "--out"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no POSIX pseudo-terminals")
def test_a_terminal_gets_a_bar_and_its_cursor_back(export_command, tmp_path):
    controller, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    output = b""
    with subprocess.Popen(
        [*export_command, tmp_path], stdout=subprocess.DEVNULL, stderr=terminal, env=environment
    ) as process:
        os.close(terminal)
        with suppress(OSError):  # Linux raises EIO once the child has closed the terminal.
            while chunk := os.read(controller, 4096):
                output += chunk
    os.close(controller)
    assert process.returncode == 0
    assert b"Writing frames" in output and b"%" in output
    hide_cursor, show_cursor = b"\x1b[?25l", b"\x1b[?25h"
    assert output.rindex(hide_cursor) < output.rindex(show_cursor)


def test_a_pipe_gets_no_bar(export_command, tmp_path):
    result = subprocess.run([*export_command, tmp_path], capture_output=True, check=True)
    assert result.stderr == b""
    assert b"Writing frames" not in result.stdout
