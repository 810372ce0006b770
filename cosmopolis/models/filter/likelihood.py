"""The likelihood of `filter`: arrange walks for the compiled forward pass, and combine its results."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from cosmopolis.measures.walk import Walk
from cosmopolis.models.cues import group_equivalent_trials
from cosmopolis.models.effects import FactorDesign
from cosmopolis.models.family import Model
from cosmopolis.models.filter import equations
from cosmopolis.models.filter.equations import KERNEL_PARAMETERS, NO_DECISION, NO_RESET, STOP, Sequences, Sites
from cosmopolis.models.filter.lanes import LANE_COUNT
from cosmopolis.models.filter.strategies import FilterStrategy, list_strategies
from cosmopolis.models.likelihood import is_informative, list_probe_points
from cosmopolis.models.parameters import Array
from cosmopolis.models.streets import Indices, find_open_exits, tabulate_back_exits
from cosmopolis.world.city import CLOSED

_KEY_BASE = 64
"""More than the number of exits of any intersection."""


class PackedWalks:
    """Walks as the arrays of the forward pass.

    Sequence j is walk j under its first strategy. The direct strategy of each walk in `mixed_walks` follows.
    """

    def __init__(self, model: Model, walks: Sequence[Walk]) -> None:
        site_parts: list[Sites] = []
        by_sequence: dict[tuple[int, int], tuple[equations.Memory, Indices]] = {}
        site_count = 0
        for trial, indices in group_equivalent_trials(walk.trial for walk in walks):
            can_stop = model.decides_to_stop(trial)
            for strategy_index, strategy in enumerate(list_strategies(trial)):
                parts = [_list_steps(strategy, walks[index], can_stop) for index in indices]
                # A site is a node and, if the participant was carried there, the exit that is not offered.
                keys_by_walk = [
                    steps[0] * _KEY_BASE + (steps[2] + 1 if walks[index].arrivals else 0)
                    for index, steps in zip(indices, parts, strict=True)
                ]
                site_keys = np.unique(np.concatenate(keys_by_walk))
                for index, steps, walk_keys in zip(indices, parts, keys_by_walk, strict=True):
                    steps[0] = site_count + site_keys.searchsorted(walk_keys)
                    if walks[index].arrivals:
                        steps[2] = CLOSED
                    by_sequence[strategy_index, index] = strategy.get_memory(walks[index].viewings, can_stop), steps
                site_parts.append(strategy.tabulate_sites(site_keys // _KEY_BASE, site_keys % _KEY_BASE - 1))
                site_count += len(site_keys)
        keys = sorted(by_sequence)
        memories, step_parts = zip(*(by_sequence[key] for key in keys), strict=True)
        self.mixed_walks = np.array([index for _, index in keys[len(walks) :]], dtype=int)
        self.walk_indices = np.array([index for _, index in keys])
        """The walk of each sequence."""
        self.sites = _concatenate_sites(site_parts)
        offsets = np.cumsum([0, *(steps.shape[1] for steps in step_parts)])
        self.sequences = Sequences(offsets, np.array(memories, dtype=float), *np.hstack(step_parts))

    def trace_steps(self, values: Mapping[str, float]) -> tuple[Array, Array]:
        """Return, for each step, the probabilities of the exits and then STOP, and the belief. See `equations`."""
        _, exit_count, index_count = self.sites.votes.shape
        step_count = len(self.sequences.sites)
        trace = np.zeros((step_count, exit_count + 1)), np.zeros((step_count, index_count + 2))
        kernel_values = np.array([values[name] for name in KERNEL_PARAMETERS], dtype=float)
        state = np.zeros(equations.count_state_rows(self.sites))
        equations.trace_sequences(self.sites, self.sequences, kernel_values, state, trace)
        return trace


def _list_steps(strategy: FilterStrategy, walk: Walk, can_stop: bool) -> Indices:
    """Return the rows node, exit, back exit and reset, with one column for each visit."""
    trial, runs = walk.trial, [run for run in walk.runs if run]
    if walk.arrivals:
        # One who is carried along the route has the belief p in their index; one who comes by another street has none.
        choice_nodes, chosen_nodes = np.array(runs).T
        route_indices = {move: index for index, move in enumerate(pairwise(strategy.path), 1)}
        moves = zip(walk.arrivals, choice_nodes.tolist(), strict=True)
        indices = [route_indices.get(move, equations.UNLOCALIZED) for move in moves]
        chosen_exits = find_open_exits(trial, choice_nodes, chosen_nodes)
        return np.array([choice_nodes, chosen_exits, trial.city.find_exits(choice_nodes, walk.arrivals), indices])
    steps = np.empty((4, sum(map(len, runs))), dtype=np.int64)
    start = 0
    for run in runs:
        nodes, exits, back_exits, resets = steps[:, start : start + len(run)]
        nodes[:], resets[:] = run, NO_RESET
        exits[:-1], exits[-1] = find_open_exits(trial, nodes[:-1], nodes[1:]), NO_DECISION
        back_exits[0], back_exits[1:] = CLOSED, tabulate_back_exits(trial.city)[nodes[:-1], exits[:-1]]
        resets[0] = equations.UNLOCALIZED if start else strategy.get_initial_index(run[0])
        start += len(run)
    if runs and can_stop and not walk.timed_out:
        steps[1, -1] = STOP
    return steps


def _concatenate_sites(parts: Sequence[Sites]) -> Sites:
    """Join the sites of several trials, and pad their exits and route indices to a common number."""
    offsets, fields = np.cumsum([0, *(len(part.positions) for part in parts)]), []
    for name, arrays in zip(Sites._fields, zip(*parts, strict=True), strict=True):
        shape = np.max([array.shape for array in arrays], axis=0)[1:]
        joined = np.full((offsets[-1], *shape), -1 if name == "neighbour_distances" else 0, dtype=arrays[0].dtype)
        for offset, array in zip(offsets, arrays, strict=False):
            joined[offset:][tuple(map(slice, array.shape))] = array
        fields.append(joined)
    return Sites(*fields)


class FilterLikelihood:
    """The `Likelihood` of `filter`."""

    def __init__(self, model: Model, participant_walks: Sequence[Sequence[Walk]], design: FactorDesign) -> None:
        walks = list(chain.from_iterable(participant_walks))
        self._model, self._within, self._packed = model, design.within, PackedWalks(model, walks)
        walk_counts = [len(group) for group in participant_walks]
        self._walk_offsets = np.cumsum([0, *walk_counts])
        self._participant_indices = np.repeat(np.arange(len(walk_counts)), walk_counts)
        self._cells = np.array(design.list_cell_indices(walks))
        self._is_logit = np.array([prior.scale == "logit" for prior in model.priors.values()])[:, None]

    def _score_walks(self, start: int, stop: int, units: Indices, scaled: Array) -> Array:
        """Return the log-likelihood `[walk, candidate]` of a range of walks.

        `scaled` is `[unit, candidate, parameter]`, and `units` has the unit of each walk in the range.
        """
        packed, (unit_count, candidate_count, parameter_count) = self._packed, scaled.shape
        padded = np.zeros((unit_count, candidate_count + -candidate_count % LANE_COUNT, parameter_count), np.float32)
        padded[:, :candidate_count] = scaled
        values = np.exp(
            padded.reshape(unit_count, -1, LANE_COUNT, parameter_count).swapaxes(2, 3).clip(-15, 15), order="C"
        )
        values /= 1 + self._is_logit * values
        first, last = packed.mixed_walks.searchsorted((start, stop))
        indices = np.concatenate([np.arange(start, stop), self._walk_offsets[-1] + np.arange(first, last)])
        sequence_units = units[packed.walk_indices[indices] - start]
        state = np.zeros((equations.count_state_rows(packed.sites), LANE_COUNT), np.float32)
        scores = equations.score_sequences(packed.sites, packed.sequences, indices, sequence_units, values, state)
        scores = scores.reshape(len(indices), padded.shape[1])[:, :candidate_count].astype(float)
        if last > first:
            rows = packed.mixed_walks[first:last] - start
            logit_c = scaled[units[rows], :, self._model.free.index("c")]
            scores[rows] = np.logaddexp(scores[rows] + logit_c, scores[stop - start :]) - np.logaddexp(0, logit_c)
        return scores[: stop - start]

    def score_trials(self, participant_index: int, points: Array) -> Array:
        start, stop = self._walk_offsets[participant_index : participant_index + 2]
        scaled = np.einsum("le,cep->lcp", self._within, points.reshape(len(points), self._within.shape[1], -1))
        return self._score_walks(start, stop, self._cells[start:stop], scaled).T

    def compute_log_likelihood(self, points: Array) -> Array:
        effects = points.reshape(*points.shape[:2], self._within.shape[1], -1)
        scaled = np.einsum("le,icep->ilcp", self._within, effects).reshape(-1, points.shape[1], effects.shape[3])
        units = self._participant_indices * len(self._within) + self._cells
        scores, totals = self._score_walks(0, len(units), units, scaled), np.zeros(points.shape[:2])
        has_walks = np.diff(self._walk_offsets) > 0
        totals[has_walks] = np.add.reduceat(scores, self._walk_offsets[:-1][has_walks])
        return totals

    def count_informative(self, participant_index: int) -> Indices:
        return self._informative_counts[participant_index]

    @cached_property
    def _informative_counts(self) -> Indices:
        """`[participant, cell, parameter]`. A decision in a mixture counts under the route strategy, and informs c."""
        model, sequences, walk_count = self._model, self._packed.sequences, len(self._cells)
        walk_indices = np.repeat(np.arange(walk_count), np.diff(sequences.offsets[: walk_count + 1]))
        steps = np.flatnonzero(sequences.exits[: len(walk_indices)] != NO_DECISION)
        chosen = [
            self._packed.trace_steps({name: float(value) for name, value in model.to_values(point).items()})[0][
                steps, sequences.exits[steps]
            ]
            for point in list_probe_points(model)
        ]
        informative, walk_indices = is_informative(np.array(chosen)), walk_indices[steps]
        if "c" in model.free:
            informative[model.free.index("c")] = np.isin(walk_indices, self._packed.mixed_walks)
        counts = np.zeros((len(self._walk_offsets) - 1, len(self._within), len(model.free)), dtype=int)
        np.add.at(counts, (self._participant_indices[walk_indices], self._cells[walk_indices]), informative.T)
        return counts
