"""Check that an input past each stated limit is refused within 4 GB of address space and 30 s. Linux only.

python benchmarks/limits.py
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

import cosmopolis

GRID = "columns = [0, 20, 40]\nrows = [0, 20, 40]"
ROUTE = '[routes]\na = "A1 A3 C3"\n'
HEADER = "participant,trial,time,x,y\n"


def write_study(name: str, text: str = ROUTE, city: str = GRID) -> str:
    Path(name).mkdir()
    Path(name, "study.toml").write_text(text, encoding="utf-8")
    Path(name, "city.toml").write_text(city, encoding="utf-8")
    return name


def write_sparse_file(name: str, size: int) -> str:
    with Path(name).open("wb") as file:
        file.truncate(size)
    return name


def write_track_table(name: str, rows: object) -> str:
    with Path(name).open("w", encoding="utf-8") as file:
        file.write(HEADER)
        file.writelines(rows)
    return name


def list_cases() -> dict[str, str]:
    valid_study, image_landmark = write_study("plain"), ROUTE + '[landmarks.place]\nA1 = "x.png"'
    cosmopolis.run(valid_study, "P", autopilot="paper", fast=True)
    write_sparse_file(f"{write_study('toml')}/study.toml", 10**10)
    write_sparse_file(f"{write_study('heavy', image_landmark)}/x.png", 10**10)
    Image.new("1", (30_000, 30_000)).save(f"{write_study('vast', image_landmark)}/x.png")
    many_positions, distant_positions = list(range(0, 400_000, 10))[:9999], list(range(0, 100_000, 1000))
    many_routes = "[routes]\n" + "".join(f'r{n} = "A1 A2"\n' for n in range(30_000))
    return {
        "settings file of 10 GB": "check toml",
        "city of 9,999 × 9,999": "check "
        + write_study("wide", city=f"columns = {many_positions}\nrows = {many_positions}"),
        "20,000 km of street": "check "
        + write_study("far", city=f"columns = {distant_positions}\nrows = {distant_positions}"),
        "30,000 routes": "check " + write_study("routes", many_routes),
        "route of 100,000 moves": "check " + write_study("long", f'[routes]\na = "{"A1 A2 " * 50_000}"'),
        "10,000 trials": "check "
        + write_study("trials", ROUTE + '[schedule]\nsittings = 100\nrepetitions = 100\nroutes = "all"'),
        "image file of 10 GB": "check heavy",
        "image of 900 megapixels": "check vast",
        "generating 10^9 routes": "routes plain --moves 4 --turns 2 --count 1000000000",
        "generating a route of 10^9 moves": "routes plain --moves 1000000000 --turns 2",
        "track file of 10 GB": "import plain " + write_sparse_file("huge.csv", 10**10),
        "workbook of 10 GB": "import plain " + write_sparse_file("huge.xlsx", 10**10),
        "12 million rows": "import plain "
        + write_track_table("rows.csv", (f"A,1,{n},0,0\n" for n in range(12_000_000))),
        "50,000 participants": "import plain "
        + write_track_table("participants.csv", (f"A{n // 2},1,{n},0,0\n" for n in range(100_000))),
        "50,000 imported trials": "import plain "
        + write_track_table("trials.csv", (f"A,{n + 1},0,0,0\n" for n in range(50_000))),
        "simulating 10^9 participants": "simulate plain --participants 1000000000 --out out",
        "recovering 10^9 participants": "recover plain --participants 1000000000",
        "10^9 simulations for power": "power plain --parameter w --difference 1 --simulations 1000000000",
        "movie of 100,000 pixels a side": "movie plain --route a --out out.mp4 --size 100000 100000",
        "replay at 10^6 frames a second": "replay plain --participant P --trial 1 --video out.mp4 --frame-rate 1000000",
    }


def main() -> None:
    for name, command_line in list_cases().items():
        start = time.perf_counter()
        result = subprocess.run(
            [sys.executable, "-m", "cosmopolis", *command_line.split()],
            capture_output=True,
            text=True,
            timeout=30,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30,) * 2),
        )
        refused = result.returncode in (1, 2) and "Error: " in result.stderr and "Traceback" not in result.stderr
        verdict = "refused" if refused else "NOT REFUSED"
        print(f"{time.perf_counter() - start:5.2f} s  {verdict}: {name}: {result.stderr.strip()[-150:]}", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary_directory:
        os.chdir(temporary_directory)
        main()
