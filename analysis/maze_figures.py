"""Draw counterparts of Figures 4 to 10 of Barrera and Weitzenfeld, with the maze, place fields and world graph.

The paper plots rats (Figures 4 to 6) and robots (7 to 9) separately; here each pair is one figure. With --study, its
participants or imported animals are plotted beside the navigator. Otherwise three simulated robots with cameras run
the bundled maze, as in the paper.
"""

import argparse
import tempfile
from pathlib import Path

import matplotlib

import cosmopolis

FILE_STEMS_BY_FIGURE = {
    "maze_layout": "figure-3-maze",
    "maze_training_routes": "figures-4-7-training-routes",
    "maze_learning": "figures-5-8-learning",
    "maze_test_routes": "figures-6-9-test-routes",
    "maze_tests": "figure-10-tests",
    "maze_criterion": "trials-to-criterion",
    "maze_place_fields": "place-fields",
    "maze_world_graph": "world-graph",
}


def run_robots(study_directory: Path) -> Path:
    cosmopolis.new_study(study_directory, template="maze")
    for number in (1, 2, 3):
        cosmopolis.run(
            study_directory, f"robot{number}", autopilot="rat", parameters={"camera": 1}, fast=True, frame_rate=20
        )
    return study_directory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new or empty directory for the SVG and PNG files")
    parser.add_argument("--study", type=Path, help="a maze study with participants")
    arguments = parser.parse_args()
    if any(arguments.out.glob("*")):
        parser.error(f"{arguments.out} is not empty.")

    with tempfile.TemporaryDirectory() as temporary_directory:
        figures = cosmopolis.draw_figures(arguments.study or run_robots(Path(temporary_directory, "maze")), models=[])
    if "maze_layout" not in figures:
        parser.error(f"{arguments.study} is not a maze study.")
    arguments.out.mkdir(parents=True, exist_ok=True)
    matplotlib.rcParams["svg.fonttype"] = "none"  # text stays editable
    for name in FILE_STEMS_BY_FIGURE.keys() & figures.keys():
        figures[name].savefig(arguments.out / f"{FILE_STEMS_BY_FIGURE[name]}.svg")
        figures[name].savefig(arguments.out / f"{FILE_STEMS_BY_FIGURE[name]}.png", dpi=200)
    print(f"The figures are in {arguments.out}")


if __name__ == "__main__":
    main()
