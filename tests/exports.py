"""Reading and validating exported files."""

import csv
import json
import os
import subprocess
from pathlib import Path


def read_rows(path, **dialect):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, **dialect))


def read_files(directory):
    """Return the content of every file under `directory`, hidden ones included, by relative path."""
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def find_text(directory, text):
    """List the files under `directory` whose relative path or content contains `text`."""
    files = read_files(directory).items()
    return sorted(path.as_posix() for path, content in files if text in str(path) or text.encode() in content)


def validate_bids(root):
    """Assert that the BIDS validator, with the network denied, reports no error. Return the subject labels."""
    import bids_validator_deno
    import deno

    bundle = next(Path(bids_validator_deno.__file__).parent.rglob("*.js"))
    permissions = ["--allow-read", "--allow-env", "--allow-write", "--allow-run=git", "--allow-sys", "--deny-net"]
    process = subprocess.run(
        [deno.find_deno_bin(), "run", *permissions, bundle, root, "--format", "json"],
        env=os.environ | {"DENO_NO_UPDATE_CHECK": "1"},
        capture_output=True,
    )
    result = json.loads(process.stdout)
    errors = [issue for issue in result["issues"]["issues"] if issue["severity"] == "error"]
    assert (errors, process.returncode) == ([], 0), errors
    return sorted(result["summary"]["subjects"])
