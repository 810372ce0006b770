"""The equations of `filter`, and its compiled forward pass. docs/filter.md defines the symbols.

The likelihood, the predictions and the simulation all call the same three steps: `_weigh_states`,
`_compute_move_probability` and `_advance_belief`. They share this file because Numba's cache watches only one.

`values` holds the parameters in the order of `KERNEL_PARAMETERS`. `state` is a work array: the belief in the route
indices 0…n, then in U and O, and at its end f_U(a) and f_O(a) for each exit. Both arrays have a last axis of lanes
when the likelihood evaluates many candidates; see `lanes`.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from cosmopolis.models.filter.lanes import LANE_COUNT, clip_below, compute_exp, compute_log, read_row, write_row
from cosmopolis.models.parameters import Array
from cosmopolis.models.streets import Indices

KERNEL_PARAMETERS = ("w", "r", "p", "sigma", "k", "u")
HEADING_DRIFT = 0.1
"""η, the heading drift relative to the distance noise."""
STOP_LAPSE = 0.001
"""ε, the probability of stopping where the belief says otherwise, and of going on at the goal."""
STOP, NO_DECISION = -1, -2
"""The exit of a step at which the walk stops, and of one that ends a run without a decision."""
UNLOCALIZED, NO_RESET = -1, -2
"""The `reset` of a step at which the belief becomes U, and of one that continues a run."""
_TINY = 1e-20

# The steps allocate nothing, so they need no reference counting, which would double their run time.
_compile_step = numba.njit(
    forceinline=True, error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True
)
_compile_kernel = numba.njit(cache=True, error_model="numpy", no_cfunc_wrapper=True)
_Number = Any
"""A double, or a vector with one single for each candidate."""


class Sites(NamedTuple):
    """What a navigator perceives at an intersection of a trial. Each array has one row for each such site.

    Positions are relative to the goal's intersection, and lengths are in mean street lengths.
    """

    positions: Array
    """`[site, 2]`."""
    goal_distances: Array
    """|G − x|²."""
    route_distances: Array
    """|y_i − x|², `[site, index]`."""
    neighbour_distances: Array
    """|G − y|² for the neighbour y, `[site, exit]`. It is -1 for a closed exit."""
    cosines: Array
    """cos θ_a minus its maximum, `[site, exit]`."""
    votes: Array
    """f_i(a), `[site, exit, index]`."""
    vote_totals: Array
    """Σ_a f_i(a), `[site, index]`."""
    mean_votes: Array
    """Σ_i f_i(a) / n, `[site, exit]`."""
    has_landmark: NDArray[np.bool_]
    landmark_visits: NDArray[np.bool_]
    """Whether the site's landmark stood at y_i in the movie, `[site, index]`."""


class Sequences(NamedTuple):
    """Observed walks, as steps at sites. Sequence j has the steps from `offsets[j]` up to `offsets[j + 1]`."""

    offsets: Indices
    memories: Array
    """The `Memory` of each sequence, as a row."""
    sites: Indices
    exits: Indices
    """The exit taken at each step, STOP or NO_DECISION."""
    back_exits: Indices
    """The exit that reverses the last move, or CLOSED."""
    resets: Indices
    """At the start of a run, the route index that gets the belief p, or UNLOCALIZED. Otherwise NO_RESET."""


class Memory(NamedTuple):
    """What a navigator knows before a walk."""

    move_count: int
    """n."""
    viewings: float
    """N."""
    route_variance: float
    """V(route)."""
    can_stop: bool
    """False if h = 0."""


class _PathSums(NamedTuple):
    """Σ ℓ_j, Σ ℓ_j c_j and Σ ℓ_j |c_j|², from which V(c) follows in constant time."""

    length: float
    x: float
    y: float
    squared: float


@_compile_step
def _add_move(sums: _PathSums, positions: Array, source: int, target: int) -> tuple[_PathSums, float]:
    """Return the sums after a move between two rows of `positions`, and V(c) = Σ ℓ_j (1 + η |c_m − c_j|²)."""
    x, y, end_x, end_y = positions[source, 0], positions[source, 1], positions[target, 0], positions[target, 1]
    length = np.sqrt((end_x - x) ** 2 + (end_y - y) ** 2)
    sums = _PathSums(
        sums.length + length, sums.x + length * x, sums.y + length * y, sums.squared + length * (x * x + y * y)
    )
    spread = sums.length * (end_x * end_x + end_y * end_y) - 2 * (end_x * sums.x + end_y * sums.y) + sums.squared
    return sums, sums.length + HEADING_DRIFT * spread


@_compile_kernel
def compute_path_variance(positions: Array) -> float:
    """Compute V(c) for the path through the rows of `positions`."""
    sums, variance = _PathSums(0.0, 0.0, 0.0, 0.0), 0.0
    for index in range(1, len(positions)):
        sums, variance = _add_move(sums, positions, index - 1, index)
    return variance


@_compile_step
def _compute_precision(values: Array, memory: Memory, walk_variance: float) -> _Number:
    """Compute 1 / 2v, with v = sigma² (V(route) + V(walk so far))."""
    sigma = read_row(values, 3)
    return 1 / (sigma * sigma * (2 * (memory.route_variance + walk_variance)) + _TINY)


@_compile_step
def _reset_belief(state: Array, values: Array, n: int, index: int) -> None:
    """Set b(index) = p and b(U) = 1 − p, or b(U) = 1 if `index` is UNLOCALIZED."""
    for z in range(n + 3):
        write_row(state, z, 0.0)
    write_row(state, n + 1, 1.0)
    if index != UNLOCALIZED:
        write_row(state, index, read_row(values, 2))
        write_row(state, n + 1, 1 - read_row(values, 2))


@_compile_step
def _observe_landmark(state: Array, values: Array, sites: Sites, site: int, n: int) -> None:
    """Set b ← (1 − r) b + r δ. Mass that is on a visit of the landmark stays, and the visits share the rest."""
    if not sites.has_landmark[site]:
        return
    r = read_row(values, 1)
    moved_mass, visit_count = r, 0
    for z in range(n + 3):
        if z <= n and sites.landmark_visits[site, z]:
            moved_mass -= r * read_row(state, z)
            visit_count += 1
        else:
            write_row(state, z, (1 - r) * read_row(state, z))
    if not visit_count:
        write_row(state, n + 2, read_row(state, n + 2) + r)
    for z in range(n + 1):
        if sites.landmark_visits[site, z]:
            write_row(state, z, read_row(state, z) + moved_mass / visit_count)


@_compile_step
def _compute_arrival_probability(sites: Sites, site: int, precision: _Number) -> _Number:
    """Compute A_U = φ(x, G) / Σ φ(y, G), over x, its neighbours and G."""
    distance = sites.positions[site, 0] ** 2 + sites.positions[site, 1] ** 2
    likelihood = compute_exp(precision * -distance)
    total = likelihood + (distance > 0)
    for a in range(sites.cosines.shape[1]):
        if sites.neighbour_distances[site, a] > 0:
            total += compute_exp(precision * -sites.neighbour_distances[site, a])
    return likelihood / total


@_compile_step
def _compute_goal_votes(state: Array, values: Array, sites: Sites, site: int, precision: _Number) -> None:
    """Store f_O(a) = γ q(a) and f_U(a) = γ q(a) + (1 − γ) Σ_i f_i(a) / n at the end of `state`."""
    k, exit_count = read_row(values, 4), sites.cosines.shape[1]
    first_row, total = len(state) - 2 * exit_count, 0 * k
    for a in range(exit_count):
        weight = compute_exp(k * sites.cosines[site, a]) * (sites.neighbour_distances[site, a] >= 0)
        write_row(state, first_row + 2 * a, weight)
        total += weight
    scaled_distance = precision * sites.goal_distances[site]
    one_minus_gamma = 1 / (scaled_distance + 1)
    scale = scaled_distance * one_minus_gamma / total
    for a in range(exit_count):
        vote = scale * read_row(state, first_row + 2 * a)
        write_row(state, first_row + 2 * a, vote + one_minus_gamma * sites.mean_votes[site, a])
        write_row(state, first_row + 2 * a + 1, vote)


@_compile_step
def _weigh_states(
    state: Array, values: Array, sites: Sites, site: int, memory: Memory, back_exit: int, precision: _Number
) -> _Number:
    """Return P(STOP), and replace each b(z) by b(z) (1 − h_z) over the normaliser of π(a|z)."""
    n, w, u, exit_count = memory.move_count, read_row(values, 0), read_row(values, 5), sites.cosines.shape[1]
    stop_probability = 0 * w
    if memory.can_stop:
        arrival = _compute_arrival_probability(sites, site, precision)
        stop_probability = STOP_LAPSE + (1 - 2 * STOP_LAPSE) * (read_row(state, n) + read_row(state, n + 1) * arrival)
        write_row(state, n, read_row(state, n) * (STOP_LAPSE / (1 - STOP_LAPSE)))
        write_row(state, n + 1, read_row(state, n + 1) * (1 - arrival * ((1 - 2 * STOP_LAPSE) / (1 - STOP_LAPSE))))
    survival = 1 - STOP_LAPSE * memory.can_stop

    _compute_goal_votes(state, values, sites, site, precision)
    first_row, noise, unlocalized, off_route = len(state) - 2 * exit_count, 0 * w, 0 * w, 0 * w
    for a in range(exit_count):
        factor = clip_below(u, 1e-12) if a == back_exit else 0 * u + (sites.neighbour_distances[site, a] >= 0)
        noise += factor * w
        unlocalized += factor * read_row(state, first_row + 2 * a)
        off_route += factor * read_row(state, first_row + 2 * a + 1)
    write_row(state, n + 1, survival * read_row(state, n + 1) / (memory.viewings * unlocalized + noise))
    write_row(state, n + 2, survival * read_row(state, n + 2) / (memory.viewings * off_route + noise))
    for z in range(n + 1):
        back_vote = sites.votes[site, back_exit, z] if back_exit >= 0 else 0.0
        total = sites.vote_totals[site, z] - back_vote + clip_below(u, 1e-12) * back_vote
        write_row(state, z, survival * read_row(state, z) / (memory.viewings * total + noise))
    return stop_probability


@_compile_step
def _weigh_move(
    state: Array, values: Array, sites: Sites, site: int, memory: Memory, a: int
) -> tuple[_Number, _Number]:
    """Return Σ_z b(z) (1 − h_z) π(a|z) without the factor u, and the part of that sum in U and O."""
    n, w, row = memory.move_count, read_row(values, 0), len(state) - 2 * (sites.cosines.shape[1] - a)
    lost_mass = read_row(state, n + 1) * (memory.viewings * read_row(state, row) + w)
    lost_mass += read_row(state, n + 2) * (memory.viewings * read_row(state, row + 1) + w)
    total = lost_mass
    for z in range(n + 1):
        total += read_row(state, z) * (memory.viewings * sites.votes[site, a, z] + w)
    return total, lost_mass


@_compile_step
def _compute_move_probability(
    state: Array, values: Array, sites: Sites, site: int, memory: Memory, back_exit: int, a: int
) -> _Number:
    """Compute P(a) for an open exit, after `_weigh_states`."""
    total = _weigh_move(state, values, sites, site, memory, a)[0]
    return total * clip_below(read_row(values, 5), 1e-12) if a == back_exit else total


@_compile_step
def _advance_belief(
    state: Array, values: Array, sites: Sites, site: int, memory: Memory, a: int, next_site: int, precision: _Number
) -> None:
    """Set b(i+1) = p e_i [β(i) + (β(U) + β(O)) / max(1, Σ e_j)]; e_i = f_i(a) φ(x′, y_{i+1}). U gets the rest."""
    n, w, p = memory.move_count, read_row(values, 0), read_row(values, 2)
    total, lost_mass = _weigh_move(state, values, sites, site, memory, a)
    match_row, match_total = n + 3, 0 * w
    for i in range(n):
        if sites.votes[site, a, i] > 0:
            match = sites.votes[site, a, i] * compute_exp(precision * -sites.route_distances[next_site, i + 1])
            write_row(state, match_row + i, match)
            match_total += match
    scale, shared_mass, localized = p / total, lost_mass / clip_below(match_total, 1.0), 0 * w
    for i in range(n - 1, -1, -1):
        belief = 0 * w
        if sites.votes[site, a, i] > 0:
            mass = read_row(state, i) * (memory.viewings * sites.votes[site, a, i] + w) + shared_mass
            belief = scale * read_row(state, match_row + i) * mass
        write_row(state, i + 1, belief)
        localized += belief
    write_row(state, 0, 0.0)
    write_row(state, n + 1, clip_below(1 - localized, 0.0))
    write_row(state, n + 2, 0.0)


def count_state_rows(sites: Sites) -> int:
    """Return the length of the work array: the belief, each e_i, and two votes for each exit."""
    return 2 * sites.votes.shape[2] + 2 + 2 * sites.votes.shape[1]


@_compile_step
def _read_memory(memories: Array, row: int) -> Memory:
    return Memory(int(memories[row, 0]), memories[row, 1], memories[row, 2], memories[row, 3] > 0)


@_compile_step
def _run_sequence(state: Array, values: Array, sites: Sites, sequences: Sequences, index: int, trace: Any) -> _Number:
    """Return the log-likelihood of one sequence.

    Unless `trace` is None, its two arrays receive, by step, the probabilities of the exits and STOP, and the belief.
    """
    memory = _read_memory(sequences.memories, index)
    n, sums, log_likelihood = memory.move_count, _PathSums(0.0, 0.0, 0.0, 0.0), 0 * read_row(values, 0)
    precision, end = _compute_precision(values, memory, 0.0), sequences.offsets[index + 1]
    for step in range(sequences.offsets[index], end):
        site, a, back_exit = sequences.sites[step], sequences.exits[step], sequences.back_exits[step]
        if sequences.resets[step] != NO_RESET:
            _reset_belief(state, values, n, sequences.resets[step])
        if a != NO_DECISION:
            _observe_landmark(state, values, sites, site, n)
            if trace is not None:
                for z in range(n + 3):
                    trace[1][step, z] = state[z]
            probability = _weigh_states(state, values, sites, site, memory, back_exit, precision)
            if trace is not None:
                trace[0][step, -1] = probability
                _list_move_probabilities(state, values, sites, site, memory, back_exit, trace[0][step])
            if a != STOP:
                probability = _compute_move_probability(state, values, sites, site, memory, back_exit, a)
            log_likelihood += compute_log(clip_below(probability, 1e-37))
        if step + 1 < end:
            sums, variance = _add_move(sums, sites.positions, site, sequences.sites[step + 1])
            precision = _compute_precision(values, memory, variance)
            if a >= 0:
                _advance_belief(state, values, sites, site, memory, a, sequences.sites[step + 1], precision)
    return log_likelihood


@_compile_step
def _list_move_probabilities(
    state: Array, values: Array, sites: Sites, site: int, memory: Memory, back_exit: int, probabilities: Array
) -> None:
    for a in range(sites.cosines.shape[1]):
        probabilities[a] = 0
        if sites.neighbour_distances[site, a] >= 0:
            probabilities[a] = _compute_move_probability(state, values, sites, site, memory, back_exit, a)


@_compile_kernel
def score_sequences(
    sites: Sites, sequences: Sequences, indices: Indices, units: Indices, values: Array, state: Array
) -> Array:
    """Return the log-likelihoods `[index, block, lane]` of the sequences `indices`, in single precision.

    `values` is `[unit, block, parameter, lane]`, and `units` has the unit of each of `indices`.
    """
    scores = np.empty((len(indices), values.shape[1], LANE_COUNT), dtype=np.float32)
    for row in range(len(indices)):
        for block in range(values.shape[1]):
            score = _run_sequence(state, values[units[row], block], sites, sequences, indices[row], None)
            write_row(scores[row], block, score)
    return scores


@_compile_kernel
def trace_sequences(
    sites: Sites, sequences: Sequences, values: Array, state: Array, trace: tuple[Array, Array]
) -> None:
    """Fill `trace` for every sequence, in double precision. See `_run_sequence`."""
    for index in range(len(sequences.memories)):
        _run_sequence(state, values, sites, sequences, index, trace)


@_compile_kernel
def simulate_walk_batch(
    sites: Sites,
    graph: tuple[Indices, Indices, NDArray[np.bool_]],
    start: tuple[int, int],
    memories: Array,
    values: Array,
    state: Array,
    greedy: bool,
    rng: np.random.Generator,
    paths: NDArray[np.int32],
) -> int:
    """Fill a row of `paths` for each row of `memories` and `values`, and return the largest number of visits.

    Each intersection is a site. `graph` has the neighbours, their back exits, and whether a node ends the walk on
    arrival. `start` is the first node and its `reset`.
    """
    (neighbours, back_exits, is_terminal), longest = graph, 1
    probabilities = np.empty(neighbours.shape[1] + 1)
    for row in range(len(values)):
        memory, row_values = _read_memory(memories, row), values[row]
        node, back_exit, sums = start[0], -1, _PathSums(0.0, 0.0, 0.0, 0.0)
        paths[row, 0], precision = node, _compute_precision(row_values, memory, 0.0)
        _reset_belief(state, row_values, memory.move_count, start[1])
        for step in range(1, paths.shape[1]):
            _observe_landmark(state, row_values, sites, node, memory.move_count)
            probabilities[-1] = _weigh_states(state, row_values, sites, node, memory, back_exit, precision)
            _list_move_probabilities(state, row_values, sites, node, memory, back_exit, probabilities)
            a = _choose_action(probabilities, greedy, rng.random())
            if a == neighbours.shape[1]:
                break
            next_node = neighbours[node, a]
            sums, variance = _add_move(sums, sites.positions, node, next_node)
            precision = _compute_precision(row_values, memory, variance)
            _advance_belief(state, row_values, sites, node, memory, a, next_node, precision)
            node, back_exit = next_node, back_exits[node, a]
            paths[row, step], longest = node, max(longest, step + 1)
            if is_terminal[node]:
                break
    return longest


@_compile_step
def _choose_action(probabilities: Array, greedy: bool, uniform: float) -> int:
    """Draw an index from `probabilities`, or if `greedy` from their largest entries."""
    largest, total = 0.0, 0.0
    for probability in probabilities:
        largest = max(largest, probability)
    for index, probability in enumerate(probabilities):
        total += (probability >= largest * (1 - 1e-9)) * 1.0 if greedy else probability
        probabilities[index] = total
    for index, cumulative in enumerate(probabilities):
        if uniform * total < cumulative:
            return index
    return len(probabilities) - 1
