"""The rat's parameters. docs/maze.md gives the source of each default."""

from collections.abc import Mapping

from pydantic import Field, ValidationError

from cosmopolis.errors import UserError, suggest
from cosmopolis.study.config_model import ConfigModel


class RatParameters(ConfigModel):
    hebbian_rate: float = Field(0.001, ge=0, le=1)
    threshold: float = Field(60.0, ge=0)
    """The largest distance between two place codes that match, for firing rates from 0 to 20."""
    critic_rate: float = Field(0.041, ge=0, le=0.1)
    actor_rate: float = Field(0.6, ge=0, le=100)
    discount: float = Field(0.95, ge=0, le=1)
    move_cost: float = Field(0.01, ge=0, le=1)
    curiosity: float = Field(0.4, ge=0)
    test_curiosity: float = Field(0.1, ge=0)
    habituation_noise: float = Field(0.001, ge=0)
    noise: float = Field(0.1, ge=0)
    test_noise: float = Field(0.002, ge=0)
    move_limit: int = Field(400, ge=1, le=10_000)
    camera: bool = False


def read_parameters(values: Mapping[str, float]) -> RatParameters:
    """Validate parameter values, and fill in the defaults. Raise UserError for an unknown name or an invalid value."""
    try:
        return RatParameters.model_validate(dict(values))
    except ValidationError as error:
        problems = [
            f"The rat has no parameter '{name}'. {suggest(name, RatParameters.model_fields)}"
            if detail["type"] == "extra_forbidden"
            else f"{name} = {detail['input']}: {detail['msg'].replace('Input', 'it')}."
            for detail in error.errors()
            for name in [".".join(map(str, detail["loc"]))]
        ]
        raise UserError(*problems) from None
