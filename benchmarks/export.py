"""Time and peak memory of `export` for 100 sittings at 90 Hz, against pandas (already installed).

    python -m benchmarks.export [DIRECTORY]

DIRECTORY is as for big_study.py. The exports need 6 GB of disk. Memory is the peak of the sum over the command and its
workers, read from /proc, so this runs on Linux. pandas gets only the frames of four sittings, with `read_sql` and
`to_csv` or `to_parquet`.
"""

import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd

import cosmopolis
from benchmarks.big_study import build_study


def sum_memory(process: int) -> int:
    """Return the proportional set size in kB of `process` and its descendants. Shared libraries count once."""
    with suppress(OSError, IndexError):
        process_memory = int(Path(f"/proc/{process}/smaps_rollup").read_text("ascii").split("Pss:")[1].split()[0])
        child_lists = (path.read_text("ascii") for path in Path(f"/proc/{process}/task").glob("*/children"))
        return process_memory + sum(sum_memory(int(child)) for children in child_lists for child in children.split())
    return 0


def run_command(*arguments: object) -> tuple[float, float]:
    """Run a command, and return its wall time in seconds and its peak memory in MB."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "cosmopolis", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, sum_memory(process.pid))
            time.sleep(0.25)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 1000


def compare_with_pandas(study: Path, work_directory: Path) -> None:
    subset_directory = work_directory / "subset" / "participants"
    subset_directory.mkdir(parents=True)
    paths = [shutil.copy(path, subset_directory) for path in sorted(study.glob("participants/*.sqlite"))[:4]]
    export = cosmopolis.export
    for file_format in ("csv", "parquet"):
        start = time.perf_counter()
        export(subset_directory.parent, work_directory / file_format, format=file_format, tables=["frames"])
        export_end = time.perf_counter()
        for path in paths:
            with closing(sqlite3.connect(path)) as database:
                getattr(pd.read_sql("SELECT * FROM frames", database), f"to_{file_format}")(
                    work_directory / "pandas", index=False
                )
        cosmopolis_seconds, pandas_seconds = export_end - start, time.perf_counter() - export_end
        print(
            f"frames of 4 sittings to {file_format}: {cosmopolis_seconds:.1f} s, pandas {pandas_seconds:.1f} s, "
            f"{pandas_seconds / cosmopolis_seconds:.1f} times faster"
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        work_directory = Path(name)
        study = Path(sys.argv[1]) if len(sys.argv) > 1 else work_directory / "study"
        if not study.exists():
            build_study(study)
        for file_format in ("csv", "parquet", "bids"):
            seconds, memory = run_command("export", study, "--out", work_directory / "out", "--format", file_format)
            size = sum(path.stat().st_size for path in (work_directory / "out").rglob("*")) / 1e9
            print(
                f"export to {file_format}: {seconds:.0f} s, {size:.1f} GB written, "
                f"{memory:.0f} MB of memory (target 1000)"
            )
            shutil.rmtree(work_directory / "out")
        compare_with_pandas(study, work_directory)


if __name__ == "__main__":
    main()
