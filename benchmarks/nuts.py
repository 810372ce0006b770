"""The hierarchical models `paper` and `full` for NUTS, in numpyro and in nutpie, and simulated data for them.

The samplers get the same optimisations as Cosmopolis: precomputed cues, deduplicated decisions, and `paper`
reduced to a weighted sum of log(w + constant). Routes must not pass an intersection twice.
"""

import time
from dataclasses import dataclass
from importlib.resources import files

import numpy as np

import cosmopolis
from benchmarks.nuts_filter import FilterProblem
from cosmopolis.measures.walk import Walk
from cosmopolis.models.cohort import SimulatedCohort, draw_participant_parameters
from cosmopolis.models.effects import build_design
from cosmopolis.models.family import MODELS
from cosmopolis.models.likelihood import gather_choices
from cosmopolis.models.navigators import simulate_paths

WARM_UP = 400


def simulate_participants(name, count, trials=20, spread=0.7, seed=1):
    """Simulate participants in two groups, each with `trials` of the bundled 10-move routes after two viewings."""
    model, rng = MODELS[name], np.random.default_rng(seed)
    planned = SimulatedCohort(
        cosmopolis.load_study(files("cosmopolis.assets") / "templates/cosmopolis"), count * trials
    ).trials
    participant_walks = []
    for index, scaled in enumerate(draw_participant_parameters(model, model.resolve_values({}), spread, count, rng)):
        participant_trials, factors = planned[index * trials : (index + 1) * trials], {"group": "ab"[index % 2]}
        paths = simulate_paths(model, participant_trials, 2, model.to_values(scaled), rng)
        participant_walks.append(
            [
                Walk(f"S{index}", "simulated", trial, (path,), 2, factors=factors)
                for trial, path in zip(participant_trials, paths, strict=True)
            ]
        )
    return participant_walks


def build_problem(name, participant_walks, by=()):
    return FilterProblem(participant_walks) if name == "filter" else NutsProblem(name, participant_walks, by)


class NutsProblem:
    """Padded arrays with one entry for each participant and cell, and the log-likelihood in any array library."""

    def __init__(self, name, participant_walks, by=()):
        self.name, self.design = name, build_design(by, participant_walks)
        self.means, self.sds = self.design.list_priors(MODELS[name])
        cells = [self.design.cells.index(self.design.get_cell(walk)) for walks in participant_walks for walk in walks]
        units = [
            {key: cue[..., choices.cells[cell]] for key, cue in (choices.cues | {"counts": choices.counts}).items()}
            for choices in gather_choices(MODELS[name], participant_walks, cells)
            for cell in range(len(self.design.cells))
        ]
        units = [_reduce_paper(unit) if name == "paper" else unit for unit in units]
        size = max(len(unit["counts"]) for unit in units)
        self.data = {
            key: np.stack(
                [_pad_last_axis(unit[key], size, "constant" if key == "counts" else "edge") for unit in units], axis=-2
            )
            for key in units[0]
        }

    def compute_log_likelihood(self, xp, effects):
        """`effects` is `[participant, effect]`."""
        within, data = self.design.within, self.data
        if within.size > 1:
            effects = (within @ effects.reshape((len(self.design.participant_levels), within.shape[1], -1))).reshape(
                (len(data["counts"]), -1)
            )
        if self.name == "paper":
            return (data["counts"] * xp.log(data["constants"] + xp.exp(effects))).sum()
        log_w, logit_u, logit_r, log_g, log_s, log_k = (effects[:, index : index + 1] for index in range(6))
        w, g, s = xp.exp(log_w), xp.exp(log_g), xp.exp(log_s)
        r = data["landmark"][0, 0] / (1 + xp.exp(-logit_r))
        beliefs = [xp.exp(-g * differs - s * mismatches) for differs in (0, 1) for mismatches in (0, 1, 2)]
        frequencies, landmark_count, viewings = (
            data["route_frequencies"],
            data["landmark_count"][0, 0],
            data["viewings"][0, 0],
        )
        total = sum(belief * data["route_masses"][0, departure_class] for departure_class, belief in enumerate(beliefs))
        landmark_weight, route_weight = r / (landmark_count + 4 * w), (1 - r) / (viewings + 4 * w)
        floor, scale, k, log_u = (
            w * (landmark_weight + route_weight),
            route_weight * viewings / total,
            xp.exp(log_k),
            -xp.log1p(xp.exp(-logit_u)),
        )
        weights = []
        for a in range(4):
            route_term = sum(belief * frequencies[a, departure_class] for departure_class, belief in enumerate(beliefs))
            memory = (
                landmark_weight * (landmark_count * data["landmark_frequencies"][a, 0]) + scale * route_term + floor
            )
            weights.append(memory * xp.exp(k * data["bias"][a, 0] + log_u * data["bias"][a, 1]) * data["open"][a, 0])
        return (data["counts"] * xp.log(weights[0] / sum(weights))).sum()


def _pad_last_axis(array, size, mode):
    return np.pad(array.astype(float), [(0, 0)] * (array.ndim - 1) + [(0, size - array.shape[-1])], mode)


def _reduce_paper(unit):
    """P(chosen) is (w + a) / (w + b) times a constant, and only a few values of a and b occur."""
    route_term = unit["route_frequencies"] / unit["route_masses"] * unit["viewings"]
    counts = np.where(unit["landmark"], unit["landmark_frequencies"] * unit["landmark_count"], route_term)[:, 0]
    is_open = unit["open"][:, 0]
    both = np.concatenate([counts[0], (counts * is_open).sum(axis=0) / is_open.sum(axis=0)])
    constants, constant_indices = np.unique(both.round(6), return_inverse=True)
    return {
        "constants": constants,
        "counts": np.bincount(constant_indices, np.concatenate([unit["counts"], -unit["counts"]])),
    }


@dataclass
class NutsRun:
    draws: np.ndarray
    """`[draw, participants then coefficients then spreads, effect]`."""
    seconds: float
    """CPU time, excluding compilation."""
    warm_up_fraction: float
    divergences: int


def run_numpyro(problem, draws, centred, seed=0, accept=0.8):
    """One chain, compiled as a whole."""
    import jax
    import numpyro
    from numpyro.distributions import HalfNormal, Normal

    between = problem.design.between
    prior_means = np.outer(np.arange(between.shape[1]) == 0, problem.means)

    def sample_model():
        coefficients = numpyro.sample("coefficients", Normal(prior_means, problem.sds))
        spreads = numpyro.sample("spreads", HalfNormal(np.ones(len(problem.sds))))
        centres = between @ coefficients
        free = numpyro.sample("free", Normal(centres, spreads) if centred else Normal(0 * centres, 1))
        numpyro.factor(
            "decisions", problem.compute_log_likelihood(jax.numpy, free if centred else centres + spreads * free)
        )

    kernel = numpyro.infer.NUTS(sample_model, target_accept_prob=accept, init_strategy=numpyro.infer.init_to_median)
    start = jax.jit(lambda key: kernel.init(key, WARM_UP, None, (), {}))(jax.random.key(seed))

    def run_step(state, _):
        state = kernel.sample(state, (), {})
        return state, (state.z, state.num_steps, state.diverging)

    chain = jax.jit(lambda state: jax.lax.scan(run_step, state, length=WARM_UP + draws)[1]).lower(start).compile()
    start_time = time.process_time()
    samples, steps, diverging = jax.device_get(chain(start))
    seconds = time.process_time() - start_time
    samples = {name: values[WARM_UP:] for name, values in (samples | {"spreads": np.exp(samples["spreads"])}).items()}
    return NutsRun(
        _stack_draws(problem, samples, centred), seconds, steps[:WARM_UP].sum() / steps.sum(), diverging[WARM_UP:].sum()
    )


def run_nutpie(problem, draws, centred, seed=0):
    """One chain, compiled through PyMC and Numba."""
    import nutpie
    import pymc

    with pymc.Model() as model:
        coefficients = pymc.Normal("coefficients", problem.means[None], problem.sds[None])
        spreads = pymc.HalfNormal("spreads", np.ones(len(problem.sds)))
        shape = (len(problem.design.participant_levels), len(problem.sds))
        free = pymc.Normal("free", *((coefficients, spreads) if centred else (0, 1)), shape=shape)
        pymc.Potential(
            "decisions",
            problem.compute_log_likelihood(pymc.pytensorf.pt, free if centred else coefficients + spreads * free),
        )
    compiled = nutpie.compile_pymc_model(model)
    settings = {"chains": 1, "seed": seed, "progress_bar": False}
    nutpie.sample(compiled, draws=10, tune=10, **settings)
    start_time = time.process_time()
    trace = nutpie.sample(compiled, draws=draws, tune=WARM_UP, **settings)
    seconds = time.process_time() - start_time
    samples = {name: trace.posterior[name].values[0] for name in ("coefficients", "spreads", "free")}
    warm_up, kept = (int(stats["n_steps"].sum()) for stats in (trace.warmup_sample_stats, trace.sample_stats))
    return NutsRun(
        _stack_draws(problem, samples, centred),
        seconds,
        warm_up / (warm_up + kept),
        int(trace.sample_stats["diverging"].sum()),
    )


def _stack_draws(problem, samples, centred):
    coefficients, spreads, free = samples["coefficients"], samples["spreads"][:, None], samples["free"]
    participant_effects = free if centred else problem.design.between @ coefficients + spreads * free
    return np.concatenate([participant_effects, coefficients, spreads], axis=1).astype(float)
