"""The sequencing and scoring of choices, for `recognize`, `recall_direction` and `choose_turns`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.study.task_declaration import Column, Score
from cosmopolis.tasks.responding import RESPONSE_TIME_COLUMN
from cosmopolis.world.city import CLOSED, City
from cosmopolis.world.route import TURNS, classify_turn

ITEM_COLUMN = Column("integer", "", "The 1-based position in the order of presentation.")
CORRECT_COLUMN = Column("boolean", "", "Whether the response was correct.")
ACCURACY_SCORE = Score("accuracy", "mean", ("correct",), "", "The proportion of correct responses.")
STREET_COLUMNS = {
    "intersection": Column("text", "", "The intersection of the choice."),
    "arrival": Column("text", "", "The intersection from which it was approached."),
    "correct_street": Column("text", "", "The intersection to which the correct street leads."),
    "response_street": Column("text", "", "The intersection to which the chosen street leads."),
    "correct_angle": Column("number", "degrees", "The turn into the correct street, positive clockwise."),
    "response_angle": Column("number", "degrees", "The turn into the chosen street, positive clockwise."),
    "correct_turn": Column("text", "", "The correct street as left, straight (within 45°) or right."),
    "response_turn": Column("text", "", "The chosen street as left, straight or right."),
    "option_count": Column("integer", "", "The number of streets to choose from."),
    "chance": Column("number", "", "The probability of a correct guess."),
    "correct": CORRECT_COLUMN,
    "response_time": RESPONSE_TIME_COLUMN,
}


def run_items[Item](
    context: TaskContext, items: Sequence[Item], ask: Callable[[Item], Phase[dict[str, Any]]]
) -> Phase[None]:
    """Record the row that `ask` returns for each of `items`, except those that were answered before an interruption."""
    answered_count = len(context.earlier_responses)
    for number, item in enumerate(items[answered_count:], answered_count + 1):
        row = yield from ask(item)
        (context.record_response if number == len(items) else context.record_partial_response)(item=number, **row)


class StreetChoice(NamedTuple):
    """The choice at `node`, on arrival from the node `arrival`. The correct street leads to the node `target`."""

    city: City
    arrival: int
    node: int
    target: int

    @property
    def options(self) -> list[int]:
        """The nodes to which the other streets lead."""
        return [node for node in self.city.neighbours[self.node].tolist() if node not in (CLOSED, self.arrival)]

    @property
    def angles(self) -> list[float]:
        return [self.city.get_turn_angle(self.arrival, self.node, option) for option in self.options]

    @property
    def correct_index(self) -> int:
        return self.options.index(self.target)

    def score_response(self, index: int) -> dict[str, Any]:
        """Return STREET_COLUMNS, except the response time, for the choice of the option `index`."""
        names, options, angles = self.city.names, self.options, self.angles
        row: dict[str, Any] = {"intersection": names[self.node], "arrival": names[self.arrival]}
        for prefix, option in (("correct", self.correct_index), ("response", index)):
            row[f"{prefix}_street"], row[f"{prefix}_angle"] = names[options[option]], angles[option]
            row[f"{prefix}_turn"] = TURNS[classify_turn(angles[option])]
        return row | {"option_count": len(options), "chance": 1 / len(options), "correct": index == self.correct_index}


def list_street_choices(city: City, path: Sequence[int]) -> dict[int, StreetChoice]:
    """Return the choices of `path` by their index in it. A corner without a side street is none, nor is a U-turn."""
    choices = {index: StreetChoice(city, *path[index - 1 : index + 2]) for index in range(1, len(path) - 1)}
    return {i: choice for i, choice in choices.items() if len(choice.options) > 1 and choice.target != choice.arrival}
