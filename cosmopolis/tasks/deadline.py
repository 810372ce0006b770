"""A limit on the time for a response."""

from typing import Annotated

from pydantic import Field

from cosmopolis.session.context import Phase, TaskContext

ResponseTimeLimit = Annotated[
    float | None,
    Field(
        ge=1,
        description="The seconds from the stimulus onset after which the task goes on, and the response and its time "
        "are missing. By default there is no limit.",
    ),
]


def limit_response_time[Value](
    context: TaskContext, phase: str, time_limit: float | None, response: Phase[Value]
) -> Phase[Value | None]:
    """Return the value of `response`, or end `phase` and return None once it has lasted `time_limit` seconds."""
    while True:
        if time_limit and context.in_phase and context.status.phase == phase and context.phase_time > time_limit:
            response.close()
            context.end_phase("time_limit")
            return None
        try:
            next(response)
        except StopIteration as stop:
            value: Value = stop.value
            return value
        yield
