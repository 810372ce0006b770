"""The likelihood of `filter` in JAX, for NUTS. It covers walks without gaps on routes with no repeated intersection.

Every term that does not depend on the parameters is precomputed, and the walks are evaluated together, one step at a
time. They are sorted by length, so that the late steps are computed for the long walks only.
"""

from itertools import pairwise

import numpy as np

from cosmopolis.models.effects import FactorDesign
from cosmopolis.models.family import MODELS
from cosmopolis.models.filter.equations import STOP, STOP_LAPSE, compute_path_variance
from cosmopolis.models.filter.likelihood import PackedWalks


class FilterProblem:
    """Arrays by `[step, ..., walk]`, and the log-likelihood. It has the interface of `NutsProblem`."""

    def __init__(self, participant_walks):
        model, self.design = MODELS["filter"], FactorDesign.without_factors(len(participant_walks))
        self.means, self.sds = self.design.list_priors(model)
        packed = PackedWalks(model, [walk for walks in participant_walks for walk in walks])
        sites, sequences = packed.sites, packed.sequences
        order = np.argsort(-np.diff(sequences.offsets), kind="stable")
        self.lengths, memories = np.diff(sequences.offsets)[order], sequences.memories[order]
        owners = np.repeat(np.arange(len(participant_walks)), [len(walks) for walks in participant_walks])
        self.owners, self.viewings, self.index_count = owners[order], memories[:, 1], sites.votes.shape[2]

        numbers = np.arange(self.lengths.max() + 1)[:, None]
        steps = sequences.offsets[order] + np.minimum(numbers, self.lengths - 1)
        rows, exits = sequences.sites[steps], sequences.exits[steps]
        variances = memories[:, 2] + [
            [compute_path_variance(sites.positions[rows[: step + 1, walk]]) for walk in range(len(order))]
            for step in range(len(steps))
        ]
        exit_indices, here, ahead = np.arange(sites.cosines.shape[1]), rows[:-1], rows[1:]
        is_back, is_taken = (array[:-1, :, None] == exit_indices for array in (sequences.back_exits[steps], exits))
        neighbour_distances, distances = sites.neighbour_distances[here], sites.goal_distances[here]
        data = {
            "moves": (numbers < self.lengths - 1)[:-1],
            "stops": ((numbers == self.lengths - 1) & (exits == STOP))[:-1],
            "has_landmark": sites.has_landmark[here],
            "visits": sites.landmark_visits[here],
            "distance": distances / (2 * variances[:-1]),
            "is_not_goal": distances > 0,
            "neighbours": np.where(neighbour_distances > 0, neighbour_distances, 1e6) / (2 * variances[:-1, :, None]),
            "route": sites.route_distances[ahead][..., 1:] / (2 * variances[1:, :, None]),
            "is_open": neighbour_distances >= 0,
            "is_back": is_back,
            "is_taken": is_taken,
            "cosines": sites.cosines[here],
            "mean_votes": sites.mean_votes[here],
            "vote_totals": sites.vote_totals[here],
            "back_votes": np.einsum("swa,swai->swi", is_back, sites.votes[here]),
            "taken_votes": np.einsum("swa,swai->swi", is_taken, sites.votes[here]),
        }
        self.data = {name: np.moveaxis(array, 1, -1).astype(np.float32) for name, array in data.items()}

    def compute_log_likelihood(self, xp, effects):
        """`effects` is `[participant, parameter]`."""
        import jax

        odds = xp.exp(effects).T
        values = (odds / (1 + np.array([0, 1, 1, 0, 0, 1])[:, None] * odds))[:, self.owners]
        belief = xp.zeros((self.index_count, len(self.owners))).at[0].set(values[2])
        total, bounds = 0, np.unique([0, *np.quantile(self.lengths, [0.5, 0.9, 0.98, 1]).astype(int)])
        for start, stop in pairwise(bounds):
            count = (self.lengths > start).sum()

            def run_step(belief, step, count=count):
                return _run_step(xp, belief, step, values[:, :count], self.viewings[:count])

            data = {name: array[start:stop, ..., :count] for name, array in self.data.items()}
            belief, terms = jax.lax.scan(run_step, belief[:, :count], data)
            total += terms.sum()
        return total


def _run_step(xp, belief, step, values, viewings):
    """Return the next belief in the route indices, `[index, walk]`, and each walk's log probability of this step."""
    w, r, p, sigma, k, u = values
    r, precision = r * step["has_landmark"], 1 / sigma**2
    unlocalized, off_route = (1 - r) * xp.maximum(1 - belief.sum(axis=0), 0), r * (1 - step["visits"].sum(axis=0))
    belief = (1 - r) * belief + r * step["visits"]

    def compute_phi(distances):
        return xp.exp(xp.maximum(-precision * distances, -30))

    at_goal = compute_phi(step["distance"])
    arrival = at_goal / (at_goal + step["is_not_goal"] + compute_phi(step["neighbours"]).sum(axis=0))
    stop_probability = STOP_LAPSE + (1 - 2 * STOP_LAPSE) * (belief[-1] + unlocalized * arrival)

    gamma = precision * step["distance"] / (precision * step["distance"] + 1)
    weights = xp.exp(xp.maximum(k * step["cosines"], -30)) * step["is_open"]
    off_route_votes = weights * (gamma / weights.sum(axis=0))
    factors = step["is_open"] + (u - 1) * step["is_back"]

    def compute_choice(votes):
        terms = (viewings * votes + w) * factors
        return (terms * step["is_taken"]).sum(axis=0) / terms.sum(axis=0)

    unlocalized *= 1 - STOP_LAPSE - (1 - 2 * STOP_LAPSE) * arrival
    lost = unlocalized * compute_choice(off_route_votes + (1 - gamma) * step["mean_votes"])
    lost += off_route * (1 - STOP_LAPSE) * compute_choice(off_route_votes)
    survival = np.append(np.full(len(belief) - 1, 1 - STOP_LAPSE), STOP_LAPSE)[:, None]
    normalisers = viewings * (step["vote_totals"] + (u - 1) * step["back_votes"]) + w * factors.sum(axis=0)
    joint = belief * survival * (viewings * step["taken_votes"] + w) * (factors * step["is_taken"]).sum(axis=0)
    joint /= normalisers
    move_probability = xp.where(step["moves"], joint.sum(axis=0) + lost, 1)

    matches = step["taken_votes"][:-1] * compute_phi(step["route"])
    advanced = p / move_probability * matches * (joint[:-1] + lost / xp.maximum(matches.sum(axis=0), 1))
    log_probability = xp.log(xp.where(step["stops"], stop_probability, move_probability))
    return xp.concatenate([xp.zeros_like(advanced[:1]), advanced * step["moves"]]), log_probability
