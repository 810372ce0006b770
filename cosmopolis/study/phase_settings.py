"""The tables of study.toml for optional phases and intake fields."""

import re
from collections.abc import Sequence
from math import inf
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from cosmopolis.errors import UserError
from cosmopolis.study.config_model import ConfigModel, InvalidKeyError

AGE_RANGE_YEARS = (0.0, 120.0)
SICKNESS = "sickness"
SCALE_ITEMS = {"ssq": 16, "sbsod": 15}
SCALE_VALUES = {"ssq": range(4), "sbsod": range(1, 8)}
_AGE_NAME_PATTERN = re.compile("((participant|subject)_?)?age(_?(in_?)?(years?|yrs?|y))?", re.IGNORECASE)


def validate_column_name(name: str) -> str:
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise ValueError(
            f"'{name}' will head a column, so start it with a letter, and use up to 40 letters without accents, "
            "digits and _"
        )
    return name


ColumnName = Annotated[
    str,
    AfterValidator(validate_column_name),
    Field(description="The column's name in the tables: a letter, then up to 39 unaccented letters, digits and `_`."),
]
Timing = Annotated[
    tuple[Literal["start", "trial", "break", "end"], ...],
    Field(description="When it occurs: at the start of each sitting, after each trial, at each break, or at the end."),
]


class Practice(ConfigModel):
    successes: int = Field(
        1, ge=1, le=20, description="The number of consecutive walks without a wrong turn that ends the practice."
    )
    max_attempts: int = Field(5, ge=1, le=50, description="The number of walks after which the practice always ends.")
    time_limit: float = Field(120.0, gt=0, description="The time limit of each practice walk, in seconds.")


class Breaks(ConfigModel):
    every: int = Field(ge=1, description="The number of trials between breaks.")
    seconds: float = Field(
        30.0, ge=0, le=3600, description="The minimum duration in seconds. The participant ends the break."
    )


class Baseline(ConfigModel):
    seconds: float = Field(60.0, gt=0, le=3600, description="The duration in seconds.")
    when: Timing = ("start",)


class Pointing(ConfigModel):
    targets: tuple[Literal["start", "goal"], ...] = Field(
        ("start",),
        description="The participant points to the goal from the start, before the reproduction, and to the start "
        "from wherever the reproduction ends.",
    )


class QuestionContent(ConfigModel):
    name: ColumnName
    text: str = Field(description="The question as the participant reads it.")
    options: tuple[str, ...] = Field(
        (), max_length=8, description="From 2 to 8 answers to choose among. Without them the question is a rating."
    )
    low: int = Field(1, description="The lowest rating.")
    high: int = Field(7, description="The highest rating, from 1 to 20 above `low`.")
    low_label: str = Field("", description="The label at the low end of the scale.")
    high_label: str = Field("", description="The label at the high end of the scale.")

    @model_validator(mode="after")
    def _validate_answers(self) -> Self:
        if len(self.options) == 1:
            raise InvalidKeyError("options", "a question needs 2 to 8 options, got 1")
        if not 1 <= self.high - self.low <= 20:
            raise InvalidKeyError("high", f"must be 1 to 20 above low ({self.low}), got {self.high}")
        return self


class Question(QuestionContent):
    when: Timing = ("trial",)


class Sickness(ConfigModel):
    every: int = Field(1, ge=1, description="The number of trials between ratings.")
    stop_at: int = Field(15, ge=1, le=20, description="The sitting stops at this rating or above.")


class QuestionnaireContent(ConfigModel):
    scale: Literal["ssq", "sbsod"] = Field(
        description="The Simulator Sickness Questionnaire (16 items, rated 0 to 3) or the Santa Barbara Sense of "
        "Direction scale (15 items, rated from 1, strongly agree, to 7)."
    )
    items: tuple[str, ...] = Field(
        description="The text of every item, in the published order. It is under copyright, so it is not bundled."
    )
    low_label: str = Field(description="The label at the low end of the scale.")
    high_label: str = Field(description="The label at the high end of the scale.")

    @model_validator(mode="after")
    def _validate_item_count(self) -> Self:
        if len(self.items) != (expected_count := SCALE_ITEMS[self.scale]):
            raise InvalidKeyError(
                "items", f"the {self.scale.upper()} has {expected_count} items, not {len(self.items)}"
            )
        return self

    def list_items(self) -> list[QuestionContent]:
        """Return the items as ratings named `ssq_1` and so on."""
        values, labels = SCALE_VALUES[self.scale], {"low_label": self.low_label, "high_label": self.high_label}
        return [
            QuestionContent(name=f"{self.scale}_{number}", text=item, low=values[0], high=values[-1], **labels)
            for number, item in enumerate(self.items, 1)
        ]


class Questionnaire(QuestionnaireContent):
    when: tuple[Literal["start", "end"], ...] = Field(
        ("end",), description="Whether it is asked at the start of each sitting, at the end, or both."
    )


class IntakeField(ConfigModel):
    name: ColumnName
    kind: Literal["text", "number"] = Field("text", description="The type of the value.")
    options: tuple[str, ...] = Field((), description="The allowed values. Without them any value is accepted.")
    min: float | None = Field(
        None, description="The smallest number that is accepted. For a field such as `age` or `age_years` it is 0."
    )
    max: float | None = Field(
        None, description="The largest number that is accepted. For a field such as `age` or `age_years` it is 120."
    )
    share: bool = Field(
        False,
        description="Whether the field is written to BIDS data sets. Age (capped), sex, gender and handedness are "
        "written without it.",
    )

    @model_validator(mode="after")
    def _validate_range(self) -> Self:
        key = "max" if self.min is None else "min"
        if getattr(self, key) is not None and (self.kind != "number" or self.options):
            raise InvalidKeyError(key, 'min and max need kind = "number" and no options')
        minimum, maximum = self.value_range
        if minimum > maximum:
            raise InvalidKeyError(key, f"min must not exceed max, got {minimum:g} and {maximum:g}")
        return self

    @property
    def is_age(self) -> bool:
        """Whether the name denotes an age in years, such as `age`, `Age_years` or `participant_age`."""
        return _AGE_NAME_PATTERN.fullmatch(self.name) is not None

    @property
    def value_range(self) -> tuple[float, float]:
        """The inclusive range of a numeric value: `min` and `max`, or their defaults."""
        minimum, maximum = AGE_RANGE_YEARS if self.is_age else (-inf, inf)
        return minimum if self.min is None else self.min, maximum if self.max is None else self.max

    def validate_number(self, value: float) -> float:
        """Return `value`, or raise UserError if it is outside `value_range`."""
        minimum, maximum = self.value_range
        if not minimum <= value <= maximum:
            key, bound, limit = ("min", "at least", minimum) if value < minimum else ("max", "at most", maximum)
            raise UserError(
                f"{self.name} must be {bound} {limit:.15g}, got {value:.15g}. "
                f"Correct the value, or set {key} for this intake field in study.toml."
            )
        return value


def list_questions(questions: Sequence[Question], questionnaires: Sequence[Questionnaire]) -> list[Question]:
    """Return `questions`, followed by the items of `questionnaires` as questions named `ssq_1` and so on."""
    return [*questions] + [
        Question(**item.model_dump(), when=form.when) for form in questionnaires for item in form.list_items()
    ]
