"""Compare hierarchical posteriors with numpyro's NUTS on the same data: python -m benchmarks.agreement

Means and interval ends should agree within 0.15 posterior standard deviations plus three Monte Carlo standard errors.
"""

import argparse
import sys

import numpy as np
import pandas as pd

from benchmarks.nuts import build_problem, run_numpyro, simulate_participants
from cosmopolis.models.fitting import fit_walks

INTERVAL_PROBABILITIES = (0.025, 0.975)


def compute_estimates(chains, exact=False):
    """Compute the mean and interval ends of `[chain, draw, variable]`, and the Monte Carlo standard error of each."""
    from numpyro.diagnostics import effective_sample_size

    draws = chains.reshape(-1, chains.shape[2])
    ends = np.quantile(draws, INTERVAL_PROBABILITIES, axis=0)
    errors = [draws.std(axis=0) / np.sqrt(effective_sample_size(chains))]
    for probability, end in zip(INTERVAL_PROBABILITIES, ends, strict=True):
        standard_errors = np.sqrt(
            probability * (1 - probability) / effective_sample_size((chains <= end).astype(float))
        )
        bounds = (probability + np.outer(standard_errors, (-1, 1))).clip(0, 1)
        errors.append(
            [
                np.ptp(np.quantile(variable_draws, probabilities)) / 2
                for variable_draws, probabilities in zip(draws.T, bounds, strict=True)
            ]
        )
    return np.vstack([draws.mean(axis=0), ends]), np.array(errors) * (not exact)


def compare_with_nuts(name, participant_walks, by, draws):
    """Return the gap and its tolerance, in posterior sds, for each participant effect, coefficient and spread."""
    hierarchy = (
        fit_walks([walk for walks in participant_walks for walk in walks], name, by=by).posteriors[name].hierarchy
    )
    actual = np.concatenate(
        [hierarchy.participant_effects, hierarchy.coefficients, hierarchy.spreads[:, None]], axis=1
    ).astype(float)
    reference = run_numpyro(build_problem(name, participant_walks, by), draws, centred=False, accept=0.9).draws.reshape(
        1, draws, -1
    )
    actual = actual.reshape(-1, hierarchy.chain_count or 1, reference.shape[2]).swapaxes(0, 1)
    (a, a_error), (b, b_error), sd = (
        compute_estimates(actual, exact=not hierarchy.chain_count),
        compute_estimates(reference),
        reference[0].std(axis=0),
    )
    gaps = {"gap": abs(a - b) / sd, "tolerance": 0.15 + 3 * np.hypot(a_error, b_error) / sd}
    return pd.DataFrame({key: values.ravel() for key, values in gaps.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="5 participants × 40 decisions, and no factors")
    parser.add_argument("models", nargs="*", default=["paper", "full", "filter"], help="the hierarchies to compare")
    arguments, all_agree = parser.parse_args(), True
    small, cases = arguments.small, [(name, ()) for name in arguments.models]
    for name, by in cases + [("paper", ("condition", "group"))] * ("paper" in arguments.models and not small):
        count, trials, draws = (5, 4, 2000) if small else (16, 8, 2000) if name == "filter" else (30, 20, 5000)
        gaps = compare_with_nuts(name, simulate_participants(name, count, trials), by, draws)
        relative_gaps = gaps["gap"] / gaps["tolerance"]
        all_agree &= relative_gaps.max() < 1
        print(
            f"{name}{' by ' + ' and '.join(by) if by else ''}: "
            f"{(relative_gaps < 1).sum()} of {len(gaps)} means and interval ends agree. "
            f"Median gap {gaps['gap'].median():.3f} sd; "
            f"the largest is {relative_gaps.max():.0%} of its tolerance."
        )
    sys.exit(not all_agree)


if __name__ == "__main__":
    main()
