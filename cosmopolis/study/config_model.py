"""The base class of every table in a TOML configuration file."""

import re
from functools import lru_cache
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, model_validator


class InvalidKeyError(ValueError):
    """Raised by a validator of a whole table to attribute the error to one `key` of that table."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def normalize_key(key: str) -> str:
    """Return the field name for a key as written: `Time-Limit` gives `time_limit`."""
    return re.sub("[- ]", "_", key.strip().lower())


class ConfigModel(BaseModel):
    """An immutable TOML table. Keys and `Literal` values are case-insensitive, and an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _normalize_case(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        normalized: dict[str, Any] = {}
        for key, value in values.items():
            name = normalize_key(key)
            if name in normalized:
                raise InvalidKeyError(name, f"'{name}' is given twice")
            field = cls.model_fields.get(name)
            if isinstance(value, bool) and field and field.annotation not in (bool, bool | None):
                value = str(value).lower()  # Pydantic would otherwise accept a boolean as 1 or 0.
            normalized[name] = _normalize_literal(value) if name in _list_literal_fields(cls) else value
        return normalized


@lru_cache(maxsize=256)
def _list_literal_fields(model: type[BaseModel]) -> set[str]:
    return {name for name, field in model.model_fields.items() if _contains_literal(field.annotation)}


def _contains_literal(annotation: Any) -> bool:
    return get_origin(annotation) is Literal or any(map(_contains_literal, get_args(annotation)))


def _normalize_literal(value: Any) -> Any:
    if isinstance(value, list):
        return [_normalize_literal(item) for item in value]
    return value.strip().lower() if isinstance(value, str) else value
