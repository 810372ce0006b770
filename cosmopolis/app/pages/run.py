"""The page Run: enrolment, the device check, rehearsals and the live view."""

import asyncio
import json
from collections.abc import AsyncIterator
from datetime import datetime
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

import cosmopolis
from cosmopolis.app.activity import ActivityStore
from cosmopolis.app.routing import (
    Page,
    create_json_route,
    describe_problems,
    format_message,
    get_study_directory,
    get_workspace,
    render_template,
)

_STREAM_INTERVAL = 0.2
_REHEARSAL_OPTIONS: dict[str, Any] = {
    "participant": "Rehearsal",
    "autopilot": "sequence2",
    "parameters": {"w": 0.01, "u": 0.01, "s": 10},
}
"""A navigator that seldom errs, so that a rehearsal takes about as long as the study's estimate."""
_FAST_FRAME_RATE = 20


def _get_store(request: Request) -> ActivityStore:
    return ActivityStore.from_workspace(get_workspace(request))


def show_run_page(request: Request) -> Response:
    get_study_directory(request)
    return render_template(request, "run.html")


def show_enrolment(request: Request) -> Response:
    enrolment = cosmopolis.describe_enrolment(get_study_directory(request))
    for participant in enrolment["due"]:
        participant["date"] = f"{datetime.fromisoformat(participant['utc']).astimezone():%Y-%m-%d %H:%M}"
    enrolment["warnings"] = list(map(format_message, enrolment["warnings"]))
    enrolment["problems"] = describe_problems(cosmopolis.UserError(*enrolment["problems"]))
    return render_template(request, "run-enrolment.html", **enrolment)


def _start_activity(request: Request, kind: str, **options: Any) -> str:
    return _get_store(request).start_process(get_workspace(request), kind, get_study_directory(request), options)


def start_participant(request: Request, body: dict[str, Any]) -> str:
    entries: dict[str, Any] = {name: body.get(name) for name in ("participant", "group", "intake")}
    if problems := cosmopolis.validate_enrolment(get_study_directory(request), **entries):
        raise cosmopolis.UserError(*problems)
    return _start_activity(request, "sitting", display=body["display"], **entries)


def resume_participant(request: Request, body: dict[str, Any]) -> str:
    """Start the sitting that the page showed as due. If another has become due since, `run` refuses."""
    options = {name: body[name] for name in ("participant", "sitting", "display")}
    return _start_activity(request, "sitting", resume=True, **options)


def start_rehearsal(request: Request, body: dict[str, Any]) -> str:
    options = _REHEARSAL_OPTIONS | {"group": body.get("group"), "display": body["display"]}
    if body["display"] == "fast":
        options |= {"display": "none", "fast": True, "frame_rate": _FAST_FRAME_RATE}
    return _start_activity(request, "rehearsal", data_directory=_get_store(request).rehearsal_directory, **options)


def start_device_check(request: Request, body: dict[str, Any]) -> str:
    # The check sends trigger codes, which would corrupt the EEG record of a sitting that a terminal has started.
    for participant in cosmopolis.describe_enrolment(get_study_directory(request))["due"]:
        if participant["state"] == "running":
            raise cosmopolis.UserError(f"{participant['participant']} is being run, so the devices are in use.")
    return _start_activity(request, "devices", display=body["display"])


def save_headset_settings(request: Request, body: dict[str, Any]) -> None:
    study_directory = get_study_directory(request)
    get_workspace(request).resolve_path(study_directory / "rig.toml")
    cosmopolis.save_headset_settings(study_directory, **body)


async def stream_activity(request: Request) -> Response:
    """Send the activity's record whenever it changes, with its new status updates."""
    study_directory, store, workspace = get_study_directory(request), _get_store(request), get_workspace(request)

    async def generate_events() -> AsyncIterator[str]:
        previous: dict[str, Any] | None = {}
        offset = 0
        while not request.app.state.server.is_stopping:
            record, updates, offset = await run_in_threadpool(store.read_updates, (previous or {}).get("id"), offset)
            is_same_study = record is not None and Path(record["study"]) == study_directory
            if record != previous or (updates and is_same_study):
                event: dict[str, Any] = (
                    {"activity": record, "updates": updates} if is_same_study else {"activity": None}
                )
                if record and not is_same_study and "result" not in record:
                    path = Path(record["study"])
                    name = workspace.get_relative_name(path) if path.is_relative_to(workspace.root) else None
                    event["elsewhere"] = {"kind": record["kind"], "study": name}
                yield f"data: {json.dumps(event)}\n\n"
            previous = record
            await asyncio.sleep(_STREAM_INTERVAL)

    return StreamingResponse(generate_events(), media_type="text/event-stream")


PAGE = Page(
    "Run",
    "/run",
    20,
    [
        Route("/run", show_run_page),
        Route("/run/enrolment", show_enrolment),
        Route("/run/events", stream_activity),
        create_json_route("/run/start", start_participant),
        create_json_route("/run/resume", resume_participant),
        create_json_route("/run/rehearse", start_rehearsal),
        create_json_route("/run/check", start_device_check),
        create_json_route("/run/headset-settings", save_headset_settings),
        create_json_route("/run/command", lambda request, body: _get_store(request).send_command(body.pop("id"), body)),
        create_json_route("/run/dismiss", lambda request, body: _get_store(request).dismiss_result(body["id"])),
    ],
)
