"""The tables `[keys]` and `[scanner]` of rig.toml: a button box's keys, and the source of a scanner's pulses."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from cosmopolis.study.config_model import ConfigModel, InvalidKeyError

DEFAULT_KEY_ACTIONS = {
    **dict.fromkeys(("w", "arrow_up"), "forward"),
    **dict.fromkeys(("s", "arrow_down"), "back"),
    **dict.fromkeys(("a", "arrow_left"), "left"),
    **dict.fromkeys(("d", "arrow_right"), "right"),
    **dict.fromkeys(("space", "mouse1"), "confirm"),
}
"""The action of each physical key, by its name in the US layout. W, S, A and D are Z, S, Q and D in the French one."""
DEFAULT_TRIGGER_KEYS = ("5", "t")
_KEY_PATTERN = re.compile(r"[a-z0-9`=\[\];',./\\-]|space|enter|tab|arrow_(up|down|left|right)")


def _parse_keys(value: Any) -> tuple[str, ...]:
    """Accept one key or a list of keys, and a digit without quotes."""
    keys = tuple(str(key).strip().lower() for key in (value if isinstance(value, list | tuple) else [value]))
    for key in keys:
        if not _KEY_PATTERN.fullmatch(key):
            raise ValueError(
                "a key is one character of the US layout without Shift, or space, enter, tab, arrow_up, arrow_down, "
                f"arrow_left or arrow_right, got '{key}'"
            )
    return keys


Keys = Annotated[tuple[str, ...], BeforeValidator(_parse_keys, str | int | list[str | int])]


class KeyBindings(ConfigModel):
    forward: Keys = Field((), description="Further keys that walk forward, or move up.")
    back: Keys = Field((), description="Further keys that move down. Without any, `left` and `right` together do.")
    left: Keys = Field((), description="Further keys that turn or select to the left.")
    right: Keys = Field((), description="Further keys that turn or select to the right.")
    confirm: Keys = Field((), description="Further keys that confirm.")

    @model_validator(mode="after")
    def _validate_unique_keys(self) -> Self:
        for action, keys in self:
            if repeated := next((key for key in keys if self.actions[key] != action), None):
                raise InvalidKeyError(action, f"the key '{repeated}' is also given for '{self.actions[repeated]}'")
        return self

    @property
    def actions(self) -> dict[str, str]:
        """The action of each key that the table names."""
        return {key: action for action, keys in self for key in keys}


class ScannerSettings(ConfigModel):
    key: Keys = Field(
        (),
        description="The key, or the keys, that the scanner's interface types for each pulse. Without `key` and "
        "`port`, they are 5 and t.",
    )
    port: str | None = Field(None, min_length=1, description="The serial port on which pulses arrive, such as `COM5`.")
    baud: int = Field(57600, ge=2400, le=2_000_000, description="The baud rate of `port`.")
    byte: int = Field(53, ge=0, le=255, description="The byte of a pulse on `port`. 53 is the character 5.")

    @model_validator(mode="after")
    def _validate_source(self) -> Self:
        if self.key and self.port:
            raise InvalidKeyError("key", "give either `key` or `port`, because each pulse would be counted twice")
        if not self.port and (self.baud, self.byte) != (57600, 53):
            raise InvalidKeyError("port", "this key is required with `baud` or `byte`")
        return self


def list_trigger_keys(scanner: ScannerSettings, bindings: KeyBindings) -> tuple[str, ...]:
    defaults = () if scanner.port else tuple(key for key in DEFAULT_TRIGGER_KEYS if key not in bindings.actions)
    return scanner.key or defaults
