"""Run the manual's commands on Monado, and end the interactive ones with the operator's key.

`python -m tests.manual_operator FILE` reads `[directory, command]` pairs, and prints each one's exit code and output.
"""

import json
import shlex
import subprocess
import sys
from pathlib import Path

from cosmopolis.devices.displays import CONSOLE_TITLE, TITLE
from cosmopolis.replay.window import TITLE as REPLAY_TITLE
from tests.monado import start_monado
from tests.recording_monitor import RecordingMonitor
from tests.screens import wait_for

EXIT_KEYS = {"run": "shift+F12", "preview": "Escape", "replay": "Escape"}


def run_manual_command(screen, working_directory, line):
    _, name, *arguments = shlex.split(line, comments=True)
    process = screen.start_python(
        "-m", "cosmopolis", name, *arguments, cwd=working_directory, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )  # fmt: skip
    if name == "run":
        RecordingMonitor(
            process, Path(working_directory, arguments[0]), arguments[arguments.index("--participant") + 1]
        ).wait_for_new_frames()

    def has_ended():
        for window in screen.find_windows(f"({TITLE}|{CONSOLE_TITLE}|{REPLAY_TITLE})") if name in EXIT_KEYS else ():
            screen.run_xdotool("windowfocus", window, "key", EXIT_KEYS[name], "sleep", 0.3)
        return process.poll() is not None

    wait_for(has_ended, line)
    return {"command": line, "exit": process.returncode, "output": process.stdout.read()}


if __name__ == "__main__":
    with start_monado(validate=False) as (screen, _, _):
        lines = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
        print(json.dumps([run_manual_command(screen, working_directory, line) for working_directory, line in lines]))
