"""The walk of the task `choose_turns`. The participant is carried, so its decisions are responses and not a track."""

from typing import Any, NamedTuple

from cosmopolis.recording.attempts import Attempt
from cosmopolis.world.visits import Visit


class Choice(NamedTuple):
    arrival: int
    visits: list[Visit]
    """The intersection, from the onset of the choice to the response, and the one to which the chosen street leads."""
    is_correct: bool


def list_choices(attempt: Attempt) -> list[Choice]:
    get_node_index, choices, onset = attempt.trial.city.get_node_index, [], None
    for event in attempt.events:
        if event.event == "choice_onset":
            onset = event.details["phase_time"]
        elif event.event == "response" and onset is not None and event.frame in attempt.reproduction:
            row = event.details["values"]
            arrival, node, chosen = (get_node_index(row[key]) for key in ("arrival", "intersection", "response_street"))
            end = onset + row["response_time"]
            choices.append(Choice(arrival, [Visit(node, onset, end, 0), Visit(chosen, end, end, 0)], row["correct"]))
    return choices


def measure_choices(choices: list[Choice]) -> dict[str, Any]:
    """Return the columns of `trials` that apply to choices. A success has no wrong choice."""
    wrong_numbers = [number for number, choice in enumerate(choices, 1) if not choice.is_correct]
    return {
        "success": not wrong_numbers,
        "exact": not wrong_numbers,
        "moves": len(choices),
        "wrong_turns": len(wrong_numbers),
        "first_deviation": wrong_numbers[0] if wrong_numbers else None,
    }
