"""Draw Figures 2 to 4 of Diard, Panagiotaki and Berthoz: the navigator in EQUApoliS, with w = 0.1 and two viewings.

The route has the paper's move counts and its fourth move. The paper does not give the order of the other moves.
"""

import argparse
import tempfile
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

import cosmopolis

OFFSETS_BY_ACTION = {"up": (0, 1), "right": (1, 0), "down": (0, -1), "left": (-1, 0)}
BLUE = "#0072B2"


def compute_positions(actions) -> np.ndarray:
    """Return the x and y arrays of the visited intersections, in blocks from the start."""
    return np.cumsum([(0, 0), *(OFFSETS_BY_ACTION[action] for action in actions)], axis=0).T


def draw_trajectories(route, walks) -> Figure:
    figure = Figure((9, 5.4), layout="constrained")
    figure.suptitle("Simulated Probe Trials (bold) and the memorized path (narrow)")
    for axes, (_, walk) in zip(figure.subplots(2, 4, sharex=True, sharey=True).flat, walks, strict=True):
        route_positions, walk_positions = compute_positions(route), compute_positions(walk["action"])
        axes.plot(*walk_positions, color=BLUE, linewidth=3.5, alpha=0.8, marker="s", markevery=[-1])
        axes.plot(*route_positions, color="black", linewidth=1)
        axes.plot(0, 0, "ko", *route_positions[:, -1:], "k*", markersize=8)
        axes.set(aspect="equal", xticks=range(-21, 22), yticks=range(-21, 22), xticklabels=[], yticklabels=[])
        axes.tick_params(length=0)
        axes.grid(color="0.9")
        axes.set_axisbelow(True)
    points = np.hstack([compute_positions(route), *(compute_positions(walk["action"]) for _, walk in walks)])
    axes.set(xlim=(points[0].min() - 1, points[0].max() + 1), ylim=(points[1].min() - 1, points[1].max() + 1))
    figure.supxlabel("● start    ★ goal    ■ end after 21 moves", fontsize=10)
    return figure


def draw_probabilities(probabilities, title: str) -> Figure:
    figure = Figure((4, 3), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(
        axes.bar(list(OFFSETS_BY_ACTION), probabilities[list(OFFSETS_BY_ACTION)].astype(float), color=BLUE),
        fmt="%.3f",
        padding=2,
    )
    axes.set(ylim=(0, 1), xlabel="Action", ylabel="Probability", title=title)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new or empty directory for the SVG and PNG files")
    output_directory = parser.parse_args().out
    if any(output_directory.glob("*")):
        parser.error(f"{output_directory} is not empty.")

    with tempfile.TemporaryDirectory() as temporary_directory:
        cosmopolis.new_study(temporary_directory, template="equapolis")
        decisions = cosmopolis.simulate(temporary_directory, "paper", {"w": 0.1}, 16, choice="published")["decisions"]
        landmark, probe = (
            cosmopolis.predict_actions(temporary_directory, "paper", name) for name in ("landmark", "probe")
        )
    # Only a first trial follows exactly two viewings.
    walks = list(decisions.query("condition == 'probe' and trial == 1").groupby("participant"))
    figures = {
        "figure-2-trajectories": draw_trajectories(landmark["action"], walks),
        "figure-3-landmark": draw_probabilities(landmark.iloc[3], "$P(A \\mid L_t = 4)$"),
        "figure-4-probe": draw_probabilities(probe.iloc[0], "$P(A)$ in the Probe Trial"),
    }
    output_directory.mkdir(parents=True, exist_ok=True)
    matplotlib.rcParams["svg.fonttype"] = "none"  # text stays editable
    for name, figure in figures.items():
        figure.savefig(output_directory / f"{name}.svg")
        figure.savefig(output_directory / f"{name}.png", dpi=150)


if __name__ == "__main__":
    main()
