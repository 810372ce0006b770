"""The flow of participants and attempts from enrolment to analysis, as a diagram and as Methods sentences."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from cosmopolis.report.formatting import format_count, join_words
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.style import FIGURE_WIDTH, MUTED_COLOUR, PARTICIPANT_COLOUR, create_figure

EXCLUSION_LABELS = {
    "excluded_participant": "Attempt of an excluded participant",
    "excluded_trial": "Trial excluded by decision",
    "practice": "Practice",
    "interrupted": "Interrupted",
    "skipped": "Skipped by the operator",
    "superseded": "Superseded by a redo",
    "second_try": "A second try at a reproduction",
    "recentred": "The runtime recentred",
    "pauses": "Too many pauses",
    "gaps": "Too many gaps",
    "tracking_loss": "Too much tracking loss",
    "late_frames": "Too many late frames",
}
_DECISION_REASONS = ("excluded_participant", "excluded_trial")
_INCOMPLETE_REASONS = ("interrupted", "skipped", "superseded")
# Diagram dimensions, in inches.
_LINE_HEIGHT, _BOX_HEIGHT, _GAP, _COLUMN_WIDTH = 0.2, 0.36, 0.2, 4.1


@dataclass(frozen=True)
class Flow:
    """`initial_count` less the sum of `losses` is the number analysed."""

    initial_count: int
    losses: Mapping[str, int]

    @property
    def analysed_count(self) -> int:
        return self.initial_count - sum(self.losses.values())


def compute_participant_flow(data: ReportData) -> Flow:
    """A participant with no included attempt is excluded by rule, unless decisions excluded all their attempts."""
    counts, trials = data.cohort.flow, data.attempts
    unanalysed = data.retained_codes - set(data.analysed_participants["participant"])
    attempts = trials[trials["participant"].isin(unanalysed) & ~trials["practice"]]
    attempted_count = attempts["participant"].nunique()
    by_rule_count = attempts.loc[~attempts["exclusion"].isin(_DECISION_REASONS), "participant"].nunique()
    losses = {
        "Withdrawn": counts.withdrawn,
        "Erased": counts.erased,
        "Excluded by decision": counts.excluded + attempted_count - by_rule_count,
        "Excluded by rule (no attempt left)": by_rule_count,
        "Began no trial": len(unanalysed) - attempted_count,
    }
    return Flow(counts.enrolled, losses)


def compute_attempt_flow(data: ReportData) -> Flow:
    """Count the attempts of the participants who are neither withdrawn nor erased."""
    reasons = data.attempts["exclusion"]
    counts = {
        "Practice": int((reasons == "practice").sum()),
        "Interrupted, skipped or redone": int(reasons.isin(_INCOMPLETE_REASONS).sum()),
        "Excluded by decision": int(reasons.isin(_DECISION_REASONS).sum()),
    }
    return Flow(len(reasons), counts | {"Excluded by rule": int(reasons.count()) - sum(counts.values())})


def describe_participant_flow(data: ReportData) -> Iterator[str]:
    flow = compute_participant_flow(data)
    if losses := [f"{label.lower()}: {count}" for label, count in flow.losses.items() if count]:
        yield (
            f"Of {format_count(flow.initial_count, 'participant')} enrolled, "
            f"{flow.initial_count - flow.analysed_count} did not enter the analysis ({'; '.join(losses)})."
        )
    group_sizes = data.analysed_participants["group"].value_counts(sort=False)
    groups = f" ({join_words(f'{size} {name}' for name, size in group_sizes.items())})" if len(group_sizes) else ""
    yield f"The data are those of {format_count(flow.analysed_count, 'participant')}{groups}."
    if amended_count := data.cohort.flow.amended:
        yield f"The code, group or intake of {format_count(amended_count, 'participant')} was amended after recording."


def draw_flow_diagram(data: ReportData) -> Figure:
    participant_flow, attempt_flow = compute_participant_flow(data), compute_attempt_flow(data)
    loss_height = _LINE_HEIGHT * (max(len(participant_flow.losses), len(attempt_flow.losses)) + 0.8)
    height = 2 * (_BOX_HEIGHT + _GAP) + loss_height
    figure = create_figure(FIGURE_WIDTH, height + 0.38, layout=None)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, FIGURE_WIDTH), ylim=(height + 0.16, -0.22))
    axes.set_axis_off()
    enrolled_label = f"Participants enrolled ({data.cohort.flow.amended:,} amended)"
    _draw_flow(axes, 0.05, loss_height, participant_flow, enrolled_label, "Participants analysed")
    right_column = FIGURE_WIDTH - _COLUMN_WIDTH - 0.05
    _draw_flow(axes, right_column, loss_height, attempt_flow, "Attempts recorded", "Trials analysed")
    return figure


def _draw_flow(axes: Axes, left: float, loss_height: float, flow: Flow, first_label: str, last_label: str) -> None:
    """Draw one column: the initial count, an arrow down to the number analysed, and the losses branching off it."""
    right, arrow_x, loss_left = left + _COLUMN_WIDTH, left + 0.4, left + 0.9
    loss_top = _BOX_HEIGHT + _GAP
    last_top = loss_top + loss_height + _GAP

    def draw_row(x: float, y: float, label: str, count: int, weight: str, colour: str | None = None) -> None:
        axes.text(x + 0.14, y, label, va="center", size=9.5, weight=weight, color=colour)
        axes.text(right - 0.14, y, f"{count:,}", va="center", ha="right", size=9.5, weight=weight, color=colour)

    for top, label, count in ((0, first_label, flow.initial_count), (last_top, last_label, flow.analysed_count)):
        axes.add_patch(Rectangle((left, top), _COLUMN_WIDTH, _BOX_HEIGHT, fc="#EAF2F8", ec=PARTICIPANT_COLOUR, lw=0.9))
        draw_row(left, top + _BOX_HEIGHT / 2, label, count, "bold")
    axes.add_patch(
        Rectangle((loss_left, loss_top), right - loss_left, loss_height, fill=False, ec=MUTED_COLOUR, lw=0.8)
    )
    middle = loss_top + loss_height / 2
    for index, (label, count) in enumerate(flow.losses.items()):
        y = middle + (index - (len(flow.losses) - 1) / 2) * _LINE_HEIGHT
        draw_row(loss_left, y, label, count, "normal", None if count else MUTED_COLOUR)
    arrow_style = {"arrowstyle": "-|>", "color": MUTED_COLOUR, "lw": 0.9, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", (arrow_x, last_top), (arrow_x, _BOX_HEIGHT), arrowprops=arrow_style)
    axes.annotate("", (loss_left, middle), (arrow_x, middle), arrowprops=arrow_style)
