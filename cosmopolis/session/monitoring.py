"""Report a sitting's status to a callback, and apply the commands that it returns, outside the frame loop."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from cosmopolis.session.context import TaskContext
from cosmopolis.session.protocols import MAX_NOTE_LENGTH, Command
from cosmopolis.study.compilation import ROUTE_BLOCK
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import City
from cosmopolis.world.map_geometry import describe_city, list_points

type MonitorCallback = Callable[[dict[str, Any]], Iterable[Mapping[str, Any]]]

POLL_INTERVAL = 0.2
_logger = logging.getLogger(__name__)


@contextmanager
def monitor_sitting(
    callback: MonitorCallback, context: TaskContext, trials: Sequence[Trial], commands: deque[Command]
) -> Iterator[None]:
    """Call `callback` with the plan now, and then from a thread with each change of status. See docs/api.md."""
    cities = list({city.points: city for city in (context.study.city, *(t.city.open_graph for t in trials))}.values())
    # The maps are built before the first frame, because on the thread they would hold the GIL for several frames.
    plan = {
        "participant": context.status.participant,
        "sitting": trials[0].sitting,
        "maps": [describe_city(city) for city in cities],
        "trials": [_describe_trial(trial, cities) for trial in trials],
    }
    stop_event = threading.Event()

    def exchange_update(update: dict[str, Any]) -> None:
        try:
            commands.extend(filter(None, (_parse_command(request, context) for request in callback(update))))
        except Exception:
            _logger.exception("The monitor failed. The sitting continues without it.")
            context.status.is_monitored = False
            stop_event.set()

    def poll_status() -> None:
        previous: dict[str, Any] = {}
        city, map_index, is_stopping = None, None, False
        while not is_stopping and context.status.is_monitored:
            is_stopping = stop_event.wait(POLL_INTERVAL)
            if context.scene.city is not city:
                map_index = _find_map_index(city := context.scene.city, cities)
            current = _describe_status(context, map_index)
            exchange_update({key: value for key, value in current.items() if previous.get(key, ...) != value})
            previous = current

    context.status.is_monitored = True
    exchange_update(plan)
    thread = threading.Thread(target=poll_status, name="monitor", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()


def _find_map_index(city: City, cities: Sequence[City]) -> int | None:
    return next((index for index, other in enumerate(cities) if other.points == city.points), None)


def _describe_trial(trial: Trial, cities: Sequence[City]) -> dict[str, Any]:
    city = trial.city.open_graph
    closed_streets = set(city.streets) - set(trial.city.streets) if city is not trial.city else ()
    return {
        "number": trial.number,
        "block": "" if trial.block == ROUTE_BLOCK else trial.block,
        "route": trial.route_name,
        "condition": trial.condition,
        "practice": trial.practice,
        "map": _find_map_index(city, cities),
        "path": list_points(city.trace_path(trial.route.path)) if trial.route else [],
        "closed": [list_points(city.trace_path(street)) for street in closed_streets],
        "start": None if trial.start is None else list_points(trial.origin),
        "goal": None if trial.goal is None else list_points(trial.target),
    }


def _get_step(context: TaskContext) -> str:
    """Return an identifier of what a redo or skip would apply to: the attempt, or else the phase."""
    status, trial = context.status, context.status.trial
    return f"{trial.number}/{status.attempt}" if trial else str(status.phase_count)


def _describe_status(context: TaskContext, map_index: int | None) -> dict[str, Any]:
    status, trial = context.status, context.status.trial
    return {
        "time": round(status.time, 1),
        "trial": trial and trial.number,
        "attempt": status.attempt,
        "step": _get_step(context),
        "task": status.task,
        "phase": status.phase,
        "motion": status.motion,
        "map": map_index,
        "pose": (round(status.x, 2), round(status.y, 2), round(status.heading)),
        "paused": status.paused,
        "operator_paused": status.operator_paused,
        "tracking": status.tracking,
        "frame_count": status.frame_count,
        "late_frame_count": status.late_frame_count,
        "alert": status.alert,
        "interruptions": context.allowed_interruptions,
    }


def _parse_command(request: Mapping[str, Any], context: TaskContext) -> Command | None:
    match request:
        case {"name": "pause" | "continue" as name}:
            return Command("pause", "on" if name == "pause" else "off")
        case {"name": "note", "text": str(text)} if text.strip():
            return Command("note", text.strip()[:MAX_NOTE_LENGTH])
        case {"name": "realign" | "stop" as name}:
            return Command(name)
        case {"name": "redo" | "skip" as name, "step": step} if step == _get_step(context):
            return Command(name)
        case {"name": "redo" | "skip" as name}:
            context.status.alert = f"The {name} was not applied, because the sitting had already moved on."
    return None
