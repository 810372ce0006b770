"""The table `[gaze]` of study.toml."""

from typing import Literal

from pydantic import Field

from cosmopolis.study.config_model import ConfigModel


class GazeSettings(ConfigModel):
    source: Literal["eyes", "head"] = Field(
        "eyes",
        description='`"eyes"` records the headset\'s eye tracker, and refuses a sitting without one. `"head"` takes '
        "the head's direction for the gaze.",
    )
    margin: float = Field(
        1.5, ge=0, le=30, description="The angle in degrees by which the gaze may miss a landmark and count as on it."
    )
    dispersion: float = Field(
        1.5, gt=0, le=30, description="The largest horizontal plus vertical extent of a fixation, in degrees."
    )
    min_duration: float = Field(0.15, ge=0.02, le=5, description="The shortest fixation, in seconds.")
    max_gap: float = Field(
        0.1,
        ge=0,
        le=1,
        description="The longest run of lost samples, in seconds, that is filled from the nearest valid samples.",
    )
