"""Sample the hierarchical posterior of several effects with vectorised Markov chains.

Approximations are used only for proposals. Each proposal is accepted or rejected under the exact posterior.
"""

import numpy as np
from numpy.typing import NDArray

from cosmopolis.models.diagnostics import MAX_R_HAT, MIN_ESS, SUPERCHAIN_COUNT, TARGET_ESS, diagnose_chains
from cosmopolis.models.grids import Hierarchy
from cosmopolis.models.group_likelihood import Likelihood
from cosmopolis.models.parameters import Array
from cosmopolis.models.residuals import QuadraticApproximation, ResidualTransform

CHAIN_COUNT = 16
WARM_UP_WINDOWS = (6, 10, 20, *[30] * 12)
"""The iterations in each adaptation window. Warm-up ends early, after at least four, once the drift is small."""
_MAX_DRIFT = 0.6
MAX_ITERATIONS = 10_000
_MAX_STORED_DRAWS = 500
"""Draws are thinned to fewer than this number in each chain."""
_DEGREES_OF_FREEDOM = 10
"""The degrees of freedom of the Student's t proposal for the group parameters."""
_WIDE_PROBABILITY = 0.15


class _ChainSet:
    """The state of all chains.

    Effects are `[effect, participant, chain]`, coefficients `[column, effect, chain]` and spreads `[effect, chain]`.
    """

    def __init__(
        self, likelihood: Likelihood, between: Array, priors: tuple[Array, Array], starts: Array, seed: int
    ) -> None:
        self.likelihood, self.between, self.rng = likelihood, between, np.random.default_rng(seed)
        self.prior_means = np.zeros((between.shape[1], len(priors[0]), 1))
        self.prior_means[0, :, 0], self.prior_sds = priors[0], priors[1][:, None]
        self.gram_eigenvalues, self.gram_eigenvectors = np.linalg.eigh(between.T @ between)

        # Each superchain starts from a different unpooled draw, shrunk towards the mean by a different factor.
        unpooled = starts[:SUPERCHAIN_COUNT].T
        mean = unpooled.mean(axis=1, keepdims=True)
        shrinkage = self.rng.permuted(np.tile(np.linspace(0.25, 1, SUPERCHAIN_COUNT), (len(mean), 1)), axis=1)[:, None]
        self.effects = np.repeat(mean + shrinkage * (unpooled - mean), CHAIN_COUNT // SUPERCHAIN_COUNT, axis=2)
        self.spreads = self.effects.std(axis=1) + 0.01
        self.scores = likelihood.compute_log_likelihood(self.effects.transpose(1, 2, 0))
        self._update_group_centered()

        self.approximation = QuadraticApproximation(starts.T, likelihood.compute_log_likelihood(starts.swapaxes(0, 1)))
        self.participant_steps, self.group_step = np.full((len(between), 1), 0.8), 0.3
        self.group_mean = _pack_group(self.coefficients, self.spreads).mean(axis=1, keepdims=True)
        self.group_root = np.eye(len(self.group_mean)) / np.sqrt(len(between))
        self.selection_weights = np.ones((len(self.spreads), 1))

    def run_iteration(self) -> tuple[Array, float]:
        """Run one iteration. Return the acceptance rates, across chains, of each participant and of the group."""
        transform = self._build_transform(self.coefficients, self.spreads)
        residuals = transform.compute_residuals(self.effects)
        log_densities = transform.compute_log_density(self.effects)
        participants_accepted = self._update_participants(transform, residuals, log_densities)
        group_accepted = (
            self._update_group_noncentered(residuals, log_densities) / 2
            + self._update_group_noncentered(residuals, log_densities) / 2
        )
        self._update_group_centered()
        return participants_accepted.mean(axis=1, keepdims=True), group_accepted.mean()

    def _build_transform(self, coefficients: Array, spreads: Array) -> ResidualTransform:
        return self.approximation.build_transform(self.between @ coefficients.swapaxes(0, 1), spreads)

    def _evaluate_residuals(self, transform: ResidualTransform, residuals: Array) -> tuple[Array, Array, Array]:
        """Return the effects, log-likelihoods and log densities for proposed `residuals`."""
        effects = transform.compute_effects(residuals)
        return (
            effects,
            self.likelihood.compute_log_likelihood(effects.transpose(1, 2, 0)),
            transform.compute_log_density(effects),
        )

    def _accept_proposals(self, log_ratio: Array) -> NDArray[np.bool_]:
        return log_ratio > -self.rng.standard_exponential(log_ratio.shape)

    def _update_participants(
        self, transform: ResidualTransform, residuals: Array, log_densities: Array
    ) -> NDArray[np.bool_]:
        """Update each participant's residuals by Metropolis-Hastings, and return which proposals were accepted.

        The proposal mixes a standard normal with a component as wide as the group distribution. A likelihood often has
        a plateau in one parameter, which a chain would be slow to leave without the wide component.
        """
        steps, wide_sd = self.participant_steps, 1.5 * transform.sd_ratios

        def compute_component_densities(values: Array) -> tuple[Array, Array]:
            narrow_density = (1 - _WIDE_PROBABILITY) * np.exp(-(values**2) / 2)
            return narrow_density, _WIDE_PROBABILITY / wide_sd * np.exp(-((values / wide_sd) ** 2) / 2) + 1e-300

        narrow_density, wide_density = compute_component_densities(residuals)
        # A step of size 1 is independent of the current value. A shorter step must choose its component by the current
        # value's responsibilities.
        is_wide = self.rng.random(narrow_density.shape) < np.where(
            steps < 1, wide_density / (narrow_density + wide_density), _WIDE_PROBABILITY
        )
        noise = np.where(is_wide, wide_sd, 1) * self.rng.standard_normal(narrow_density.shape)
        proposed = np.sqrt(1 - steps**2) * residuals + steps * noise
        proposed_density = np.add(*compute_component_densities(proposed))
        correction = np.log((narrow_density + wide_density) / proposed_density).sum(axis=0)
        effects, scores, new_log_densities = self._evaluate_residuals(transform, proposed)
        accepted = self._accept_proposals(scores + new_log_densities - self.scores - log_densities + correction)
        _copy_accepted(
            accepted,
            (residuals, proposed),
            (log_densities, new_log_densities),
            (self.effects, effects),
            (self.scores, scores),
        )
        return accepted

    def _update_group_noncentered(self, residuals: Array, log_densities: Array) -> NDArray[np.bool_]:
        """Update the group coefficients and spreads by Metropolis-Hastings, with `residuals` fixed."""
        packed, correction = self._propose_group()
        coefficients, spreads = packed[:-1], packed[-1] ** 2
        effects, scores, new_log_densities = self._evaluate_residuals(
            self._build_transform(coefficients, spreads), residuals
        )
        log_ratio = (scores + new_log_densities - self.scores - log_densities).sum(axis=0) + correction
        current_log_prior = self._compute_group_log_prior(self.coefficients, self.spreads)
        log_ratio += self._compute_group_log_prior(coefficients, spreads) - current_log_prior
        accepted = self._accept_proposals(log_ratio) & (packed[-1] > 0).all(axis=0)
        _copy_accepted(accepted, (self.coefficients, coefficients), (self.spreads, spreads))
        _copy_accepted(accepted, (log_densities, new_log_densities), (self.effects, effects), (self.scores, scores))
        return accepted

    def _propose_group(self) -> tuple[Array, Array]:
        """Propose group parameters by a step that preserves a fitted Student's t. Also return the Hastings correction.

        Each step changes a few effects, preferring those that the Gibbs steps mix slowly.
        """
        priorities = self.rng.standard_exponential(self.spreads.shape) / self.selection_weights
        selected = priorities.argsort(axis=0).argsort(axis=0) < max(3, len(priorities) // 3)
        steps = self.group_step * np.tile(selected, (len(self.coefficients) + 1, 1))
        current = np.linalg.solve(self.group_root, _pack_group(self.coefficients, self.spreads) - self.group_mean)
        shape, current_norm = (_DEGREES_OF_FREEDOM + len(current)) / 2, _DEGREES_OF_FREEDOM + (current**2).sum(axis=0)
        scale = np.sqrt(current_norm / 2 / self.rng.standard_gamma(shape, CHAIN_COUNT))
        proposed = np.sqrt(1 - steps**2) * current + steps * scale * self.rng.standard_normal(current.shape)
        packed = (self.group_mean + self.group_root @ proposed).reshape(-1, *self.spreads.shape)
        return packed, shape * np.log((_DEGREES_OF_FREEDOM + (proposed**2).sum(axis=0)) / current_norm)

    def _compute_group_log_prior(self, coefficients: Array, spreads: Array) -> Array:
        """Compute the log prior of the coefficients and of the square roots of the spreads."""
        deviations = (coefficients - self.prior_means) / self.prior_sds
        return ((np.log(spreads) - spreads**2).sum(axis=0) - (deviations**2).sum(axis=(0, 1))) / 2

    def _update_group_centered(self) -> None:
        """Update the group parameters by Gibbs steps, given the effects. This needs no likelihood evaluation."""
        precision = self.gram_eigenvalues[:, None, None] / self.spreads**2 + 1 / self.prior_sds**2
        weighted_sum = self.between.T @ self.effects / self.spreads[:, None] ** 2
        weighted_sum += (self.prior_means / self.prior_sds**2).swapaxes(0, 1)
        precision = precision.swapaxes(0, 1)
        noise = self.rng.standard_normal(precision.shape) * np.sqrt(precision)
        coefficients = self.gram_eigenvectors @ ((self.gram_eigenvectors.T @ weighted_sum + noise) / precision)
        sum_of_squares = ((self.effects - self.between @ coefficients) ** 2).sum(axis=1)
        variances = sum_of_squares / self.rng.chisquare(len(self.between) - 1, sum_of_squares.shape)
        self.spreads = np.where(
            self._accept_proposals((self.spreads**2 - variances) / 2), np.sqrt(variances), self.spreads
        )
        self.coefficients = coefficients.swapaxes(0, 1)

    def adapt_proposals(self, iterations: int) -> float:
        """Run `iterations` and adapt the proposals. Return the largest drift of a group parameter, in its sd."""
        history, previous_mean = [], self.group_mean
        for _ in range(iterations):
            participant_rates, group_rate = self.run_iteration()
            self.participant_steps = (self.participant_steps * np.exp((participant_rates - 0.3) / 2)).clip(max=1)
            self.group_step = min(self.group_step * np.exp((group_rate - 0.3) / 3), 1)
            history.append(
                (self.effects.astype(np.float32), self.scores.copy(), self.coefficients.copy(), self.spreads.copy())
            )
        effects, scores, *group = (
            np.concatenate(part[iterations // 5 :], axis=-1) for part in zip(*history, strict=True)
        )
        self.approximation = QuadraticApproximation(effects, scores)
        self.fit_group_proposal(*group)
        return float(np.max(abs(self.group_mean - previous_mean)[:, 0] / np.linalg.norm(self.group_root, axis=1)))

    def fit_group_proposal(self, coefficients: Array, spreads: Array) -> None:
        """Fit the group proposal to draws along the last axis. With few draws, correlations are shrunk towards zero."""
        packed = _pack_group(coefficients, spreads).astype(float)
        data_weight = packed.shape[1] / (packed.shape[1] + 40 * len(packed))
        eigenvalues, eigenvectors = np.linalg.eigh(
            data_weight * np.corrcoef(packed) + (1 - data_weight) * np.eye(len(packed))
        )
        self.group_mean = packed.mean(axis=1, keepdims=True)
        # The symmetric square root keeps each whitened coordinate close to one parameter.
        self.group_root = packed.std(axis=1, keepdims=True) * (eigenvectors * np.sqrt(eigenvalues)) @ eigenvectors.T
        # A Gibbs step changes a spread by a fixed fraction, so it mixes slowly if the posterior extends to zero.
        self.selection_weights = (spreads.var(axis=1) / (spreads**2).mean(axis=1))[:, None]

    def get_state(self) -> Array:
        """Return `[chain, row, effect]`. The rows are the participants, then the coefficients, then the spreads."""
        parts = [self.effects.swapaxes(0, 1), self.coefficients, self.spreads[None]]
        return np.vstack(parts, dtype=np.float32).transpose(2, 0, 1)


def _pack_group(coefficients: Array, spreads: Array) -> Array:
    """Stack the group parameters. The square root makes the posterior of a spread near zero approximately normal."""
    return np.vstack([*coefficients, np.sqrt(spreads)])


def _copy_accepted(accepted: NDArray[np.bool_], *pairs: tuple[Array, Array]) -> None:
    """Copy each proposal to its state array where `accepted` is true."""
    for state, proposal in pairs:
        np.copyto(state, proposal, where=accepted)


def sample_hierarchy(
    likelihood: Likelihood,
    between: Array,
    priors: tuple[Array, Array],
    starts: Array,
    seed: int,
    use_minimum_ess: bool,
) -> Hierarchy:
    """Run the chains until they reach the target ESS and R-hat, or `MAX_ITERATIONS`.

    `starts` are unpooled draws `[draw, participant, effect]`. With `use_minimum_ess` the target is `MIN_ESS`.
    """
    chains, participant_count = _ChainSet(likelihood, between, priors, starts.astype(float), seed), len(between)
    for window, iterations in enumerate(WARM_UP_WINDOWS, 1):
        if chains.adapt_proposals(iterations * max(1, len(priors[0]) // 6)) < _MAX_DRIFT and window >= 4:
            break
    states: list[Array] = []
    target_ess = MIN_ESS if use_minimum_ess else TARGET_ESS
    iteration, next_check, thinning = 0, min(120, MAX_ITERATIONS), 1
    while True:
        while iteration < next_check:
            chains.run_iteration()
            iteration += 1
            if iteration % thinning == 0:
                states.append(chains.get_state())
            if len(states) == _MAX_STORED_DRAWS:
                states, thinning = states[1::2], thinning * 2
        draws = np.array(states)
        flat = draws.reshape(-1, *draws.shape[2:])
        shortfall = _estimate_shortfall(draws[:, :, participant_count:], target_ess)
        if shortfall <= 1:  # the group parameters converge last, and are much cheaper to diagnose
            shortfall = _estimate_shortfall(draws[:, :, :participant_count], target_ess)
        if shortfall <= 1 or iteration >= MAX_ITERATIONS:
            converged = shortfall <= 1 or _estimate_shortfall(draws, MIN_ESS) <= 1
            return Hierarchy(
                flat[:, :participant_count], flat[:, participant_count:-1], flat[:, -1], CHAIN_COUNT, converged
            )
        chains.fit_group_proposal(flat[:, participant_count:-1].transpose(1, 2, 0), flat[:, -1].T)
        next_check = min(int(iteration * np.clip(np.sqrt(shortfall), 1.12, 1.7)), MAX_ITERATIONS)


def _estimate_shortfall(draws: Array, target_ess: float) -> float:
    """Estimate the factor by which the number of draws must grow to reach `target_ess` and `MAX_R_HAT`."""
    r_hat, ess = diagnose_chains(draws.reshape(*draws.shape[:2], -1))
    return float(np.maximum(target_ess / np.maximum(ess.min(), 1), (r_hat.max() - 1) / (MAX_R_HAT - 1)))
