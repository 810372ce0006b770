"""The tables of rig.toml that describe displays."""

from typing import Annotated, Literal

from pydantic import Field

from cosmopolis.study.config_model import ConfigModel

PixelCount = Annotated[int, Field(ge=64, le=16384)]
PixelOffset = Annotated[int, Field(ge=0, le=16384)]
WindowSize = Annotated[tuple[PixelCount, PixelCount], Field(description="The window's width and height, in pixels.")]
WindowPosition = Annotated[
    tuple[PixelOffset, PixelOffset] | None,
    Field(description="The window's offset from the monitor's top left corner, in pixels. By default it is centred."),
]


class Screen(ConfigModel):
    monitor: int = Field(1, ge=1, description="The monitor's number. The main monitor is 1.")
    fullscreen: bool | None = Field(
        None, description="Whether the view fills the monitor. By default it does, unless `size` or `position` is set."
    )
    size: WindowSize = (1280, 720)
    position: WindowPosition = None
    field_of_view: float = Field(90.0, ge=20, le=150, description="The horizontal field of view, in degrees.")
    mouse_sensitivity: float = Field(0.1, ge=0, le=2, description="Degrees of rotation per pixel of mouse movement.")

    @property
    def fills_monitor(self) -> bool:
        return not self.model_fields_set & {"size", "position"} if self.fullscreen is None else self.fullscreen


class HeadsetSettings(ConfigModel):
    resolution_scale: float = Field(
        1.0, ge=0.1, le=2, description="A factor on the image width and height that the VR runtime recommends."
    )
    multisamples: Literal[0, 2, 4, 8] = Field(4, description="Antialiasing samples per pixel.")
    dead_zone: float = Field(
        0.2, ge=0, le=0.9, description="The fraction of a controller stick's full deflection that is ignored."
    )


class ConsoleWindow(ConfigModel):
    monitor: int | None = Field(
        None,
        ge=1,
        description="The monitor's number. With a headset the default is the main monitor. On the desktop there is no "
        "console unless this is set.",
    )
    size: WindowSize = (1280, 720)
    position: WindowPosition = None
