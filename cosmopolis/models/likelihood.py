"""The likelihood: the product of P(a) over a participant's decisions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from cosmopolis.measures.walk import Walk
from cosmopolis.models.cues import NO_ACTION, CueExtractor, Cues, DecisionStates, group_equivalent_trials
from cosmopolis.models.family import Model
from cosmopolis.models.formula import Values, compute_action_weights
from cosmopolis.models.parameters import Array
from cosmopolis.models.streets import Indices, find_open_exits
from cosmopolis.world.city import CLOSED

_TINY = np.finfo(np.float32).tiny
_BLOCK_SIZE = 32768
"""The number of decisions × candidates in one pass, small enough for the arrays to stay in the CPU cache."""


def count_decisions(walk: Walk) -> int:
    """Return the number of moves between neighbouring intersections in `walk`."""
    return sum(len(run) - 1 for run in walk.runs if run)


def compute_decision_cues(model: Model, walks: Sequence[Walk]) -> tuple[Cues, Indices]:
    """Compute the cues before each decision of `walks`, concatenated, and the exit that was chosen."""
    decision_counts = np.array([count_decisions(walk) for walk in walks], dtype=int)
    offsets = decision_counts.cumsum() - decision_counts
    chosen_exits = np.zeros(decision_counts.sum(), dtype=int)
    parts = []
    for trial, walk_indices in group_equivalent_trials(walk.trial for walk in walks):
        runs = [run for index in walk_indices for run in walks[index].runs if len(run) > 1]
        source_nodes = np.fromiter(chain.from_iterable(run[:-1] for run in runs), int)
        target_nodes = np.fromiter(chain.from_iterable(run[1:] for run in runs), int)
        if not len(source_nodes):
            continue
        extractor, exits = CueExtractor(trial, model), find_open_exits(trial, source_nodes, target_nodes)
        step, step_in_run = (
            _concatenate_ranges(decision_counts[walk_indices]),
            _concatenate_ranges(np.array([len(run) - 1 for run in runs])),
        )
        lags = np.arange(1, model.order + 1)
        earlier_actions = extractor.actions[source_nodes, exits].take(
            np.arange(len(exits))[:, None] - lags, mode="clip"
        )
        history = np.where(lags <= step_in_run[:, None], earlier_actions, NO_ACTION)
        back_exits = np.where(step_in_run, trial.city.find_exits(source_nodes, np.roll(source_nodes, 1)), CLOSED)
        rows = np.repeat(offsets[walk_indices], decision_counts[walk_indices]) + step
        if arrivals := [node for index in walk_indices for node in walks[index].arrivals]:
            back_exits = trial.city.find_exits(source_nodes, arrivals)
            step = (source_nodes[:, None] == extractor.path).argmax(axis=1)
        viewings = np.repeat([walks[index].viewings for index in walk_indices], decision_counts[walk_indices])
        chosen_exits[rows] = exits
        parts.append((rows, extractor.compute_cues(DecisionStates(source_nodes, back_exits, history, step, viewings))))
    cues = {}
    for name in parts[0][1] if parts else ():
        cues[name] = np.zeros((*np.max([part[name].shape[:2] for _, part in parts], axis=0), len(chosen_exits)))
        for rows, part in parts:
            cues[name][: len(part[name]), : part[name].shape[1], rows] = part[name]
    return cues, chosen_exits


def _concatenate_ranges(sizes: Indices) -> Indices:
    """Return the concatenation of `range(size)` for each of `sizes`."""
    return np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)


def predict_exits(model: Model, values: Mapping[str, float], walk: Walk) -> Array:
    """Compute P(a) before each move of `walk`, `[decision, exit]`."""
    cues, chosen_exits = compute_decision_cues(model, [walk])
    if not len(chosen_exits):
        return np.zeros((0, walk.trial.city.exit_count))
    formula_values = {name: np.full((1, 1, 1), value) for name, value in values.items()}
    weights = compute_action_weights(model, {name: cue[:, None] for name, cue in cues.items()}, formula_values)[:, 0, 0]
    return (weights / weights.sum(axis=0)).T


@dataclass(frozen=True)
class Choices:
    """One participant's decisions, with the chosen action first. Decisions with identical cues share a row."""

    cues: Cues
    counts: Indices
    """The number of decisions in each row."""
    cells: dict[int, slice]
    """The rows of each design cell: a combination of factor levels that has separate parameter values."""
    rows: Indices
    """The row of each decision."""
    trial_offsets: Indices
    """The index of the first decision of each trial."""


def gather_choices(
    model: Model, participant_walks: Sequence[Sequence[Walk]], cells: Sequence[int] | None = None
) -> list[Choices]:
    """Build each participant's `Choices` from their walks, each of which must have a decision.

    `cells` is the design cell of each walk, in the order of the flattened `participant_walks`.
    """
    walks = list(chain.from_iterable(participant_walks))
    cues, chosen_exits = compute_decision_cues(model, walks)
    decision_counts = [count_decisions(walk) for walk in walks]
    participant_indices = np.repeat(
        np.repeat(np.arange(len(participant_walks)), [len(group) for group in participant_walks]), decision_counts
    )
    cell_indices = np.repeat(cells or np.zeros(len(walks)), decision_counts).astype(int)
    cues = _put_chosen_first(cues, chosen_exits)

    representatives, rows = deduplicate_decisions(cues, participant_indices, cell_indices)
    counts = np.bincount(rows)
    order = np.lexsort((representatives, cell_indices[representatives], participant_indices[representatives]))
    representatives, counts, rows = representatives[order], counts[order], np.argsort(order)[rows]
    cues = {name: cue.take(representatives, axis=2).astype(np.float32) for name, cue in cues.items()}

    boundaries = np.arange(len(participant_walks) + 1)
    row_ends, decision_ends = (
        participant_indices[representatives].searchsorted(boundaries),
        participant_indices.searchsorted(boundaries),
    )
    walk_ends, walk_offsets = np.cumsum([0, *map(len, participant_walks)]), np.cumsum([0, *decision_counts])
    choices = []
    for index, (start, stop) in enumerate(pairwise(row_ends)):
        row_cells = cell_indices[representatives[start:stop]].tolist()
        choices.append(
            Choices(
                {name: cue[..., start:stop] for name, cue in cues.items()},
                counts[start:stop],
                {
                    level: slice(row_cells.index(level), row_cells.index(level) + row_cells.count(level))
                    for level in dict.fromkeys(row_cells)
                },
                rows[decision_ends[index] : decision_ends[index + 1]] - start,
                walk_offsets[walk_ends[index] : walk_ends[index + 1]] - decision_ends[index],
            )
        )
    return choices


def deduplicate_decisions(cues: Cues, *labels: Indices) -> tuple[Indices, Indices]:
    """Group decisions with identical `cues` and `labels`. Return each group's first index and each decision's group."""
    flat = np.vstack([*labels, *(cue.reshape(-1, cue.shape[2]) for cue in cues.values())], dtype=np.float32)
    keys = np.ascontiguousarray(flat.T).view(f"V{4 * len(flat)}")[:, 0]
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def _put_chosen_first(cues: Cues, chosen_exits: Indices) -> Cues:
    """Reorder the action axis: the chosen action first, and the others by their cues, to maximise deduplication."""
    if not cues:
        return cues
    by_action = np.concatenate([cue for cue in cues.values() if len(cue) == len(cues["open"])], axis=1)
    rank = np.sqrt(np.arange(2, by_action.shape[1] + 2)) @ by_action
    rank[chosen_exits, np.arange(len(chosen_exits))] = -np.inf
    order = rank.argsort(axis=0, kind="stable")[:, None]
    return {name: np.take_along_axis(cue, order, axis=0) if len(cue) > 1 else cue for name, cue in cues.items()}


def convert_to_formula_values(model: Model, scaled: Array) -> Values:
    """Convert `[navigator, candidate, parameter]` logs and logits to the formula's single-precision values.

    Single precision halves the time, and its error in a participant's log-likelihood is about 10^-5.
    """
    return {name: value.astype(np.float32)[..., None] for name, value in model.to_values(scaled).items()}


def score_rows(model: Model, cues: Cues, values: Values) -> Array:
    """Compute log P(chosen action), `[navigator, candidate, row]`."""
    _, navigator_count, _, row_count = cues["open"].shape
    candidate_count = max((value.shape[1] for value in values.values()), default=1)
    scores = np.empty((navigator_count, candidate_count, row_count), dtype=np.float32)
    block_size = max(1, _BLOCK_SIZE // scores[:, 0].size)
    for start in range(0, candidate_count, block_size):
        block = slice(start, start + block_size)
        weights = compute_action_weights(model, cues, {name: value[:, block] for name, value in values.items()})
        np.log(weights[0] / weights.sum(axis=0) + _TINY, out=scores[:, block])
    return scores


def score_trials(model: Model, choices: Choices, within: Array, points: Array) -> Array:
    """Compute the log-likelihood `[point, trial]`. `within[cell]` maps a point's effects to that cell's parameters."""
    effects = points.reshape(len(points), within.shape[1], len(model.free))
    scores = np.empty((len(points), len(choices.trial_offsets)))
    block_size = max(1, 32 * _BLOCK_SIZE // max(len(choices.rows), 1))
    for start in range(0, len(points) if choices.cells else 0, block_size):
        block = slice(start, start + block_size)
        by_row = [
            score_rows(
                model,
                _slice_cues(choices, rows),
                convert_to_formula_values(model, (within[cell] @ effects[block])[None]),
            )[0]
            for cell, rows in choices.cells.items()
        ]
        scores[block] = np.add.reduceat(np.hstack(by_row).take(choices.rows, axis=1), choices.trial_offsets, axis=1)
    return scores


def _slice_cues(choices: Choices, rows: slice) -> Cues:
    return {name: cue[:, None, :, rows] for name, cue in choices.cues.items()}


def list_probe_points(model: Model) -> Array:
    """Return logs and logits `[point, parameter]`: a base point, and then that point with each parameter raised."""
    prior_means = np.array([prior.mean for prior in model.priors.values()])
    # Unequal offsets prevent two terms from cancelling by coincidence.
    base = prior_means + np.sqrt(np.arange(2, len(prior_means) + 2)) / 10
    return np.vstack([base, base + np.eye(len(base))])


def is_informative(probabilities: Array) -> NDArray[np.bool_]:
    """Return whether each decision depends on each parameter, from its probabilities at `list_probe_points`."""
    return abs(probabilities[1:] - probabilities[0]) > 1e-6 * probabilities[0]


def count_informative(model: Model, choices: Choices, cell_count: int) -> Indices:
    """Count the decisions whose probability depends on each parameter, `[cell, parameter]`."""
    counts = np.zeros((cell_count, len(model.free)), dtype=int)
    shifted = list_probe_points(model)
    for cell, rows in choices.cells.items():
        values = {name: value[None, :, None] for name, value in model.to_values(shifted).items()}
        weights = compute_action_weights(
            model, {name: cue.astype(float) for name, cue in _slice_cues(choices, rows).items()}, values
        )
        chosen = np.broadcast_to(weights[0, 0] / weights[:, 0].sum(axis=0), (len(shifted), rows.stop - rows.start))
        counts[cell] = is_informative(chosen) @ choices.counts[rows]
    return counts
