"""The navigators' parameters: their scales and default priors."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cosmopolis.errors import Problem
from cosmopolis.study.settings import Prior

Array = NDArray[np.floating]


@dataclass(frozen=True)
class Parameter:
    """The prior of one model parameter: a normal distribution on the parameter's `scale`.

    Parameters
    ----------
    scale : {"log", "logit", "linear"}, default "log"
        The transformation under which the prior is normal: "log" for a positive value, "logit" for a value between 0
        and 1, or "linear" for any value.
    mean : float, default 0
        The mean of the prior, on `scale`.
    sd : float, default 1
        The standard deviation of the prior, on `scale`. It must be positive.
    """

    scale: Literal["log", "logit", "linear"] = "log"
    mean: float = 0.0
    sd: float = 1.0

    def to_value(self, scaled: ArrayLike) -> Array:
        """Convert from the parameter's scale to its natural values.

        Parameters
        ----------
        scaled : array_like
            Values on `scale`. Logs and logits are clipped to between -30 and 30.

        Returns
        -------
        numpy.ndarray
            The natural values, with the shape of `scaled`.
        """
        if self.scale == "linear":
            return np.asarray(scaled, dtype=float)
        odds = np.exp(np.asarray(scaled).clip(-30, 30))
        return odds if self.scale == "log" else odds / (1 + odds)

    def to_scale(self, value: ArrayLike) -> Array:
        """Convert from natural values to the parameter's scale.

        Parameters
        ----------
        value : array_like
            Natural values: at least 0 for the scale "log", and between 0 and 1 for "logit".

        Returns
        -------
        numpy.ndarray
            The values on `scale`, with the shape of `value`. The ends of the range give infinity.
        """
        value = np.asarray(value, dtype=float)
        if self.scale == "linear":
            return value
        with np.errstate(divide="ignore"):
            return np.log(value if self.scale == "log" else value / (1 - value))


PARAMETERS = {
    "w": Parameter("log", math.log(0.1), 1.5),
    "u": Parameter("logit", -1.5, 1.5),
    "r": Parameter("logit", 1.0, 1.5),
    "g": Parameter(),
    "s": Parameter(),
    "k": Parameter(),
    "d": Parameter(),
}
FILTER_PARAMETERS = {
    "w": Parameter("log", math.log(0.02), 1.5),
    "r": Parameter("logit", math.log(0.88 / 0.12), 1.5),
    "p": Parameter("logit", math.log(0.73 / 0.27), 1.5),
    "sigma": Parameter("log", math.log(0.05), 0.7),
    "k": Parameter("log", math.log(4), 0.7),
    "u": Parameter("logit", math.log(0.2 / 0.8), 1.5),
    "c": Parameter("logit", 0.0, 1.5),
}


def find_prior_problems(priors: Mapping[str, Prior], file_name: str = "") -> list[Problem]:
    """Return a problem for each invalid prior. `file_name` is the file that sets the priors, if there is one."""
    problems, known = [], PARAMETERS | FILTER_PARAMETERS
    for name, prior in priors.items():
        if name not in known:
            message = f"there is no such parameter. Choose from: {', '.join(known)}."
        elif not (abs(prior.mean) <= 10 and 0.01 <= prior.sd <= 5):
            message = (
                f"mean must be between -10 and 10 and sd between 0.01 and 5, got "
                f"{prior.mean:g} and {prior.sd:g}. Both refer to the {known[name].scale} of {name}."
            )
        else:
            continue
        problems.append(Problem(file_name, f"priors.{name}", message))
    return problems
