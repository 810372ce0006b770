"""The family of Bayesian navigators: the free parameters of each model, what it needs, and when it stops."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, override

from cosmopolis.errors import UserError, suggest
from cosmopolis.measures.strategy import find_learned_stretch
from cosmopolis.models.parameters import FILTER_PARAMETERS, PARAMETERS, Array, Parameter, find_prior_problems
from cosmopolis.study.settings import Prior
from cosmopolis.study.trial import CHOICE_TASK, Trial

MAX_PARAMETERS = 8
MAX_ORDER = 6
MAX_VALUE = 1e6
NO_ROUTE_REMEDY = "For trials without a route, use chance, direction, survey or filter."


Rule = Callable[[Array, Mapping[str, Array], Mapping[str, Array]], Array]


@dataclass(frozen=True, eq=False)
class Model:
    """A Bayesian navigator, defined by its free parameters, its kind of memory and an optional rule.

    A parameter that is not free has no effect: r = u = 1, and g = s = k = d = 0.

    Parameters
    ----------
    name : str
        The model's name in tables and messages.
    free : tuple of str, default ()
        The names of the free parameters, at most 8: any of w, u, r, g, s, k and d, and any key of `parameters`.
    memory : {"places", "turns", "none"}, default "places"
        What is remembered of the route: the action at each intersection, the sequence of body turns, or nothing. A
        model with memory must free w. One without memory that frees k or d stops on reaching the goal.
    order : int, default 0
        m, the number of recent actions that are compared with the route's: 1 to 6 if s is free, and otherwise 0.
    parameters : mapping of str to Parameter, optional
        The priors of custom parameters, and any that replace the family's.
    rule : callable, optional
        A custom term. ``rule(weights, cues, values)`` receives the family's action probabilities, with the exits
        on axis 0 (four on a grid), and the cue and parameter arrays by name. It returns finite, non-negative
        weights, which need not sum to 1.

    Raises
    ------
    UserError
        If a free parameter has no prior, a prior is invalid, or the arguments contradict each other.
    """

    name: str
    free: tuple[str, ...] = ()
    memory: Literal["places", "turns", "none"] = "places"
    order: int = 0
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    rule: Rule | None = None
    _default_priors: ClassVar[Mapping[str, Parameter]] = PARAMETERS

    def __post_init__(self) -> None:
        problems = [
            f"'{name}' needs a prior: give parameters={{'{name}': Parameter(...)}}."
            for name in self.free
            if name not in self._default_priors and name not in self.parameters
        ]
        if len(set(self.free)) != len(self.free) or len(self.free) > MAX_PARAMETERS:
            problems.append(f"free must have at most {MAX_PARAMETERS} names and no duplicates, got {self.free}.")
        if self.memory not in ("places", "turns", "none"):
            problems.append(f"memory must be 'places', 'turns' or 'none', got {self.memory!r}.")
        elif self.memory != "none" and "w" not in self.free:
            problems.append(f"memory={self.memory!r} needs the parameter w. Add 'w' to free, or set memory='none'.")
        if not 0 <= self.order <= MAX_ORDER or ("s" in self.free) != (self.order > 0):
            problems.append(
                f"order must be between 1 and {MAX_ORDER} if 's' is free, and otherwise 0, got "
                f"order={self.order} and free={self.free}."
            )
        problems += [
            f"parameters['{name}'] must have the scale 'log', 'logit' or 'linear' and a positive sd, got {prior}."
            for name, prior in self.parameters.items()
            if prior.scale not in ("log", "logit", "linear") or not prior.sd > 0
        ]
        if problems:
            raise UserError(*(f"Model '{self.name}': {problem}" for problem in problems))

    @property
    def priors(self) -> dict[str, Parameter]:
        """The prior of each free parameter, in the order of `free`."""
        return {name: self.parameters.get(name) or self._default_priors[name] for name in self.free}

    def with_priors(self, priors: Mapping[str, Prior]) -> Model:
        """Return a copy of the model that uses a study's priors.

        Parameters
        ----------
        priors : mapping of str to Prior
            The mean and sd of the log or logit, by parameter name. An entry of the model's `parameters` takes
            precedence.

        Returns
        -------
        Model

        Raises
        ------
        UserError
            If a name is not a parameter of the family, or a mean or sd is out of range.
        """
        if problems := find_prior_problems(priors, "study.toml"):
            raise UserError(*problems)
        study_priors = {
            name: replace(self._default_priors[name], mean=prior.mean, sd=prior.sd)
            for name, prior in priors.items()
            if name in self.free and name in self._default_priors
        }
        return replace(self, parameters={**study_priors, **self.parameters})

    def to_values(self, scaled: Array) -> dict[str, Array]:
        """Convert an array of logs and logits to natural parameter values.

        Parameters
        ----------
        scaled : numpy.ndarray
            The last axis holds the parameters on their scales, in the order of `free`.

        Returns
        -------
        dict of str to numpy.ndarray
            The values of each parameter, with the shape of `scaled` without its last axis.
        """
        return {name: prior.to_value(scaled[..., index]) for index, (name, prior) in enumerate(self.priors.items())}

    def resolve_values(self, values: Mapping[str, float]) -> dict[str, float]:
        """Validate parameter values, and fill in the prior median of each missing one.

        Parameters
        ----------
        values : mapping of str to float
            Natural values of some or all of the free parameters.

        Returns
        -------
        dict of str to float
            A value for every free parameter, in the order of `free`.

        Raises
        ------
        UserError
            If a name is not a free parameter, or a value is out of range.
        """
        priors, problems = self.priors, []
        for name, value in values.items():
            if name not in priors:
                hint = f"Its parameters are {', '.join(priors)}." if priors else "It has none."
                problems.append(f"The model '{self.name}' has no parameter '{name}'. {hint}")
                continue
            low, high = {"log": (0, MAX_VALUE), "logit": (0, 1), "linear": (-MAX_VALUE, MAX_VALUE)}[priors[name].scale]
            low = 1e-12 if name == "w" else low
            if not low <= value <= high:
                problems.append(f"{name} must be between {low:g} and {high:g}, got {value:g}.")
        if problems:
            raise UserError(*problems)
        return {name: float(values.get(name, prior.to_value(prior.mean))) for name, prior in priors.items()}

    def find_missing_input(self, trial: Trial) -> str | None:
        """Find what the model needs, and a trial does not have.

        Parameters
        ----------
        trial : Trial
            The trial to score or simulate.

        Returns
        -------
        str or None
            "a city with streets", "a route" or "a goal", or None if the model applies to the trial.
        """
        if trial.city.is_arena:
            return "a city with streets"
        if self.memory != "none" and trial.route is None:
            return "a route"
        if {"k", "d"} & set(self.free) and trial.goal is None:
            return "a goal"
        return None

    def check_trial(self, trial: Trial) -> None:
        """Check that the model applies to a trial.

        Parameters
        ----------
        trial : Trial
            The trial to score or simulate.

        Raises
        ------
        UserError
            If the model needs a route or a goal, and the trial has none.
        """
        if missing_input := self.find_missing_input(trial):
            raise UserError(
                f"The model '{self.name}' needs {missing_input}, and trial {trial.number} has none."
                + f" {NO_ROUTE_REMEDY} The rat can also be simulated." * (missing_input == "a route")
            )

    def adapt_to_trials(self, trials: Iterable[Trial]) -> Model:
        """Return the model with any further parameter that `trials` need."""
        return self

    def has_fixed_move_count(self, trial: Trial) -> bool:
        """Return whether the navigator makes as many moves as the route of `trial` has, as in the paper."""
        stops_at_goal = self.memory == "none" and not {"k", "d"}.isdisjoint(self.free)
        return trial.end == "button" and trial.route is not None and not stops_at_goal

    def decides_to_stop(self, trial: Trial) -> bool:
        """Return whether stopping is one of the navigator's actions in `trial`."""
        return False


@dataclass(frozen=True, eq=False)
class FilterModel(Model):
    """The model `filter`, whose equations are in the package of that name."""

    can_stop: bool = True
    """False for h = 0, with which it is compared with models that cannot stop."""
    _default_priors: ClassVar[Mapping[str, Parameter]] = FILTER_PARAMETERS

    @override
    def find_missing_input(self, trial: Trial) -> str | None:
        return "a city with streets" if trial.city.is_arena else "a goal" if trial.goal is None else None

    @override
    def adapt_to_trials(self, trials: Iterable[Trial]) -> Model:
        """Add c if a trial has a learned way to its goal."""
        return self.add_mixture_weight() if any(map(find_learned_stretch, trials)) else self

    def add_mixture_weight(self) -> Model:
        return self if "c" in self.free else replace(self, free=(*self.free, "c"))

    @override
    def has_fixed_move_count(self, trial: Trial) -> bool:
        return trial.task == CHOICE_TASK

    @override
    def decides_to_stop(self, trial: Trial) -> bool:
        return self.can_stop and trial.end == "button" and not self.has_fixed_move_count(trial)


MODELS = {
    model.name: model
    for model in (
        Model("chance", memory="none"),
        Model("paper", ("w",)),
        Model("forward", ("w", "u")),
        Model("recognition", ("w", "u", "r")),
        Model("geometry", ("w", "u", "g")),
        Model("sequence1", ("w", "u", "s"), order=1),
        Model("sequence2", ("w", "u", "s"), order=2),
        Model("sequence3", ("w", "u", "s"), order=3),
        Model("homing", ("w", "u", "k")),
        Model("full", ("w", "u", "r", "g", "s", "k"), order=2),
        Model("turns", ("w", "u", "r"), memory="turns"),
        Model("direction", ("u", "k"), memory="none"),
        Model("survey", ("u", "d"), memory="none"),
        FilterModel("filter", ("w", "r", "p", "sigma", "k", "u")),
    )
}
ModelLike = str | Model


def is_rat(model: ModelLike) -> bool:
    """Return whether `model` names the rat navigator, which is not a `Model`."""
    return isinstance(model, str) and model.strip().lower() == "rat"


def find_model(model: ModelLike) -> Model:
    """Return the `Model` with the given name, in any letter case. A `Model` is returned unchanged."""
    if isinstance(model, Model):
        return model
    name = model.strip().lower()
    if is_rat(name):
        raise UserError("The rat has no likelihood, so it can only be simulated. In a maze, try direction or survey.")
    if name not in MODELS:
        raise UserError(f"There is no model '{model}'. {suggest(name, [*MODELS, 'rat'])}")
    return MODELS[name]


def find_models(models: ModelLike | Iterable[ModelLike], trials: Iterable[Trial]) -> list[Model]:
    """Resolve model names, without duplicates. "all" means every family model that applies to one of `trials`."""
    resolved: dict[str, Model] = {}
    trials = list(trials)
    for requested in [models] if isinstance(models, str | Model) else models:
        if isinstance(requested, str) and requested.strip().lower() == "all":
            resolved |= {
                name: candidate
                for name, candidate in MODELS.items()
                if not all(map(candidate.find_missing_input, trials))
            }
            continue
        model = find_model(requested)
        if resolved.setdefault(model.name, model) is not model:
            raise UserError(f"Two different models have the name '{model.name}'. Rename one of them.")
    return [model.adapt_to_trials(trials) for model in resolved.values()]


def equalize_stopping(models: Sequence[Model]) -> list[Model]:
    """Return `models` as they are compared: if one cannot stop, no model's stops are scored."""
    if all(isinstance(model, FilterModel) for model in models):
        return list(models)
    return [replace(model, can_stop=False) if isinstance(model, FilterModel) else model for model in models]
