"""Plot parameter recovery, rank calibration and the model confusion matrix for a study design."""

import argparse
import tempfile
from pathlib import Path

from matplotlib.figure import Figure

import cosmopolis

BLUE = "#0072B2"


def draw_parameters(estimates, model: str) -> Figure:
    """Plot recovered against true values, and rank histograms, which are uniform if the fit is calibrated."""
    parameters = list(estimates[estimates["model"] == model].groupby("parameter", sort=False))
    figure = Figure((2.3 * (len(parameters) + 1), 4.8), layout="constrained")
    figure.suptitle(f"{model}: simulated participants")
    scatter_row, histogram_row = figure.subplots(2, len(parameters) + 1)
    for scatter_axes, rank_axes, (name, rows) in zip(scatter_row, histogram_row, parameters, strict=False):
        scatter_axes.plot(rows["true"], rows["mean"], ".", color=BLUE, alpha=0.4, markersize=4)
        scatter_axes.axline((rows["true"].mean(),) * 2, slope=1, color="black", linewidth=0.8)
        scatter_axes.set(xlabel=f"true {rows['scale'].iloc[0]} {name}", aspect="equal", adjustable="datalim")
        rank_axes.hist(rows["rank"], 10, range=(0, 1), density=True, color=BLUE)
        rank_axes.set_xlabel(f"rank of true {name}")
    scatter_row[0].set_ylabel("posterior mean")
    scatter_row[-1].remove()
    histogram_row[0].set_ylabel("density")
    histogram_row[-1].hist(rows["likelihood_rank"], 10, range=(0, 1), density=True, color="#D55E00")
    histogram_row[-1].set_xlabel("rank of true likelihood")
    for rank_axes in histogram_row:
        rank_axes.axhline(1, color="black", linewidth=0.8)
    return figure


def draw_confusion(confusion) -> Figure:
    names = list(confusion["fitted"].unique())
    shares = confusion["share"].to_numpy().reshape(len(names), -1)
    figure = Figure((2.5 + 0.45 * len(names),) * 2, layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for index, share in enumerate(shares.flat):
        colour = "white" if share > 0.55 else "black"
        axes.text(
            index % len(names), index // len(names), f"{share:.0%}", ha="center", va="center", size=8, color=colour
        )
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="best by evidence", ylabel="simulated")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new or empty directory for tables and figures")
    parser.add_argument("--study", type=Path, help="by default, the bundled study")
    parser.add_argument("--model", action="append", help="by default paper, forward, sequence2, homing and turns")
    parser.add_argument("--participants", type=int, default=500)
    arguments = parser.parse_args()
    if any(arguments.out.glob("*")):
        parser.error(f"{arguments.out} is not empty.")

    with tempfile.TemporaryDirectory() as temporary_directory:
        study = arguments.study or cosmopolis.new_study(temporary_directory)
        tables = cosmopolis.recover(study, arguments.model, arguments.participants, out=arguments.out)
    print(tables["recovery"].round(3).to_string(index=False))
    draw_confusion(tables["confusion"]).savefig(arguments.out / "confusion.png", dpi=150)
    for model in tables["recovery"]["model"].unique():
        draw_parameters(tables["estimates"], model).savefig(arguments.out / f"{model}.png", dpi=150)


if __name__ == "__main__":
    main()
