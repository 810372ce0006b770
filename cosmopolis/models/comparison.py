"""Compare models on the same decisions, by marginal likelihood and by leave-one-trial-out cross-validation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from cosmopolis.models.hierarchical_evidence import GroupEvidence
from cosmopolis.models.individual import IndividualFit
from cosmopolis.models.parameters import Array
from cosmopolis.models.random_effects import summarize_model_frequencies

Columns = dict[str, Any]
"""A block of table rows. Each column is a scalar for all rows, or has one value for each row."""
_GROUP_COLUMNS = (
    "wins", "hierarchical_evidence", "hierarchical_difference", "hierarchical_difference_se", "frequency",
    "exceedance_probability", "protected_exceedance_probability",
)  # fmt: skip


@dataclass(frozen=True)
class ModelScores:
    """What the comparison needs of one model."""

    individuals: list[IndividualFit]
    """Each participant's fit without pooling or factors."""
    group: GroupEvidence

    @property
    def hierarchical_evidence(self) -> float:
        """NaN unless every participant's fit is comparable."""
        return self.group.log_evidence if all(fit.comparable for fit in self.individuals) else np.nan


def rank_models(scores: Mapping[str, ModelScores]) -> list[str]:
    """Return the names by descending hierarchical evidence. Models whose evidence has not converged are last."""
    return sorted(scores, key=lambda name: -np.nan_to_num(scores[name].hierarchical_evidence, nan=-np.inf))


def compare_by_participant(scores: Mapping[str, ModelScores]) -> list[Columns]:
    """Return a block of rows for each participant, with one row for each model. Standard errors are across trials."""
    blocks = []
    for model_fits in zip(*(entry.individuals for entry in scores.values()), strict=True):
        columns = _compute_comparison_columns(
            _mask_unconverged(model_fits, [[fit.log_evidence] for fit in model_fits]),
            _mask_unconverged(model_fits, [fit.held_out for fit in model_fits]),
        )
        columns["best"] &= bool(len(model_fits[0].held_out))
        blocks.append(
            {
                "model": list(scores),
                **columns,
                "evidence_error": [fit.evidence_error for fit in model_fits],
                **dict.fromkeys(_GROUP_COLUMNS, np.nan),
            }
        )
    return blocks


def compare_for_group(scores: Mapping[str, ModelScores], participant_blocks: Sequence[Columns]) -> Columns:
    """Return the group's rows. Standard errors are across participants, because their trials are dependent."""
    is_scored = [block["best"].any() or not block["converged"].all() for block in participant_blocks]
    scored = list(compress(participant_blocks, is_scored))
    if len(scored) < 2:
        columns = dict((scored or participant_blocks)[0])
    else:
        columns = _compute_comparison_columns(
            *(np.column_stack([block[name] for block in scored]) for name in ("log_evidence", "held_out"))
        )
    errors = np.sqrt(np.square([block["evidence_error"] for block in participant_blocks]).sum(axis=0))
    totals = np.array([entry.hierarchical_evidence for entry in scores.values()])
    best = list(scores).index(rank_models(scores)[0])
    held_out = np.array([entry.group.held_out for entry in scores.values()])[:, is_scored]
    held_out[np.isnan(totals)] = np.nan
    odds = np.exp(totals - totals[best])
    evidence = np.reshape([block["log_evidence"] for block in scored], (-1, len(scores)))
    return {
        "model": list(scores),
        **columns,
        "hierarchical_evidence": totals,
        "hierarchical_difference": totals - totals[best],
        "hierarchical_difference_se": _compute_sum_standard_error(held_out - held_out[best]),
        "probability": odds / max(np.nansum(odds), 1),
        "best": (np.arange(len(scores)) == best) & columns["best"].any(),
        **summarize_model_frequencies(evidence),
        "evidence_error": errors,
        "wins": np.sum([block["best"] for block in participant_blocks], axis=0),
    }


def _mask_unconverged(fits: Sequence[IndividualFit], values: Sequence) -> Array:
    """Return `values`, `[model, part]`, with NaN for each fit that is not comparable."""
    return np.where(np.array([fit.comparable for fit in fits])[:, None], values, np.nan)


def _compute_comparison_columns(evidence: Array, held_out: Array) -> Columns:
    """Compute the comparison columns from log probabilities `[model, part]`, which are NaN for unconverged fits."""
    totals = evidence.sum(axis=1)
    converged = ~np.isnan(totals)
    best = np.nan_to_num(totals, nan=-np.inf).argmax()
    odds = np.exp(totals - totals[best])
    evidence_differences = evidence - evidence[best]
    held_out_differences = held_out - held_out[np.nan_to_num(held_out.sum(axis=1), nan=-np.inf).argmax()]
    return {
        "log_evidence": totals,
        "evidence_se": _compute_sum_standard_error(evidence),
        "evidence_difference": evidence_differences.sum(axis=1),
        "evidence_difference_se": _compute_sum_standard_error(evidence_differences),
        "probability": odds / max(np.nansum(odds), 1),
        "held_out": held_out.sum(axis=1),
        "held_out_se": _compute_sum_standard_error(held_out),
        "held_out_difference": held_out_differences.sum(axis=1),
        "held_out_difference_se": _compute_sum_standard_error(held_out_differences),
        "best": (np.arange(len(totals)) == best) & converged,
        "converged": converged,
    }


def _compute_sum_standard_error(parts: Array) -> Array:
    count = parts.shape[1]
    return np.sqrt(count * parts.var(axis=1, ddof=1)) if count > 1 else np.full(len(parts), np.nan)
