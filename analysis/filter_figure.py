"""Draw the paper's navigator beside `filter` in EQUApoliS: their Probe Trials, and how often each stops at the goal."""

import argparse
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import cosmopolis
from cosmopolis.report.style import MODEL_COLOUR, MUTED_COLOUR, PARTICIPANT_COLOUR, apply_figure_style, create_figure

NAVIGATORS = {
    "paper": {"parameters": {"w": 0.1}, "choice": "published"},
    "filter": {"parameters": {"w": 0.002, "r": 0.98, "p": 0.85, "sigma": 0.025, "k": 4, "u": 0.2}},
}
WALK_COUNT = 4000
"""For each navigator and condition."""
DRAWN_COUNT = 30
OUTCOME_COLOURS = {"by the exact route": PARTICIPANT_COLOUR, "by a variant": MODEL_COLOUR}


def draw_probe_walks(axes: Axes, study: cosmopolis.Study, decisions: pd.DataFrame) -> None:
    city, route, rng = study.city, list(study.routes["paper"].path), np.random.default_rng(0)
    blocks = (city.xy - city.xy[route[0]]) / city.street_lengths.mean()
    for _, walk in list(decisions.query("condition == 'probe'").groupby("participant"))[:DRAWN_COUNT]:
        nodes = [route[0], *map(city.get_node_index, walk["next_intersection"])]
        colour = MUTED_COLOUR if nodes[-1] != route[-1] else PARTICIPANT_COLOUR if nodes == route else MODEL_COLOUR
        points = blocks[nodes] + rng.uniform(-0.22, 0.22, 2)
        axes.plot(*points.T, color=colour, lw=0.7, alpha=0.55)
        axes.plot(*points[-1], "o", color=colour, ms=3.5, mec="white", mew=0.4, zorder=4)
    axes.plot(*blocks[route].T, color="black", lw=1.3, ls=(0, (2, 1.5)), marker="s", ms=5, markevery=[0])
    axes.plot(*blocks[route[-1]], "*", ms=17, mfc="none", mec="black", mew=1, zorder=5)
    axes.set(aspect="equal", xlim=(-2.5, 11.5), ylim=(-1.5, 15.5), xlabel="Blocks east")
    axes.set(xticks=range(0, 11, 5), yticks=range(0, 16, 5))


def draw_rates(axes: Axes, rates: pd.DataFrame) -> None:
    labels = [f"{model}\n{condition}" for model, condition in rates.index]
    bottoms = np.zeros(len(rates))
    for (label, colour), tops in zip(OUTCOME_COLOURS.items(), (rates["exact"], rates["success"]), strict=True):
        bars = axes.bar(labels, tops - bottoms, 0.7, bottoms, color=colour, label=label)
        bottoms = tops.to_numpy()
    axes.bar_label(bars, [f"{rate:.0f}%" for rate in rates["success"]], padding=2)
    axes.set(ylim=(0, 108), title="Stops at the goal (%)")


@apply_figure_style()
def draw_figure() -> tuple[Figure, pd.DataFrame]:
    study = cosmopolis.load_study(files("cosmopolis.assets") / "templates/equapolis")
    figure, rates = create_figure(9, 3.9), {}
    *maps, chart = figure.subplots(1, 3, width_ratios=(1, 1, 1.15))
    for axes, (model, options) in zip(maps, NAVIGATORS.items(), strict=True):
        tables = cosmopolis.simulate(study, model, participants=2 * WALK_COUNT, **options)
        draw_probe_walks(axes, study, tables["decisions"])
        axes.set_title(f"{model}: {DRAWN_COUNT} Probe Trials")
        rates[model] = 100 * tables["trials"].groupby("condition")[["success", "exact"]].mean().astype(float)
    maps[0].set_ylabel("Blocks north")
    draw_rates(chart, table := pd.concat(rates))
    maps[0].plot([], [], color=MUTED_COLOUR, label="stops elsewhere")
    maps[0].plot([], [], color="black", ls=(0, (2, 1.5)), label="learned route (■ start, ☆ goal)")
    figure.legend(loc="outside lower center", ncols=4)
    return figure, table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the picture to write, such as filter.png")
    output_path = parser.parse_args().out
    figure, rates = draw_figure()
    figure.savefig(output_path, dpi=150)
    print(rates.round(1).to_string())


if __name__ == "__main__":
    main()
