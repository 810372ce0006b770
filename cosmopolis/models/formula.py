"""The action probabilities P(a), shared by the likelihood, the simulation and the autopilot.

Cues are indexed [action, navigator, feature, decision] and parameter values [navigator, candidate, 1], so that many
candidate values are evaluated on many decisions at once. Results are indexed [action, navigator, candidate, decision].
The actions are an intersection's exits, in any order.
"""

from collections.abc import Mapping

import numpy as np

from cosmopolis.errors import UserError
from cosmopolis.models.cues import BIAS_PARAMETERS, Cues
from cosmopolis.models.family import Model
from cosmopolis.models.parameters import Array

Values = Mapping[str, Array]


def apply_laplace_law(
    frequencies: Array, total_count: Array, w: Array, factor: Array, mass: Array | float = 1.0
) -> Array:
    """Compute `factor` · T(a | l), where T(a | l) = (n(l, a) + w) / (n(l) + 4w).

    `total_count` is n(l), and `frequencies` is n(l, a) / n(l). The law is linear, so `frequencies` may be a weighted
    sum over intersections with the same n(l); `mass` is then the sum of the weights.
    """
    scale = factor / (total_count + 4 * w)
    table = frequencies * (scale * total_count)
    table += scale * (w * mass)
    return table


def compute_belief_weights(model: Model, values: Values) -> Array:
    """Compute b ∝ exp(−g · [the shapes differ] − s · mismatches) for each departure class."""
    mismatches = np.arange(model.order + 1, dtype=values["w"].dtype)
    penalty = values["s"] * mismatches if "s" in values else np.zeros_like(values["w"])
    if "g" in values:
        penalty = np.concatenate([penalty, penalty + values["g"]], axis=-1)
    return _exp_with_floor(-penalty)


def compute_memory_term(model: Model, cues: Cues, values: Values) -> Array:
    """Compute R(a) = r · T(a | here) + (1 − r) · Σ_i b_i · T(a | l_i)."""
    w, r = values["w"], cues["landmark"] * values.get("r", 1)
    belief = compute_belief_weights(model, values)
    class_count = belief.shape[-1]
    # One group for the intersections that the route leaves once, one for those that it leaves twice, and so on.
    starts = range(0, cues["route_masses"].shape[2], class_count)
    groups = [cues["route_frequencies"][:, :, start : start + class_count] for start in starts]
    masses = [cues["route_masses"][:, :, start : start + class_count] for start in starts]
    if class_count > 1:
        groups, masses = [belief @ part for part in groups], [belief @ part for part in masses]
    route_weight = (1 - r) / sum(masses[1:], masses[0])
    memory_term = apply_laplace_law(cues["landmark_frequencies"], cues["landmark_count"], w, r)
    for departure_count, (frequencies, mass) in enumerate(zip(groups, masses, strict=True), 1):
        memory_term += apply_laplace_law(frequencies, departure_count * cues["viewings"], w, route_weight, mass)
    return memory_term


def compute_bias_term(cues: Cues, values: Values) -> Array:
    """Compute exp(k · cos θ_a − d · detour_a) · (u if a reverses the last move, else 1)."""
    coefficients = [
        np.log(values[name] + 1e-30) if name == "u" else values[name] for name in BIAS_PARAMETERS if name in values
    ]
    if len(coefficients) == 1:
        return _exp_with_floor(coefficients[0] * cues["bias"])
    return _exp_with_floor(np.concatenate(coefficients, axis=-1) @ cues["bias"])


def compute_action_weights(model: Model, cues: Cues, values: Values) -> Array:
    """Compute the unnormalised P(a): memory term · bias term · [street a is open]."""
    weights = cues["open"]
    if model.memory != "none":
        weights = _multiply_in_place(compute_memory_term(model, cues, values), weights)
    if "bias" in cues:
        weights = _multiply_in_place(compute_bias_term(cues, values), weights)
    if model.rule:
        weights = model.rule(weights / weights.sum(axis=0), cues, values) * cues["open"]
        if not (weights.min() >= 0 and np.isfinite(total := weights.sum(axis=0)).all() and total.min() > 0):
            raise UserError(
                f"The rule of model '{model.name}' must return finite weights, none negative, and a "
                f"positive one for at least one open street, got weights from {weights.min():g} to "
                f"{weights.max():g}."
            )
    return weights


def _multiply_in_place(array: Array, factor: Array) -> Array:
    array *= factor
    return array


def _exp_with_floor(exponent: Array) -> Array:
    """Exponentiate non-positive values in place. The floor prevents 0/0 and slow subnormal numbers."""
    floor = -43.0 if exponent.dtype == np.float32 else -350.0
    return np.exp(exponent.clip(floor, 0, out=exponent), out=exponent)
