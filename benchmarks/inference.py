"""Time inference against numpyro and nutpie, for 30 participants: python -m benchmarks.inference

pip install numpyro nutpie pymc, in a separate environment, since PyMC needs an older Numba. Without nutpie, only
numpyro is compared. All times are CPU time, with one thread. Each sampler runs one chain, to warm up only once,
in its faster parameterisation; compiling is left out, and its time is scaled to an effective sample size of 1,000.
Cosmopolis is timed until it terminates, at that size or beyond. Both start from the same prepared decisions.
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"

import argparse
import time
from importlib.util import find_spec

import numpy as np

from benchmarks.nuts import build_problem, run_numpyro, run_nutpie, simulate_participants
from cosmopolis.models.diagnostics import SUPERCHAIN_COUNT, diagnose_chains
from cosmopolis.models.effects import FactorDesign
from cosmopolis.models.family import MODELS
from cosmopolis.models.fitting import fit_walks
from cosmopolis.models.group_likelihood import SharedLikelihood
from cosmopolis.models.likelihood import gather_choices
from cosmopolis.models.navigators import simulate_paths
from cosmopolis.models.posterior import fit_individuals, fit_posterior
from cosmopolis.models.quadrature import fit_hierarchy_on_grid


def measure_seconds(function, repeats=1) -> float:
    """Return the median CPU time in seconds. `function` receives the index of the run as a seed."""
    times = []
    for seed in range(repeats):
        start_time = time.process_time()
        function(seed)
        times.append(time.process_time() - start_time)
    return float(np.median(times))


def time_nuts_samplers(name, participant_walks, draws, parameterisations) -> float:
    problem, times = build_problem(name, participant_walks), []
    for sampler in (run_numpyro, run_nutpie) if find_spec("nutpie") and name != "filter" else (run_numpyro,):
        for centred in parameterisations:
            # PyMC takes a minute to compile `full`, and its gradient is then the slower by far, so it gets a short run.
            count = 400 if sampler is run_nutpie and name == "full" else draws
            run = sampler(problem, count, centred)
            chains = run.draws.reshape(SUPERCHAIN_COUNT, count // SUPERCHAIN_COUNT, -1).swapaxes(0, 1)
            ess = diagnose_chains(chains)[1].min()
            times.append(run.seconds * (run.warm_up_fraction + (1 - run.warm_up_fraction) * 1000 / ess))
            label = f"{sampler.__name__.removeprefix('run_')}, {'centred' if centred else 'not centred'}"
            print(f"  {label:<22}{times[-1]:9.3f} s  (ESS {ess:.0f} of {count} draws, {run.divergences} divergent)")
    return min(times)


def fit_and_tabulate(name, participant_walks, seed):
    fit = fit_walks([walk for walks in participant_walks for walk in walks], name, seed=seed)
    return fit.parameters, fit.group, fit.comparison


def compare_paper() -> None:
    print("Hierarchical paper (target 50 times):")
    model, participant_walks = MODELS["paper"], simulate_participants("paper", 30)
    nuts_seconds, likelihood = (
        time_nuts_samplers("paper", participant_walks, 4000, (True, False)),
        SharedLikelihood(model, gather_choices(model, participant_walks)),
    )

    def fit(seed):
        return fit_hierarchy_on_grid(likelihood, model.priors["w"]).sample_hierarchy(np.random.default_rng(seed))

    seconds = measure_seconds(fit, 201)
    print(f"  Cosmopolis, with 2,000 joint draws: {seconds * 1e3:.2f} ms, {nuts_seconds / seconds:.0f} times faster")


def compare_sampler(name, trial_count, draws, target) -> None:
    print(f"Hierarchical {name}, 30 × {trial_count} trials (target {target} times; NUTS is not centred):")
    model, participant_walks = MODELS[name], simulate_participants(name, 30, trial_count)
    nuts_seconds = time_nuts_samplers(name, participant_walks, draws, (False,))
    codes = [walks[0].participant for walks in participant_walks]

    def fit(seed):
        return fit_posterior(
            model,
            participant_walks,
            codes,
            FactorDesign.without_factors(30),
            True,
            fit_individuals(model, participant_walks, codes, seed),
            seed,
        )

    fit_individuals(model, participant_walks[:1], codes[:1], 0)  # imports SciPy, and loads compiled code
    seconds = measure_seconds(fit, 3)
    print(f"  Cosmopolis, with each participant's evidence: {seconds:.2f} s, {nuts_seconds / seconds:.1f} times faster")


def time_scaling(name, repeats) -> None:
    model, large_cohort = MODELS[name], simulate_participants(name, 300)
    trials, rng = [walk.trial for walks in large_cohort for walk in walks] * 20, np.random.default_rng(0)
    seconds = measure_seconds(lambda _: simulate_paths(model, trials, 2, model.resolve_values({}), rng), 3)
    print(f"Simulating {name}: {10 * len(trials) / seconds / 1e6:.1f} million moves a second (target 1)")
    fit_and_tabulate(name, large_cohort[:1], 0)
    small_seconds = measure_seconds(lambda seed: fit_and_tabulate(name, large_cohort[:30], seed), repeats)
    large_seconds = measure_seconds(lambda seed: fit_and_tabulate(name, large_cohort, seed), repeats)
    print(
        f"walks to tables: 30 participants {small_seconds:.3f} s, 300 participants {large_seconds:.3f} s, "
        f"{large_seconds / small_seconds:.1f} times (target 12)"
    )


def time_small_fits() -> None:
    single_participant = simulate_participants("paper", 1)
    seconds = measure_seconds(lambda seed: fit_and_tabulate("paper", single_participant, seed), 21)
    print(f"One participant's paper fit, walks to tables: {seconds * 1e3:.1f} ms (target 20)")
    time_scaling("paper", 5)
    time_scaling("full", 1)


def main() -> None:
    parts = {
        "scaling": time_small_fits,
        "paper": compare_paper,
        "full": lambda: compare_sampler("full", 20, 3000, 10),
        "filter": lambda: compare_sampler("filter", 16, 400, 20),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts, help="by default, all")
    for name in parser.parse_args().parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
