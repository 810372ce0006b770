"""The result of a fit: its tables, posterior draws and fitted navigators."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from cosmopolis.errors import UserError, suggest
from cosmopolis.io.dictionary import get_columns
from cosmopolis.measures.walk import Walk
from cosmopolis.models.checks import (
    MEASURES,
    check_predictions,
    describe_stopping,
    find_move_limit,
    relocate_trial_start,
)
from cosmopolis.models.comparison import ModelScores, compare_by_participant, compare_for_group, rank_models
from cosmopolis.models.family import Model
from cosmopolis.models.likelihood import count_decisions
from cosmopolis.models.navigators import Navigator, Path, make_navigator, simulate_paths
from cosmopolis.models.posterior import Posterior
from cosmopolis.models.prediction import predict_decisions
from cosmopolis.models.summaries import CONTRASTS, Columns, list_group_rows, list_parameter_rows, stack_rows

_TYPES = {"text": "str", "integer": "int64", "number": "float64", "boolean": "bool"}


def build_table(table: str, columns: Mapping) -> pd.DataFrame:
    """Build a DataFrame with the columns of `table` in data dictionary order, also if it has no rows."""
    definitions = get_columns(table)
    if not columns:
        columns = {name: pd.Series(dtype=_TYPES[column.type]) for name, column in definitions.items()}
    return pd.DataFrame({name: columns[name] for name in definitions})


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """Models fitted to a set of participants, as returned by `cosmopolis.fit`.

    Each table is computed on first access. The data dictionary describes their columns.

    Attributes
    ----------
    parameters : pandas.DataFrame
        Posterior summaries for each participant, model and parameter.
    group : pandas.DataFrame
        Posterior summaries of the group's centres, spreads and differences. Empty without pooling.
    comparison : pandas.DataFrame
        Marginal likelihood and held-out log probability of each model, for the group and each participant.
    checks : pandas.DataFrame
        Posterior predictive checks by model, condition and measure.
    best : str
        The name of the model with the highest hierarchical evidence.
    converged : bool
        Whether every posterior and every evidence has converged.
    models : dict of str to Model
        The compared models, with the priors that were used.
    pooling : str
        "partial" or "none".
    warnings : list of str
        The text of each `DataWarning` about dropped trials or convergence.
    """

    models: dict[str, Model]
    pooling: str
    walks: list[Walk]
    """The included walks that every model can score."""
    sources: dict[str, str]
    """The data source of each participant, by participant code."""
    dropped: dict[str, int]
    """For each participant, the number of included trials that were dropped for all models."""
    scores: dict[str, ModelScores]
    """For each model, its individual and hierarchical evidence."""
    seed: int
    posteriors: dict[str, Posterior] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<Fit of {', '.join(self.models)} to {len(self.sources)} participants, pooling {self.pooling}>"

    @property
    def fitted(self) -> list[str]:
        """The names of the models whose parameters were estimated."""
        return list(self.posteriors)

    @property
    def converged(self) -> bool:
        """Whether every posterior and every evidence has converged."""
        return all(posterior.converged.all() for posterior in self.posteriors.values()) and all(
            individual.comparable for scores in self.scores.values() for individual in scores.individuals
        )

    @cached_property
    def best(self) -> str:
        """The name of the model with the highest hierarchical evidence, among those whose evidence has converged."""
        return rank_models(self.scores)[0]

    @cached_property
    def _participant_columns(self) -> Columns:
        """The code, source and trial and decision counts of each participant."""
        decision_counts: dict[str, list[int]] = {code: [] for code in self.sources}
        for walk in self.walks:
            decision_counts[walk.participant].append(count_decisions(walk))
        return {
            "participant": list(self.sources),
            "source": list(self.sources.values()),
            "trials": [np.count_nonzero(counts) for counts in decision_counts.values()],
            "dropped_trials": list(self.dropped.values()),
            "decisions": [sum(counts) for counts in decision_counts.values()],
        }

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """Posterior summaries for each participant, model and parameter."""
        shared = self._participant_columns | {"pooling": self.pooling}
        blocks = [shared | rows for posterior in self.posteriors.values() for rows in list_parameter_rows(posterior)]
        return self._add_contrast_notes(build_table("parameters", stack_rows(blocks, len(self.sources))))

    @cached_property
    def group(self) -> pd.DataFrame:
        """Posterior summaries of the group's centres, spreads and differences. Empty without pooling."""
        rows = [
            row | {"source": self._group_source}
            for posterior in self.posteriors.values()
            for row in list_group_rows(posterior)
        ]
        return self._add_contrast_notes(build_table("group", stack_rows(rows, 1)))

    def _add_contrast_notes(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add a warning to each contrast from a model that loses the comparison or fails a predictive check."""
        is_contrast = table["quantity"].isin(CONTRASTS) & table["converged"]
        for model in table.loc[is_contrast, "model"].unique():
            reasons = [f"loses to '{self.best}'"] * (model != self.best)
            if failed := self.list_failed_checks(model):
                reasons.append(f"fails its predictive checks ({', '.join(failed)})")
            if reasons:
                rows = is_contrast & (table["model"] == model)
                note = f"'{model}' {' and '.join(reasons)}, so this may be an artefact of the model. "
                table.loc[rows, "note"] = (note + table.loc[rows, "note"]).str.strip()
        return table

    @cached_property
    def _group_source(self) -> str:
        return "+".join(sorted(set(self.sources.values())))

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """Marginal likelihood and held-out log probability of each model, for the group and each participant."""
        participant_blocks, participant_columns = compare_by_participant(self.scores), self._participant_columns
        totals = {name: sum(participant_columns[name]) for name in ("trials", "dropped_trials", "decisions")}
        blocks = [
            compare_for_group(self.scores, participant_blocks)
            | totals
            | {"scope": "group", "participant": "", "source": self._group_source}
        ]
        for index, rows in enumerate(participant_blocks):
            blocks.append(
                rows | {name: values[index] for name, values in participant_columns.items()} | {"scope": "participant"}
            )
        return build_table("comparison", stack_rows(blocks, len(self.models), interleave=False))

    @cached_property
    def checks(self) -> pd.DataFrame:
        """Posterior predictive checks by model, condition and measure."""
        blocks = [
            rows | {"source": self.sources.get(rows["participant"], self._group_source), "stopping": stopping}
            for posterior in self.posteriors.values()
            for stopping in [describe_stopping([posterior.model], self.walks)]
            for rows in check_predictions(posterior, list(self.sources), self.walks, self.seed)
        ]
        checks = build_table("checks", stack_rows(blocks, len(MEASURES), interleave=False))
        return checks[checks["trials"] > 0].reset_index(drop=True)

    @cached_property
    def stopping(self) -> str:
        """A description of the fitted navigators' stopping rules in the predictive checks."""
        return describe_stopping([self.models[name] for name in self.fitted], self.walks)

    def list_failed_checks(self, model: str) -> list[str]:
        """List the group-level predictive checks that a model fails.

        Parameters
        ----------
        model : str
            The name of a fitted model.

        Returns
        -------
        list of str
            The measure and condition of each failed check, such as "success in probe".

        Raises
        ------
        UserError
            If `model` was not fitted.
        """
        self._get_posterior(model)
        rows = self.checks[(self.checks["model"] == model) & (self.checks["scope"] == "group")]
        return [f"{row.measure} in {row.condition}".removesuffix(" in ") for row in rows.itertuples() if not row.passed]

    def get_draws(self, model: str, participant: str | None = None) -> pd.DataFrame:
        """Return the posterior draws of a participant's parameters, or of the group's centre.

        Parameters
        ----------
        model : str
            The name of a fitted model.
        participant : str, optional
            A participant code. By default, the draws are of the group's centre.

        Returns
        -------
        pandas.DataFrame
            Natural values, with one row for each draw and one column for each parameter. Logs and logits are averaged
            over the levels of any factor.

        Raises
        ------
        UserError
            If the model or participant is unknown, the fit has not converged, or the group's draws are requested from a
            fit without pooling.
        """
        posterior = self._get_posterior(model)
        if participant is not None:
            effects = posterior.effects[:, self._get_participant_index(model, participant)]
        elif posterior.hierarchy:
            self._get_participant_index(model, next(iter(self.sources)))
            effects = posterior.hierarchy.coefficients[:, 0]
        else:
            raise UserError(
                f"'{model}' was fitted without pooling, so it has no group posterior. Pass a code as `participant`."
            )
        return pd.DataFrame(posterior.model.to_values(effects.astype(float)))

    def get_medians(self, model: str, walk: Walk) -> dict[str, float]:
        """Return the posterior medians for the participant and factor levels of a walk.

        Parameters
        ----------
        model : str
            The name of a fitted model.
        walk : Walk
            A walk by a fitted participant, such as an element of `walks`.

        Returns
        -------
        dict of str to float
            The natural value of each free parameter.

        Raises
        ------
        UserError
            If the model or participant is unknown, or the fit has not converged.
        """
        scaled = self._get_posterior(model).get_walk_draws(self._get_participant_index(model, walk.participant), walk)
        return {name: float(value) for name, value in self.models[model].to_values(np.median(scaled, axis=0)).items()}

    def compute_route_weight(self, walk: Walk) -> float:
        """Classify a `go_to` walk under `filter`, at the participant's posterior medians.

        Parameters
        ----------
        walk : Walk
            A walk by a fitted participant, such as an element of `walks`.

        Returns
        -------
        float
            The posterior probability that the walk followed the learned route, and did not head for the goal directly.
            It is NaN unless the trial's start and goal are both on a learned route.

        Raises
        ------
        UserError
            If `filter` was not fitted, the participant is unknown, or the fit has not converged.
        """
        values = self.get_medians("filter", walk)
        return predict_decisions(self.models["filter"], values, walk).route_weight

    def make_navigator(self, model: str, walk: Walk, seed: int = 0) -> Navigator:
        """Create a navigator with the posterior medians for the participant and factor levels of a walk.

        Parameters
        ----------
        model : str
            The name of a fitted model.
        walk : Walk
            A walk by a fitted participant, such as an element of `walks`.
        seed : int, default 0
            The seed of the navigator's random choices.

        Returns
        -------
        Navigator

        Raises
        ------
        UserError
            If the model or participant is unknown, or the fit has not converged.
        """
        values = self.get_medians(model, walk)
        return make_navigator(self.models[model], values, seed)

    def predict_paths(self, model: str, walk: Walk, count: int = 20, seed: int = 0) -> list[Path]:
        """Simulate paths for the trial of a walk, each under a separate draw from the posterior.

        Parameters
        ----------
        model : str
            The name of a fitted model.
        walk : Walk
            A walk by a fitted participant, such as an element of `walks`.
        count : int, default 20
            The number of paths.
        seed : int, default 0
            The seed of the posterior draws and of the navigator's choices.

        Returns
        -------
        list of tuple of int
            The intersection indices of each path, including its start.

        Raises
        ------
        UserError
            If the model or participant is unknown, or the fit has not converged.
        """
        scaled = self._get_posterior(model).get_walk_draws(self._get_participant_index(model, walk.participant), walk)
        rng, trials = np.random.default_rng([seed, walk.trial.number]), [relocate_trial_start(walk)] * count
        values = self.models[model].to_values(rng.choice(scaled, count))
        return simulate_paths(self.models[model], trials, walk.viewings, values, rng, "draw", self._move_limit)

    @cached_property
    def _move_limit(self) -> int:
        return find_move_limit(self.walks)

    def _get_posterior(self, model: str) -> Posterior:
        if model not in self.posteriors:
            raise UserError(f"'{model}' is not among the fitted models. {suggest(model, self.posteriors)}")
        return self.posteriors[model]

    def _get_participant_index(self, model: str, code: str) -> int:
        if code not in self.sources:
            raise UserError(f"'{code}' is not among the fitted participants. {suggest(code, self.sources)}")
        index = list(self.sources).index(code)
        if not self.posteriors[model].converged[index]:
            raise UserError(
                f"The fit of '{model}' has not converged, so it has no estimates. Try fewer factors, a "
                "smaller model or narrower priors."
            )
        return index
