"""The base class of every task."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import AfterValidator, ConfigDict

from cosmopolis.study.assets import normalize_landmark_name
from cosmopolis.study.config_model import ConfigModel
from cosmopolis.study.task_declaration import Column, Figure, Score

if TYPE_CHECKING:
    from cosmopolis.session.autopilot import Action, Autopilot
    from cosmopolis.session.context import Phase, TaskContext
    from cosmopolis.study.loading import Study
    from cosmopolis.study.trial import Trial

PANEL_DURATION = 4.0
"""The estimated seconds to read a panel or answer a question."""


class PicturePath(str):
    """A validated `Picture`. The type tells the catalog which parameters name files."""

    __slots__ = ()


Picture = Annotated[str, AfterValidator(lambda path: PicturePath(normalize_landmark_name(path)))]
"""The type of a task parameter that holds a landmark's name, or the path of an image in the study directory."""


class Task(ConfigModel):
    """One kind of task: its parameters, frames, simulated response, columns, measures and duration.

    The annotated fields of a subclass are its parameters, which pydantic validates. An instance is immutable, and the
    first line of its docstring describes the task in the data dictionary.

    Attributes
    ----------
    task_name : str
        The name that a block uses, and the name of the task's table.
    columns : dict of Column
        The columns of its table. A boolean column `correct` counts towards a block's `criterion`.
    scores : tuple of Score
        Its summaries for each participant and block.
    figure : Figure or None
        Its figure in the report.
    marker_codes : dict
        The marker codes of the start and the end of each of its phases, by the phase's name.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True)

    task_name: ClassVar[str] = ""
    columns: ClassVar[dict[str, Column]] = {}
    scores: ClassVar[tuple[Score, ...]] = ()
    figure: ClassVar[Figure | None] = None
    marker_codes: ClassVar[dict[str, tuple[int, int]]] = {}

    def run(self, context: TaskContext) -> Phase[None]:
        """Present the task. It is a generator that yields once per frame, and is not stepped during a pause.

        The town is faded out when it starts, and is faded out again after it returns.
        """
        raise NotImplementedError

    def simulate(self, context: TaskContext, autopilot: Autopilot) -> Iterator[Action]:
        """Yield a simulated participant's input for each frame. It is started anew in each phase that `run` begins."""
        return autopilot.press_confirm()

    def check_parameters(self, study: Study, trial: Trial) -> None:
        """Raise UserError if the task cannot be run in `trial`. It is called for every row, before any sitting."""

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        """Return the typical duration in seconds."""
        return PANEL_DURATION

    def list_text_keys(self, trial: Trial) -> list[str]:
        """Return the keys of `[text]` that it shows, so that `check` can find those that a translation lacks."""
        return []

    def list_marker_codes(self) -> dict[str, tuple[int, int]]:
        """Return the entries of `marker_codes` that can occur with these parameters."""
        return self.marker_codes

    def list_event_codes(self) -> dict[str, int]:
        """Return the marker codes of the events that a built-in task logs within a phase."""
        return {}

    @property
    def fills_table(self) -> bool:
        """Whether its responses are rows of a table of its own name."""
        return bool(self.columns)

    @property
    def has_correct_answer(self) -> bool:
        """Whether its responses have a value `correct`, which a block's criterion can use."""
        return "correct" in self.columns
