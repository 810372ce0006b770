"""What a page module uses: its declaration, the request's study, templates, JSON endpoints and error responses."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Route

import cosmopolis
from cosmopolis.app.workspace import UnapprovedPluginError, Workspace

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("cosmopolis.app"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Page:
    """A page's routes, and its tab among those of an open study."""

    title: str
    path: str
    """The URL path that the tab opens, such as "/run"."""
    order: int | None
    """The tab's sort key. A page with None has no tab."""
    routes: Sequence[BaseRoute]


def get_workspace(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


def get_study_directory(request: Request) -> Path:
    """Return the directory that the query parameter `study` names, or raise UserError."""
    return get_workspace(request).find_study(request.query_params.get("study", ""))


def render_template(request: Request, template_name: str, **context: Any) -> HTMLResponse:
    """Render a page or a fragment. The template also gets `study`, `tabs`, `path`, `workspace` and `make_url`."""
    study, workspace = request.query_params.get("study", ""), get_workspace(request)

    def make_url(path: str, **query: Any) -> str:
        query = ({"study": study} if study else {}) | query
        return f"{path}?{urlencode(query)}" if query else path

    shared_context = {
        "study": study,
        "study_label": workspace.root.name if study == "." else study,
        "tabs": request.app.state.tabs,
        "path": request.url.path,
        "workspace": workspace,
        "make_url": make_url,
    }
    return HTMLResponse(_TEMPLATES.get_template(template_name).render(shared_context | context))


def create_json_route(path: str, handler: Callable[[Request, dict[str, Any]], Any]) -> Route:
    """Create a POST route that calls `handler(request, body)` in a worker thread, and sends its result as JSON."""

    async def respond(request: Request) -> Response:
        try:
            body = await request.json()
        except ValueError:
            body = None
        if not isinstance(body, dict):
            return Response("The request body must be a JSON object.", 400)
        return JSONResponse(await run_in_threadpool(handler, request, body))

    return Route(path, respond, methods=["POST"])


def format_message(message: object) -> str:
    """Rewrite API references: `merge_distance` becomes “merge distance”, and `display="desktop"` “display: desktop”."""

    def format_reference(match: re.Match[str]) -> str:
        name, value = match[1].replace("_", " "), (match[2] or "").strip("'\"")
        return f"“{name}: {value}”" if value and value != "True" else f"“{name}”"

    text = str(message).replace("pass `", "choose `")
    return re.sub(r"`(\w+)(?:=([^`\n]+)|\([^`\n]*\))?`", format_reference, text)


def describe_problems(error: Exception) -> list[dict[str, str]]:
    """Return the `file`, `key`, `message` and whole `text` of each problem of a UserError or OSError."""
    problems = error.details if isinstance(error, cosmopolis.UserError) else [cosmopolis.Problem("", "", str(error))]
    return [
        {"file": p.file, "key": p.key, "message": format_message(p.message), "text": format_message(p)}
        for p in problems
    ]


def describe_error(error: Exception) -> dict[str, Any]:
    """Return the `plugin` that needs approval, or else the `problems`."""
    if isinstance(error, UnapprovedPluginError):
        return {"plugin": vars(error), "problems": []}
    return {"plugin": None, "problems": describe_problems(error)}


def respond_to_error(request: Request, error: Exception) -> Response:
    """Send a user's error as a page, or as JSON to a script. Its status is 200, as it is no fault of the app."""
    details = describe_error(error)
    if request.headers.get("sec-fetch-mode") == "navigate":
        return render_template(request, "error.html", **details)
    return JSONResponse(details, headers={"Cosmopolis-Error": "1"})
