"""The task `instructions`."""

from typing import Annotated

from pydantic import Field

from cosmopolis.session.board import PictureItem
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.task import Picture, Task

OptionalPicture = Annotated[
    Picture | None,
    Field(
        description="A picture under the text: the path of a PNG or JPEG file in the study directory, or a landmark."
    ),
]


class ShowInstructions(Task):
    """Reads a text, and confirms."""

    task_name = "instructions"

    text: str = Field(min_length=1, description="The text.")
    picture: OptionalPicture = None

    def run(self, context: TaskContext) -> Phase[None]:
        yield from context.show_instructions(self.text, pictures=(PictureItem(self.picture),) if self.picture else ())
