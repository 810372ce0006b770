"""The tasks `question` and `questionnaire`. Their answers fill the tables `answers` and `questionnaires`."""

from collections.abc import Iterator
from typing import Self

from pydantic import Field, model_validator

from cosmopolis.labels import normalize_label
from cosmopolis.session.autopilot import Action, Autopilot
from cosmopolis.session.board import PictureItem
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.protocols import Panel
from cosmopolis.session.task import PANEL_DURATION, Task
from cosmopolis.study.config_model import InvalidKeyError
from cosmopolis.study.loading import Study
from cosmopolis.study.phase_settings import QuestionContent, QuestionnaireContent
from cosmopolis.study.trial import Trial
from cosmopolis.tasks.instructions import OptionalPicture


class AskQuestion(QuestionContent, Task):
    """Gives a rating, or chooses an answer."""

    task_name = "question"

    picture: OptionalPicture = None
    correct: int | str | None = Field(None, description="The correct option or rating, if there is one.")
    start_low: bool = Field(False, description="Whether a rating's selection starts at `low`, and not in the middle.")

    @model_validator(mode="after")
    def _validate_correct_answer(self) -> Self:
        if self.correct not in (None, "") and self._correct_index is None:
            raise InvalidKeyError("correct", f"it must be one of {self._values}, got {self.correct!r}")
        return self

    @property
    def _values(self) -> list[int | str]:
        return list(self.options or range(self.low, self.high + 1))

    @property
    def _correct_index(self) -> int | None:
        labels, label = [normalize_label(str(value)) for value in self._values], normalize_label(str(self.correct))
        return labels.index(label) if self.correct is not None and label in labels else None

    @property
    def has_correct_answer(self) -> bool:
        return self._correct_index is not None

    def list_text_keys(self, trial: Trial) -> list[str]:
        return ["choose_headset", "choose_desktop"]

    def run(self, context: TaskContext) -> Phase[None]:
        context.record_response(**(yield from self.ask_question(context, context.occasion)))

    def ask_question(self, context: TaskContext, when: str) -> Phase[dict[str, object]]:
        """Show the question, log its answer with the label `when`, and return its `value` and `correct`."""
        values, format_text = self._values, context.format_text
        scale = None if self.options else (format_text(self.low_label), format_text(self.high_label))
        panel = Panel(
            *(format_text(self.text), context.panel_anchor, format_text("{choose}"), tuple(map(str, values)), scale),
            pictures=(PictureItem(self.picture),) if self.picture else (),
        )
        yield from context.preload_panel(panel)
        context.begin_phase("question", question=self.name)
        index = yield from context.select_option(panel, 0 if self.start_low or self.options else (len(values) - 1) // 2)
        answer: dict[str, object] = {"value": values[index]}
        answer |= {"correct": index == self._correct_index} if self.has_correct_answer else {}
        context.log_event("answer", question=self.name, **answer, when=when, latency=context.phase_time)
        context.end_phase("button")
        return answer

    def simulate(self, context: TaskContext, autopilot: Autopilot) -> Iterator[Action]:
        index = self._correct_index
        return autopilot.select_option(
            context, None if index is None else autopilot.perturb_choice(index, len(self._values))
        )


class AskQuestionnaire(QuestionnaireContent, Task):
    """Answers every item of a published scale, which is scored."""

    task_name = "questionnaire"

    def list_text_keys(self, trial: Trial) -> list[str]:
        return ["choose_headset", "choose_desktop"]

    def run(self, context: TaskContext) -> Phase[None]:
        trial = context.trial
        # Scores are computed for each label, so each administration in a sitting needs its own.
        when = f"{trial.block}, trial {trial.number}"
        for item in self.list_items()[len(context.earlier_responses) :]:
            answer = yield from AskQuestion(**item.model_dump()).ask_question(context, when)
            context.record_partial_response(**answer)
            yield

    def simulate(self, context: TaskContext, autopilot: Autopilot) -> Iterator[Action]:
        return autopilot.select_option(context)

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        return PANEL_DURATION * len(self.items)
