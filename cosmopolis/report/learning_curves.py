"""Learning curves: a measure over successive trials, for route and maze studies alike."""

import pandas as pd
from matplotlib.axes import Axes

CURVE_CAPTION = "Lines are means, and bands hold the middle 80% of individuals."
_MAX_MARKER_COUNT = 40


def compute_learning_curve(trial_numbers: pd.Series, values: pd.Series) -> pd.DataFrame:
    """Return the `mean` and the 10th (`low`) and 90th (`high`) percentiles of `values` for each trial number."""
    grouped = values.astype(float).groupby(trial_numbers)
    return pd.DataFrame({"mean": grouped.mean(), "low": grouped.quantile(0.1), "high": grouped.quantile(0.9)})


def draw_learning_curve(
    axes: Axes, trial_numbers: pd.Series, values: pd.Series, colour: str, marker: str = "o", show_band: bool = True
) -> None:
    curve = compute_learning_curve(trial_numbers, values)
    axes.plot(curve["mean"], color=colour, lw=1.4, marker=marker, ms=3 if len(curve) <= _MAX_MARKER_COUNT else 0)
    if show_band:
        axes.fill_between(curve.index, curve["low"], curve["high"], color=colour, alpha=0.16, lw=0)
