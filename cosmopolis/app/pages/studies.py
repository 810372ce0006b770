"""The page Studies: the studies in the workspace, and new ones from a template or an OpenStreetMap file."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock, get_ident
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

import cosmopolis
from cosmopolis.app.activity import ActivityStore
from cosmopolis.app.routing import (
    Page,
    create_json_route,
    format_message,
    get_study_directory,
    get_workspace,
    render_template,
)
from cosmopolis.app.thumbnail import EMPTY_THUMBNAIL, draw_thumbnail

_NAME_PATTERN = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))\w([\w .()+,-]{0,78}[\w)])?", re.IGNORECASE)
"""The names that are valid for a directory on every system."""
_log_lock = Lock()


def show_studies(request: Request) -> Response:
    workspace = get_workspace(request)
    record = ActivityStore.from_workspace(workspace).read_record()
    active_directory = Path(record["study"]) if record and "result" not in record else None
    studies = [
        {
            "name": workspace.get_relative_name(directory),
            "label": workspace.get_relative_name(directory) if directory != workspace.root else directory.name,
            "recording_count": sum(1 for _ in directory.glob("participants/**/*.sqlite")),
            "edited": datetime.fromtimestamp((directory / "study.toml").stat().st_mtime),
            "is_active": directory == active_directory,
        }
        for directory in workspace.list_studies()
    ]
    return render_template(request, "studies.html", studies=studies, templates=cosmopolis.describe_templates())


def send_study_thumbnail(request: Request) -> Response:
    try:
        thumbnail = draw_thumbnail(get_study_directory(request))
    except cosmopolis.UserError:
        thumbnail = EMPTY_THUMBNAIL
    return Response(thumbnail, media_type="image/svg+xml")


@cache
def _draw_template_thumbnail(template: str) -> str:
    with TemporaryDirectory() as directory:
        return draw_thumbnail(cosmopolis.new_study(directory, template))


def send_template_thumbnail(request: Request) -> Response:
    return Response(_draw_template_thumbnail(request.path_params["template"]), media_type="image/svg+xml")


def _choose_new_directory(request: Request, name: str) -> Path:
    if not _NAME_PATTERN.fullmatch(name := name.strip()):
        raise cosmopolis.UserError(
            f"'{name}' cannot be a directory's name. Use up to 80 letters and digits, with spaces or - _ . between."
        )
    workspace = get_workspace(request)
    if any(path.name.casefold() == name.casefold() for path in workspace.root.iterdir()):
        raise cosmopolis.UserError(f"{workspace.root} already has '{name}'. Choose another name.")
    return workspace.resolve_path(name)


def create_template_study(request: Request, body: dict[str, Any]) -> dict[str, str]:
    return {"study": cosmopolis.new_study(_choose_new_directory(request, body["name"]), body["template"]).name}


@contextmanager
def _collect_log_lines() -> Iterator[list[str]]:
    """Collect the lines that this thread logs."""
    logger, thread_id = logging.getLogger("cosmopolis"), get_ident()
    lines: list[str] = []

    def collect_record(record: logging.LogRecord) -> bool:
        if record.thread == thread_id:
            lines.extend(format_message(record.getMessage()).splitlines())
        return False

    (handler := logging.Handler()).addFilter(collect_record)
    with _log_lock:
        previous_level = logger.level
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        try:
            yield lines
        finally:
            logger.removeHandler(handler)
            logger.setLevel(previous_level)


def _import_osm_file(request: Request, path: Path) -> dict[str, Any]:
    query = request.query_params
    directory = _choose_new_directory(request, query["name"])
    merge_distance = float(query["merge_distance"]) if query["merge_distance"] else None
    with _collect_log_lines() as lines:
        cosmopolis.new_study(directory, osm=path, bbox=query["bbox"].strip() or None, merge_distance=merge_distance)
    return {"study": directory.name, "summary": lines}


async def create_osm_study(request: Request) -> Response:
    """Create a study from the OpenStreetMap file that is the request's body."""
    with TemporaryDirectory() as directory:
        # The name gives the format, and the study's title.
        path = Path(directory) / (re.sub(r"[^\w .-]", "_", request.query_params["file"]).strip(". ") or "map")
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        return JSONResponse(await run_in_threadpool(_import_osm_file, request, path))


PAGE = Page(
    "Studies",
    "/",
    None,
    [
        Route("/", show_studies),
        Route("/studies/thumbnail.svg", send_study_thumbnail),
        Route("/studies/templates/{template}.svg", send_template_thumbnail),
        create_json_route("/studies/new", create_template_study),
        Route("/studies/osm", create_osm_study, methods=["POST"]),
    ],
)
