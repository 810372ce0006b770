"""Random sequences of a lab's operations on two PCs, checked against a model that reads the files with plain SQL.

COSMOPOLIS_SEQUENCE_SEEDS sets the number of sequences.
"""

import json
import os
import random
import shutil
import sqlite3
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pytest

from cosmopolis import UserError
from tests.participants.lab_pc import TWO_SITTINGS, LabPC
from tests.sessions import run_participant

pytestmark = pytest.mark.filterwarnings("ignore::cosmopolis.DataWarning")

SEED_COUNT = int(os.environ.get("COSMOPOLIS_SEQUENCE_SEEDS", 3))
STEP_COUNT = 30
CODES = ("P1", "p1", "P2", "P3", "P4", "P5", "P6")


@dataclass
class StoredSitting:
    path: Path
    identity: str
    number: int
    history: list
    """The start time, then the events."""
    latencies: dict
    """From the trial and attempt of each completed reproduction to its duration."""
    entry_ids: set


@dataclass
class Decision:
    action: str
    identity: str
    value: object = None


def read_sitting(path):
    return parse_sitting(path, path.read_bytes())


@lru_cache(maxsize=64)
def parse_sitting(path, content):
    """`content` is the cache key."""
    with closing(sqlite3.connect(path)) as database:
        header = {key: json.loads(value) for key, value in database.execute("SELECT key, value FROM header")}
        events = database.execute("SELECT event, trial, attempt, details FROM events ORDER BY rowid").fetchall()
        has_audit = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'audit'").fetchone()
        entry_ids = {row[0] for row in database.execute("SELECT id FROM audit")} if has_audit else set()
    ends = [(trial, attempt, json.loads(details)) for name, trial, attempt, details in events if name == "phase_end"]
    latencies = {(trial, attempt): end["duration"] for trial, attempt, end in ends if end["phase"] == "reproduction"}
    return StoredSitting(path, header["identity"], header["sitting"], [header["utc"], *events], latencies, entry_ids)


class Lab:
    """The PCs, and what the operators know: who was enrolled under which code, and which decisions were made."""

    def __init__(self, directory, seed):
        self.random = random.Random(seed)
        self.pcs = [LabPC(directory / f"pc{n}", TWO_SITTINGS, f"station = {n}\nstation_count = 2") for n in (1, 2)]
        self.enrolled_codes, self.decisions, self.imported_tables = {}, {}, []

    def read_sittings(self, pc):
        return [read_sitting(path) for path in pc.list_recordings()]

    def list_entry_ids(self, pc):
        return {path.stem for path in pc.participants.rglob("*.json")}.union(
            *(sitting.entry_ids for sitting in self.read_sittings(pc))
        )

    def list_decisions(self, pc):
        """Return the decisions that have reached `pc` and are not undone there, oldest first."""
        entry_ids = self.list_entry_ids(pc)
        known = {entry_id: decision for entry_id, decision in self.decisions.items() if entry_id in entry_ids}
        undone_ids = {entry_id for d in known.values() if d.action == "undo" for entry_id in d.value}
        return {entry_id: decision for entry_id, decision in known.items() if entry_id not in undone_ids}

    def list_values(self, pc, identity, action):
        return [d.value for d in self.list_decisions(pc).values() if (d.identity, d.action) == (identity, action)]

    def get_code(self, pc, identity):
        return [self.enrolled_codes[identity], *self.list_values(pc, identity, "amend")][-1]

    def predict_trials(self, pc):
        """Return the completed attempts that an export must have, or None if it must be refused."""
        copies = defaultdict(lambda: defaultdict(list))
        for sitting in self.read_sittings(pc):
            copies[sitting.identity][sitting.number].append(sitting)
        codes, trials, has_participants = [], set(), False
        for identity, sittings in copies.items():
            if self.list_values(pc, identity, "erase"):
                continue
            codes.append(code := self.get_code(pc, identity))
            if self.list_values(pc, identity, "withdraw"):
                continue
            has_participants, excluded = True, self.list_values(pc, identity, "exclude")
            for files in sittings.values():
                latest = max(files, key=lambda file: len(file.history))
                if 1 not in sittings or any(latest.history[: len(file.history)] != file.history for file in files):
                    return None
                trials |= {
                    (code, trial, attempt, round(latency, 4), None in excluded or trial in excluded)
                    for (trial, attempt), latency in latest.latencies.items()
                }
        return trials if has_participants and len({code.lower() for code in codes}) == len(codes) else None

    def export_trials(self, pc):
        trials = pc.export_table("trials").query("latency.notna()")
        is_excluded = trials.exclusion.isin(["excluded_trial", "excluded_participant"])
        assert not (is_excluded & trials.included).any()
        rows = list(
            zip(trials.participant, trials.trial, trials.attempt, trials.latency.round(4), is_excluded, strict=True)
        )
        assert len(rows) == len(set(rows))
        return set(rows)

    def check_export(self, pc):
        if (expected := self.predict_trials(pc)) is None:
            pc.expect_export_error()
        else:
            assert self.export_trials(pc) == expected

    def list_completed_attempts(self, pc):
        return {(s.identity, *item) for s in self.read_sittings(pc) for item in s.latencies.items()}

    def choose_sitting(self, pc):
        return self.random.choice(self.read_sittings(pc))

    def record_sitting(self, pc, code, **options):
        """Run or kill one sitting. Each gets its own frame rate, and so latencies that no other has."""
        options["rate"] = self.random.uniform(10, 12)
        with suppress(UserError):
            if self.random.random() < 0.35:
                pc.run_until_killed(code, self.random.randint(1, 4), **options)
            else:
                run_participant(pc.directory, code, **options)

    def register_new_identities(self, pc, code):
        for sitting in self.read_sittings(pc):
            self.enrolled_codes.setdefault(sitting.identity, code)

    def run_new_participant(self, pc):
        code, attempts, identities = self.random.choice(CODES), self.list_completed_attempts(pc), {*self.enrolled_codes}
        self.record_sitting(pc, code)
        assert not {attempt[0] for attempt in self.list_completed_attempts(pc) - attempts} & identities
        self.register_new_identities(pc, code)

    def resume_participant(self, pc):
        code, attempts = self.get_code(pc, self.choose_sitting(pc).identity), self.list_completed_attempts(pc)
        self.record_sitting(pc, code, resume=True)
        for identity, *_ in self.list_completed_attempts(pc) - attempts:
            assert self.get_code(pc, identity).lower() == code.lower()
            assert not self.list_values(pc, identity, "withdraw") and not self.list_values(pc, identity, "erase")

    def import_table(self, pc):
        new_table = {self.random.choice(CODES): round(self.random.uniform(10, 19), 2)}
        table = self.random.choice([new_table, *self.imported_tables[-2:]])
        self.imported_tables.append(table)
        attempts = self.list_completed_attempts(pc)
        exit_code, output = pc.invoke_command("import", pc.write_tracks(table))
        assert exit_code == 0 or "Error: " in output
        self.register_new_identities(pc, *table)
        for identity, *_ in self.list_completed_attempts(pc) - attempts:
            assert not self.list_values(pc, identity, "withdraw") and not self.list_values(pc, identity, "erase")

    def make_decision(self, pc, sitting, action, value, command, *arguments):
        """Make a decision about the person in `sitting`, and note the ID of its entry."""
        files = pc.read_all_files()
        exit_code, output = pc.invoke_command(command, "--participant", self.get_code(pc, sitting.identity), *arguments)
        if exit_code:
            assert "Error: " in output and pc.read_all_files().items() >= files.items()
            return False
        for entry_id in self.list_entry_ids(pc) - {*self.decisions}:
            self.decisions[entry_id] = Decision(action, sitting.identity, value)
        return True

    def withdraw_participant(self, pc):
        sitting = self.choose_sitting(pc)
        if self.make_decision(pc, sitting, "withdraw", None, "withdraw", "--recording", sitting.path):
            assert self.list_values(pc, sitting.identity, "withdraw")

    def reinstate_participant(self, pc):
        sitting, decisions = self.choose_sitting(pc), self.list_decisions(pc)
        if not self.list_values(pc, sitting.identity, "erase"):
            entry_ids = [
                key for key, d in decisions.items() if (d.identity, d.action) == (sitting.identity, "withdraw")
            ]
            self.make_decision(pc, sitting, "undo", entry_ids, "withdraw", "--undo", "--recording", sitting.path)

    def erase_participant(self, pc):
        sitting = self.choose_sitting(pc)
        assert self.make_decision(
            pc, sitting, "erase", None, "withdraw", "--erase", "--yes", "--recording", sitting.path
        )
        assert sitting.identity not in {other.identity for other in self.read_sittings(pc)}
        assert not any(sitting.identity.encode() in content for content in pc.read_all_files().values())

    def exclude_participant(self, pc):
        sitting, trial = self.choose_sitting(pc), self.random.choice([None, 1, 2, 3])
        if not self.list_values(pc, sitting.identity, "erase"):
            options = ("--trial", trial) if trial else ()
            self.make_decision(pc, sitting, "exclude", trial, "exclude", "--reason", "alarm", *options)

    def rename_participant(self, pc):
        """Give a new code to a person who shares theirs, if there is one. Each person is renamed at most once."""
        sittings, code = self.read_sittings(pc), f"R{len(self.decisions)}"
        codes = {sitting.identity: self.get_code(pc, sitting.identity).lower() for sitting in sittings}
        sitting = self.random.choice(
            [s for s in sittings if [*codes.values()].count(codes[s.identity]) > 1] or sittings
        )
        if not any((d.identity, d.action) == (sitting.identity, "amend") for d in self.decisions.values()):
            self.make_decision(pc, sitting, "amend", code, "amend", "--code", code, "--recording", sitting.path)

    def copy_file(self, pc):
        path, target = self.choose_sitting(pc).path, self.random.choice(self.pcs).participants
        with suppress(shutil.SameFileError):
            shutil.copy(path, target / self.random.choice([path.name, f"{path.stem} (1).sqlite"]))

    def merge_directories(self, pc):
        (target,) = (other for other in self.pcs if other is not pc)
        target.copy_from(pc, self.random.choice(["", pc.directory.name]))

    def truncate_file(self, pc):
        """Cut a file short, try an export, and copy the file again."""
        path, expected = self.choose_sitting(pc).path, self.predict_trials(pc)
        content = path.read_bytes()
        path.write_bytes(content[: -self.random.choice([100, 4096, self.random.randrange(1, len(content))])])
        exit_code, output = pc.invoke_command("status")
        if exit_code == 0 and expected is not None:
            assert self.export_trials(pc) == expected
        elif expected is not None:
            assert path.name in output and "opy it again" in output
        path.write_bytes(content)

    def take_step(self):
        pc = self.random.choice(self.pcs)
        weights = {self.run_new_participant: 4, self.import_table: 2}
        if pc.list_recordings():
            weights |= {
                self.resume_participant: 4,
                self.merge_directories: 3,
                self.copy_file: 2,
                self.rename_participant: 3,
                self.exclude_participant: 2,
            }
            weights |= {
                self.truncate_file: 1,
                self.withdraw_participant: 1.5,
                self.reinstate_participant: 1,
                self.erase_participant: 1,
                self.check_export: 1,
            }
        (operation,) = self.random.choices(list(weights), list(weights.values()))
        print(pc.directory.name, operation.__name__)
        attempts, predictions = self.list_completed_attempts(pc), [self.predict_trials(each) for each in self.pcs]
        operation(pc)
        if operation not in (self.copy_file, self.merge_directories):
            lost_attempts = attempts - self.list_completed_attempts(pc)
            assert all(self.list_values(pc, identity, "erase") for identity, *_ in lost_attempts)
        for each, prediction in zip(self.pcs, predictions, strict=True):
            is_target = operation == self.merge_directories and each is not pc
            if is_target or self.predict_trials(each) != prediction:
                self.check_export(each)


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_every_completed_trial_keeps_its_owner_and_nobody_withdrawn_is_exported(tmp_path, seed):
    lab = Lab(tmp_path, seed)
    for _ in range(STEP_COUNT):
        lab.take_step()
    for pc in lab.pcs:
        lab.check_export(pc)
