"""The likelihood of `filter` as a sum over every sequence of hidden states. It shares no code with the package."""

import math
from functools import cache
from itertools import pairwise

from tests.reference_model import compute_goal_cosine, compute_mean_street_length, compute_vote, list_neighbours

ETA, EPSILON = 0.1, 0.001


def compute_likelihood(values, walk):
    """Compute the probability of a walk without gaps. A reference route must pass each intersection once."""
    trial, reference = walk.trial, walk.trial.reference_route
    if trial.route:
        return sum_over_sequences(values, walk, trial.route.path, trial.route.path, walk.viewings)
    if not reference:
        return sum_over_sequences(values, walk, (trial.goal,), (), 1)
    stretch = reference.path[reference.path.index(trial.start) : reference.path.index(trial.goal) + 1]
    by_route, direct = (sum_over_sequences(values, walk, y, stretch, walk.viewings) for y in (stretch, stretch[-1:]))
    return values["c"] * by_route + (1 - values["c"]) * direct


def sum_over_sequences(values, walk, route, viewed_path, viewings):
    w, r, p, sigma, k, u = (values[name] for name in ("w", "r", "p", "sigma", "k", "u"))
    trial, (path,), n = walk.trial, walk.runs, len(route) - 1
    city, goal, unit = trial.city, trial.goal, compute_mean_street_length(trial.city)

    def measure_distance(a, b):
        return math.dist(city.points[a], city.points[b]) / unit

    def compute_variance(step):
        total = sum(
            measure_distance(a, b) * (1 + ETA * measure_distance(nodes[-1], a) ** 2)
            for nodes in (viewed_path, path[: step + 1])
            for a, b in pairwise(nodes)
        )
        return max(sigma**2 * total, 1e-30)

    def compute_phi(a, b, step):
        return math.exp(-(measure_distance(a, b) ** 2) / (2 * compute_variance(step)))

    @cache
    def compute_f(z, step, b):
        x = path[step]
        if z not in ("U", "O"):
            return compute_vote(city, route[z : z + 2], x, b) if z < n else 0
        weights = {a: math.exp(k * compute_goal_cosine(trial, x, a)) for a in list_neighbours(city, x)}
        gamma = measure_distance(x, goal) ** 2 / (measure_distance(x, goal) ** 2 + 2 * compute_variance(step))
        mean_vote = sum(compute_f(i, step, b) / n for i in range(n))
        return gamma * weights[b] / sum(weights.values()) + (z == "U") * (1 - gamma) * mean_vote

    def compute_h(z, step):
        x = path[step]
        candidates = {x, goal, *list_neighbours(city, x)}
        arrival = (
            compute_phi(x, goal, step) / sum(compute_phi(y, goal, step) for y in candidates) if z == "U" else z == n
        )
        return (EPSILON + (1 - 2 * EPSILON) * arrival) * (trial.end == "button")

    def compute_pi(z, step):
        weights = {
            b: (viewings * compute_f(z, step, b) + w) * (u if step and b == path[step - 1] else 1)
            for b in list_neighbours(city, path[step])
        }
        return weights[path[step + 1]] / sum(weights.values())

    def list_recognitions(z, step):
        landmark = trial.reproduction[path[step]]
        if landmark is None or not any(trial.memorization):
            return [(z, 1)]
        visits = [i for i, y in enumerate(route) if trial.memorization[y] == landmark] or ["O"]
        return [(z, 1 - r)] + [(z, r)] * (z in visits) + [(i, r / len(visits)) for i in visits if z not in visits]

    def list_transitions(z, step):
        """Each i + 1 from a lost state, and z + 1 from an index. The remaining probability goes to U."""
        e = [compute_f(i, step, path[step + 1]) * compute_phi(path[step + 1], route[i + 1], step + 1) for i in range(n)]
        if z in ("U", "O"):
            advances = [(i + 1, p * e[i] / max(1, sum(e))) for i in range(n)]
        else:
            advances = [(z + 1, p * e[z])] if z < n else []
        return [*advances, ("U", 1 - sum(probability for _, probability in advances))]

    def enumerate_from(previous, step):
        total = 0
        for z, weight in list_recognitions(previous, step):
            if step == len(path) - 1:
                total += weight * (compute_h(z, step) if trial.end == "button" and not walk.timed_out else 1)
            else:
                rest = sum(t * enumerate_from(next_z, step + 1) for next_z, t in list_transitions(z, step) if t)
                total += weight * (1 - compute_h(z, step)) * compute_pi(z, step) * rest
        return total

    if n and path[0] == route[0]:
        return p * enumerate_from(0, 0) + (1 - p) * enumerate_from("U", 0)
    return enumerate_from("U", 0)
