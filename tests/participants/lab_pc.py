"""A study directory on one lab PC, operated through the command line."""

import io
import shutil
import sqlite3
import time
from contextlib import closing, redirect_stderr, redirect_stdout
from typing import NamedTuple

import pandas as pd

from cosmopolis.session.protocols import Command
from tests.sessions import match_phase, run_participant
from tests.studies import run_command, write_study

SHORT_ROUTES = '[routes]\neast = "A2 B2"\nnorth = "A1 A2"\nsouth = "C2 C1"\nwest = "D1 C1"\n'
FAST_SETTINGS = "viewings = 0\nspeed = 10\n{}\n[comfort]\nacceleration = 100\nturn_rate = 360\nfade = 0.1\n"
TWO_SITTINGS = "[schedule]\nsittings = 2\n"


class Result(NamedTuple):
    exit_code: int
    output: str


class LabPC:
    def __init__(self, directory, settings="", rig=""):
        self.directory = write_study(directory, FAST_SETTINGS.format(settings), routes=SHORT_ROUTES)
        self.participants = directory / "participants"
        self.participants.mkdir(exist_ok=True)
        if rig:
            (directory / "rig.toml").write_text(rig, encoding="utf-8")

    def invoke_command(self, name, *arguments):
        with redirect_stdout(io.StringIO()) as output, redirect_stderr(output):
            exit_code = run_command(name, self.directory, *arguments)
        return Result(exit_code, output.getvalue())

    def expect_success(self, name, *arguments):
        """Return the output of a command that must succeed."""
        exit_code, output = self.invoke_command(name, *arguments)
        assert exit_code == 0, output
        return output

    def expect_error(self, name, *arguments):
        """Return the output of a command that must be refused."""
        exit_code, output = self.invoke_command(name, *arguments)
        assert exit_code == 1 and "Error: " in output, output
        return output

    def run(self, code, *arguments):
        return self.expect_success("run", *list_run_arguments(code), *arguments)

    def run_until_killed(self, code, trial, **options):
        """Record a person, and leave the file as a kill during the reproduction of `trial` would."""
        snapshots = {}

        def take_snapshot(sample, status):
            if snapshots or not match_phase(trial, "reproduction", 0.5)(status):
                return sample
            time.sleep(0.3)  # The writer commits every 0.2 s.
            path = max(self.list_recordings(), key=lambda path: path.stat().st_mtime_ns)
            with closing(sqlite3.connect(path)) as database:
                snapshots[path] = database.serialize()
            return sample._replace(commands=[Command("stop", "window closed")])

        run_participant(self.directory, code, inject_fault=take_snapshot, **{"rate": 10} | options)
        for path, content in snapshots.items():
            path.write_bytes(content)

    def write_tracks(self, durations, sitting=1):
        """Write a table with one straight walk for each code in `durations`, which lasts that many seconds."""
        rows = [
            f"{code},{sitting},{sitting},north,landmark,{duration * step / 100},0,{24 * step / 100}"
            for code, duration in durations.items()
            for step in range(101)
        ]
        path = self.directory / "tracks.csv"
        path.write_text("\n".join(["participant,sitting,trial,route,condition,time,x,y", *rows]), encoding="utf-8")
        return path

    def copy_from(self, other, subdirectory=""):
        shutil.copytree(other.participants, self.participants / subdirectory, dirs_exist_ok=True)

    def list_recordings(self):
        return sorted(self.participants.rglob("*.sqlite"))

    def export_table(self, name, *arguments):
        output_directory = self.directory.with_name(f"{self.directory.name}-export")
        self.expect_success("export", "--out", output_directory, "--overwrite", "--table", name, *arguments)
        path = output_directory / f"{name}.csv"
        return pd.read_csv(path, dtype={"participant": str}, keep_default_na=False, na_values=[""])

    def expect_export_error(self):
        return self.expect_error("export", "--out", self.directory.with_name("refused"), "--table", "trials")

    def get_rows(self):
        return dict(self.export_table("participants")[["participant", "row"]].values)

    def read_all_files(self):
        paths = (path for path in self.participants.rglob("*") if path.is_file() and path.suffix != ".lock")
        return {path: path.read_bytes() for path in paths}


def list_run_arguments(code):
    return ["--participant", code, "--autopilot", "paper", "--set", "w=0.00001", "--fast", "--frame-rate", "10"]


def read_recorded_rows(path):
    with closing(sqlite3.connect(path)) as database:
        return [database.execute(f"SELECT * FROM {table}").fetchall() for table in ("header", "events", "frames")]
