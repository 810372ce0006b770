"""The Gaze section: where the fixations fell, and for how long each landmark was looked at."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cosmopolis.measures.contrasts import estimate_contrast
from cosmopolis.measures.gaze_tables import tabulate_gaze
from cosmopolis.recording.attempts import LEARNING_PHASE, WALK_PHASE
from cosmopolis.report.formatting import format_estimate
from cosmopolis.report.maps import draw_city
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.sections import Block, FigureBlock, Heading, Section, TableBlock, WarningBlock
from cosmopolis.report.style import MUTED_COLOUR, PALETTE, create_figure, shorten_label
from cosmopolis.study.gaze import GazeSettings
from cosmopolis.study.landmarks import get_landmark_label

MAX_LANDMARK_COUNT, MAX_FIXATION_COUNT = 15, 3000
_PHASE_LABELS = {LEARNING_PHASE: "Learning", WALK_PHASE: "Walk"}
_SOURCE_TITLES = {"eyes": "Eye gaze", "head": "Head direction"}
_TARGET_COLOURS = {"ground": PALETTE[2], "wall": MUTED_COLOUR, "landmark": PALETTE[1]}
_HEAD_WARNING = "These measures are of the head's direction. The eyes were not tracked, and may have looked elsewhere."


def build_gaze_section(data: ReportData) -> Section:
    """The section is empty unless the study has `[gaze]`. Eye gaze and head direction are never pooled."""
    if not any(setup.settings.gaze for setup in data.setups):
        return Section("gaze", "Gaze", [])
    fixations, dwell = (table[table["included"]] for table in tabulate_gaze(data.cohort.participants).values())
    sources = [source for source in _SOURCE_TITLES if (dwell["gaze_source"] == source).any()]
    blocks: list[Block] = [_describe_method(data.study.settings.gaze or GazeSettings())] if sources else []
    for source in sources:
        blocks += [Heading(_SOURCE_TITLES[source])] * (len(sources) > 1)
        blocks += _describe_source(
            data, source, *(table[table["gaze_source"] == source] for table in (fixations, dwell))
        )
    return Section("gaze", "Gaze", blocks)


def _describe_method(settings: GazeSettings) -> str:
    return (
        f"Dwell is the time for which the gaze was within {settings.margin:g}° of a part of a landmark that no wall "
        f"hid. A fixation is at least {settings.min_duration:g} s in which the points that the gaze hit stayed within "
        f"{settings.dispersion:g}°, as seen from the current position. Runs of lost samples of up to "
        f"{settings.max_gap:g} s are filled from the nearest valid sample."
    )


def _describe_source(data: ReportData, source: str, fixations: pd.DataFrame, dwell: pd.DataFrame) -> Iterator[Block]:
    if source == "head":
        yield WarningBlock(_HEAD_WARNING)
    title = _SOURCE_TITLES[source]
    shown = "the" if len(fixations) <= MAX_FIXATION_COUNT else f"a sample of {MAX_FIXATION_COUNT:,} of the"
    caption = (
        f"{title}. Left: {shown} fixated points, with an area in proportion to their duration. Right: the "
        "landmarks with the longest dwell in a trial, as means over participants with 95% intervals."
    )
    yield FigureBlock(f"gaze {source}", _draw_gaze(data, title, fixations, dwell), caption)
    caption = (
        f"{title} for each landmark that was visible, in a trial: means over participants, with 95% intervals. "
        "Fixated is the share of those landmarks that had a fixation."
    )
    yield TableBlock(caption, pd.DataFrame(_summarize_dwell(data, source, dwell)))


def _estimate_mean(rows: pd.DataFrame, column: str) -> tuple[float, float, float]:
    """Return the mean of the participants' means, and its interval."""
    mean, low, high, *_ = estimate_contrast(rows.groupby("participant")[column].mean().to_numpy(float))
    return mean, np.maximum(low, 0.0), high


def _summarize_dwell(data: ReportData, source: str, dwell: pd.DataFrame) -> Iterator[dict[str, str]]:
    dwell = dwell.assign(
        condition=dwell["condition"].fillna(""),
        fixated=100.0 * (dwell["fixations"] > 0),
        **{name: 100 * dwell[name] for name in ("dwell_share", "lost_share")},
    )
    columns = {
        "dwell": ("Dwell (s)", 2),
        "dwell_share": ("Of time visible (%)", 0),
        "visits": ("Visits", 1),
        "fixated": ("Fixated (%)", 0),
        "time_to_first_fixation": ("First fixation (s)", 1),
    } | ({"lost_share": ("Samples lost (%)", 0)} if source == "eyes" else {})
    for (phase, condition), rows in dwell.groupby(["phase", "condition"]):
        row = {"Phase": _PHASE_LABELS[str(phase)], "Condition": data.format_condition(str(condition))}
        for column, (label, decimals) in columns.items():
            mean, low, high = _estimate_mean(rows, column)
            row[label] = format_estimate(mean, low, np.minimum(high, 100) if "%" in label else high, decimals)
        yield row


def _draw_gaze(data: ReportData, title: str, fixations: pd.DataFrame, dwell: pd.DataFrame) -> Figure:
    figure = create_figure(height=4.2)
    map_axes, dwell_axes = figure.subplots(1, 2, width_ratios=(1.15, 1))
    fixations = fixations[fixations["block"] != "practice"]  # Its town is another.
    if len(fixations) > MAX_FIXATION_COUNT:
        fixations = fixations.sample(MAX_FIXATION_COUNT, random_state=0)
    draw_city(map_axes, data.study.city, around=fixations[["x", "y"]].to_numpy(float))
    sizes = 25 / max(fixations["duration"].mean(), 1e-3) if len(fixations) else 0
    for target, colour in _TARGET_COLOURS.items():
        rows = fixations[fixations["target"] == target]
        map_axes.scatter(rows["x"], rows["y"], sizes * rows["duration"], colour, alpha=0.35, lw=0, zorder=5)
        map_axes.plot([], [], "o", color=colour, label=target.capitalize())
    map_axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, handletextpad=0)
    map_axes.set_title(f"{title}: fixations")
    map_axes.set_anchor("N")
    _draw_dwell(dwell_axes, data, dwell)
    dwell_axes.set_title(f"{title}: dwell")
    return figure


def _draw_dwell(axes: Axes, data: ReportData, dwell: pd.DataFrame) -> None:
    means = dwell.groupby(["landmark", "phase", "participant"])["dwell"].mean().groupby(level=[0, 1]).mean()
    names = means.groupby(level=0).max().nlargest(MAX_LANDMARK_COUNT).index.tolist()
    phases = [phase for phase in _PHASE_LABELS if (dwell["phase"] == phase).any()]
    for index, phase in enumerate(phases):
        rows = dwell[dwell["phase"] == phase]
        mean, low, high = np.array([_estimate_mean(rows[rows["landmark"] == name], "dwell") for name in names]).T
        y, colour = np.arange(len(names)) + 0.3 * (index - (len(phases) - 1) / 2), (PALETTE[0], PALETTE[4])[index]
        axes.hlines(y, low, high, color=colour, lw=1.2)
        axes.plot(mean, y, "os"[index], color=colour, ms=5, label=_PHASE_LABELS[phase], clip_on=False)
    labels = [shorten_label(get_landmark_label(data.study.settings.landmarks, name)) for name in names]
    axes.set_yticks(range(len(names)), labels)
    axes.set(xlabel="Dwell in a trial (s)", xlim=(0, None), ylim=(len(names) - 0.5, -0.5))
    axes.grid(axis="x")
    axes.legend(loc="lower right")
