"""Answers to questions, pointing errors, and the scores of the SSQ and SBSOD."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cosmopolis.recording.schema import Event
from cosmopolis.study.phase_settings import SCALE_ITEMS

SSQ_CLUSTERS = {
    "nausea": (9.54, (1, 6, 7, 8, 9, 15, 16)),
    "oculomotor": (7.58, (1, 2, 3, 4, 5, 9, 11)),
    "disorientation": (13.92, (5, 8, 10, 11, 12, 13, 14)),
}
"""Weight and items, after Kennedy, Lane, Berbaum and Lilienthal (1993)."""
SSQ_TOTAL_WEIGHT = 3.74
SBSOD_POSITIVE = (1, 3, 4, 5, 7, 9, 14)
"""The items that claim a good sense of direction, after Hegarty, Richardson, Montello, Lovelace and Subbiah (2002)."""


def score_ssq(items: Mapping[int, float]) -> dict[str, float]:
    """Score the 16 symptoms, numbered from 1 and rated 0 to 3. A symptom in two clusters counts twice in the total."""
    sums = {name: sum(items[number] for number in numbers) for name, (_, numbers) in SSQ_CLUSTERS.items()}
    scores = {name: SSQ_CLUSTERS[name][0] * total for name, total in sums.items()}
    return {
        name: round(score, 2) for name, score in (scores | {"total": SSQ_TOTAL_WEIGHT * sum(sums.values())}).items()
    }


def score_sbsod(items: Mapping[int, float]) -> dict[str, float]:
    """Score the 15 items, rated 1 (strongly agree) to 7 (strongly disagree). Higher is a better sense of direction."""
    scored = [8 - value if number in SBSOD_POSITIVE else value for number, value in items.items()]
    return {"total": sum(scored) / len(scored)}


_SCORERS = {"ssq": score_ssq, "sbsod": score_sbsod}


def list_answers(events: Iterable[Event]) -> Iterator[dict[str, Any]]:
    """Yield a sitting's answers. One given after a trial, such as the sickness rating, gets that attempt's keys."""
    latest_attempt: dict[str, int | None] = {}
    for event in events:
        details = event.details
        if event.trial is not None:
            latest_attempt = {"trial": event.trial, "attempt": event.attempt}
        if event.event == "answer":
            kind = "choice" if isinstance(details["value"], str) else "value"
            answer = {"question": details["question"], "when": details["when"], kind: details["value"]}
            answer["correct"] = details.get("correct")
        elif event.event == "pointing":
            answer = {"question": f"pointing_{details['target']}", "when": "trial", "value": details["error"]}
            answer["column"] = f"{answer['question']}_error"
        else:
            continue
        yield (
            answer
            | {"time": event.time, "latency": details["latency"]}
            | (latest_attempt if answer["when"] == "trial" else {})
        )


def score_questionnaires(answers: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Yield one sitting's scores. A repeated item uses its last answer, and a score with a missing item is NaN."""
    administrations: dict[tuple[str, str], list[dict[int, float]]] = defaultdict(lambda: [{}])
    for answer in answers:
        scale, _, number = answer["question"].rpartition("_")
        if scale in _SCORERS and number.isdecimal() and 1 <= int(number) <= SCALE_ITEMS[scale] and "value" in answer:
            item_sets = administrations[scale, answer["when"]]
            if int(number) <= max(item_sets[-1], default=0):
                item_sets.append({})
            item_sets[-1][int(number)] = answer["value"]
    for (scale, when), item_sets in administrations.items():
        items = max(reversed(item_sets), key=len)
        filled = dict.fromkeys(range(1, SCALE_ITEMS[scale] + 1), float("nan")) | items
        for score, value in _SCORERS[scale](filled).items():
            yield {"when": when, "scale": scale, "score": score, "value": value, "answered": len(items)}
