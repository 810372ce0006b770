"""The schema of rig.toml: the displays, ports and devices of one PC."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cosmopolis.study.config_model import ConfigModel, InvalidKeyError
from cosmopolis.study.key_bindings import KeyBindings, ScannerSettings, list_trigger_keys
from cosmopolis.study.screens import ConsoleWindow, HeadsetSettings, Screen
from cosmopolis.study.toml_file import TomlDocument

RIG_FILE_NAME = "rig.toml"
SerialPort = Annotated[str, Field(min_length=1, description="The serial port, such as `COM3` or `/dev/ttyUSB0`.")]


class TrackerSettings(ConfigModel):
    model: Literal["fastrak", "patriot", "liberty", "flock"] = Field(description="The tracker's model.")
    port: SerialPort
    baud: int = Field(
        115200,
        ge=2400,
        le=2_000_000,
        description="The baud rate that is set on the device. A rate too slow for its records is refused.",
    )
    head: int | None = Field(
        None,
        ge=1,
        le=16,
        description="The number of the sensor on the head. It turns the view on a monitor or projector. With a "
        "headset it is only recorded.",
    )
    torso: int | None = Field(
        None,
        ge=1,
        le=16,
        description='The number of the sensor on the torso. It steers in a study with `steering = "torso"`, and is '
        "otherwise only recorded.",
    )
    hemisphere: Literal["+x", "-x", "+y", "-y", "+z", "-z"] = Field(
        "+x",
        description="The side of the transmitter that the sensors never leave: `+x` is away from its cable, `+z` "
        "below it and `-z` above it. Outside that side, positions flip.",
    )
    upside_down: bool = Field(
        False, description="Whether the transmitter is rolled over, so that its +Z points up. It must be level."
    )
    forward: float = Field(
        0.0,
        ge=-360,
        le=360,
        description="Degrees clockwise from the transmitter's +X to where participants face at calibration. It "
        "applies only to `head`.",
    )
    eyes: tuple[float, float, float] = Field(
        (0.0, 0.0, 0.0), description="The offset from the head sensor to the eyes, in metres: right, forward and up."
    )
    timeout: float = Field(0.25, ge=0.05, le=60, description="Seconds without a sample after which tracking is lost.")
    binary: bool = Field(
        False,
        description="FASTRAK and PATRIOT: whether to use the shorter binary records. More corruption is detectable in "
        "text records.",
    )
    quaternion: bool = Field(False, description="Flock of Birds: whether it sends quaternions instead of angles.")
    extended_range: bool = Field(False, description="Flock of Birds: whether it has the 144-inch transmitter.")
    units: int | None = Field(
        None,
        ge=1,
        le=14,
        description="Flock of Birds: the number of chained units, if it exceeds the highest sensor number.",
    )

    @model_validator(mode="after")
    def _validate_sensors(self) -> Self:
        if not self.sensors:
            raise ValueError("say where a sensor is worn, as in head = 1 or torso = 1")
        if self.head == self.torso:
            raise InvalidKeyError("torso", f"head and torso cannot be the same sensor, got {self.head} for both")
        for key in ("quaternion", "extended_range", "units"):
            if self.model != "flock" and getattr(self, key):
                raise InvalidKeyError(key, f'this key is only for model = "flock", got model = "{self.model}"')
        return self

    @property
    def sensors(self) -> dict[int, str]:
        """The body part of each sensor, by sensor number."""
        return {number: body_part for number, body_part in ((self.head, "head"), (self.torso, "torso")) if number}


class ViveTrackerSettings(ConfigModel):
    role: Literal["chest", "waist"] = Field("chest", description="The role that the tracker has in SteamVR.")
    timeout: float = Field(0.25, ge=0.05, le=60, description="Seconds without a pose after which tracking is lost.")


class GamepadSettings(ConfigModel):
    enabled: bool = Field(True, description="Whether a connected gamepad or joystick is used.")
    name: str = Field("", description="Part of the device's name, to select one of several.")
    dead_zone: float = Field(
        0.15,
        ge=0.01,
        le=0.6,
        description="The fraction of a stick's full deflection that is ignored. It is widened automatically for a "
        "stick that rests off centre.",
    )
    invert_y: bool = Field(False, description="Whether the forward axis is reversed.")


class TriggerBoxSettings(ConfigModel):
    model: Literal["brain_products", "biosemi", "cedrus"] = Field(description="The trigger box's manufacturer.")
    port: SerialPort
    baud: int | None = Field(
        None, ge=2400, le=2_000_000, description="The baud rate. The default is the usual one for `model`."
    )
    pulse: float = Field(
        0.01,
        ge=0.001,
        le=0.1,
        description="The duration in seconds of each code, and of the gap after it. It must span at least two samples "
        "of the amplifier.",
    )


class LslSettings(ConfigModel):
    name: str = Field("Cosmopolis", min_length=1, description="The prefix of the streams' names.")
    pose: bool = Field(True, description="Whether the head pose is streamed as well as the markers.")


class Rig(ConfigModel):
    """The displays and devices of one PC. Each site has a separate copy."""

    display: Literal["headset", "desktop"] = Field(
        "headset", description="An OpenXR headset, or a monitor or projector with keyboard and mouse."
    )
    screen: Screen = Field(default_factory=Screen, description="The participant's monitor or projector.")
    headset: HeadsetSettings = Field(default_factory=HeadsetSettings, description="The headset and its controllers.")
    console: ConsoleWindow = Field(default_factory=ConsoleWindow, description="The operator's window.")
    tracker: TrackerSettings | None = Field(None, description="A magnetic tracker on a serial port.")
    vive_tracker: ViveTrackerSettings | None = Field(
        None,
        description='A Vive tracker on the torso, with a headset. It steers in a study with `steering = "torso"`, and '
        "is otherwise only recorded.",
    )
    gamepad: GamepadSettings = Field(default_factory=GamepadSettings, description="A gamepad or joystick.")
    keys: KeyBindings = Field(
        default_factory=KeyBindings, description="The keys of a button box, which act besides the usual ones."
    )
    scanner: ScannerSettings = Field(default_factory=ScannerSettings, description="The source of a scanner's pulses.")
    trigger_box: TriggerBoxSettings | None = Field(None, description="A serial trigger box for EEG markers.")
    lsl: LslSettings | None = Field(
        None, description="Output over Lab Streaming Layer. Any PC on the local network can read the streams."
    )
    photodiode: bool = Field(False, description="Whether a corner of the display flashes with each marker.")
    sync_interval: float = Field(
        5.0, ge=0.5, description="Seconds between numbered sync pulses, when markers are sent."
    )
    station: int = Field(
        1,
        ge=1,
        le=100,
        description="This PC's number, from 1 to `station_count`. Each PC takes a separate share of the "
        "counterbalancing rows. It is required if `station_count` is above 1.",
    )
    station_count: int = Field(1, ge=1, le=100, description="The number of PCs that run the study.")

    @model_validator(mode="after")
    def _validate_station(self) -> Self:
        if self.station > self.station_count:
            raise InvalidKeyError(
                "station",
                f"must not exceed station_count ({self.station_count}), got {self.station}. "
                "Set station_count to the number of PCs that run the study",
            )
        if self.station_count > 1 and "station" not in self.model_fields_set:
            raise InvalidKeyError(
                "station",
                f"this key is required with station_count = {self.station_count}. "
                f"Give each PC a different number from 1 to {self.station_count}",
            )
        return self

    @model_validator(mode="after")
    def _validate_torso_sensors(self) -> Self:
        if self.vive_tracker and self.tracker and self.tracker.torso:
            raise InvalidKeyError("tracker.torso", "[vive_tracker] is also on the torso. Remove one of the two")
        return self

    @model_validator(mode="after")
    def _validate_ports(self) -> Self:
        users: dict[str, str] = {}
        for name in ("tracker", "trigger_box", "scanner"):
            port = getattr(getattr(self, name), "port", None)
            if port and (other := users.setdefault(port.casefold(), name)) != name:
                raise InvalidKeyError(f"{name}.port", f"{other} and {name} cannot share the port {port}")
        return self

    @model_validator(mode="after")
    def _validate_trigger_keys(self) -> Self:
        for key in sorted(self.keys.actions.keys() & set(self.scanner.key)):
            raise InvalidKeyError("scanner.key", f"the key '{key}' is also given for keys.{self.keys.actions[key]}")
        return self

    @property
    def trigger_keys(self) -> tuple[str, ...]:
        return list_trigger_keys(self.scanner, self.keys)


def read_rig(study_directory: Path) -> Rig:
    """Return the directory's rig.toml, or the defaults if it has none."""
    path = study_directory / RIG_FILE_NAME
    # A rig.toml.txt is reported as misnamed, because ignoring it would silently disable its devices.
    if path.exists() or path.with_name(f"{RIG_FILE_NAME}.txt").exists():
        return TomlDocument.from_path(path).validate_as(Rig)
    return Rig()
