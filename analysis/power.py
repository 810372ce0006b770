"""Plot power against sample size for several ratios of `w` between two groups."""

import argparse
import tempfile
from math import log
from pathlib import Path

from matplotlib.figure import Figure

import cosmopolis

COLOURS_BY_RATIO = {1.5: "#0072B2", 2: "#D55E00", 3: "#009E73"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new or empty directory for the figure")
    parser.add_argument("--study", type=Path, help="by default, the bundled study")
    parser.add_argument("--simulations", type=int, default=1000)
    arguments = parser.parse_args()
    if any(arguments.out.glob("*")):
        parser.error(f"{arguments.out} is not empty.")

    figure = Figure((5.5, 3.6), layout="constrained")
    axes = figure.subplots()
    with tempfile.TemporaryDirectory() as temporary_directory:
        study = arguments.study or cosmopolis.new_study(temporary_directory)
        for ratio, colour in COLOURS_BY_RATIO.items():
            table = cosmopolis.power(study, log(ratio), parameter="w", simulations=arguments.simulations)
            axes.fill_between(table["participants"], table["low"], table["high"], color=colour, alpha=0.2, linewidth=0)
            axes.plot(table["participants"], table["power"], color=colour, label=f"w × {ratio}")
            print(f"w × {ratio}:", *table.loc[table["needed"], "participants"], "participants")
    axes.axhline(0.8, color="0.5", linewidth=0.8, linestyle=":")
    axes.set(xlabel="Participants in both groups together", ylabel="Power (simulated)", xlim=(0, 150), ylim=(0, 1.02))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    arguments.out.mkdir(parents=True, exist_ok=True)
    figure.savefig(arguments.out / "power.png", dpi=150)


if __name__ == "__main__":
    main()
