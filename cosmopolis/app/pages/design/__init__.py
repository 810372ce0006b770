"""The Design page. The browser holds the draft's texts and sends them with each request, so the server has no state."""

from base64 import b64encode
from threading import Lock
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

import cosmopolis
from cosmopolis.app.pages.design.pictures import render_picture
from cosmopolis.app.routing import (
    Page,
    create_json_route,
    describe_problems,
    format_message,
    get_study_directory,
    get_workspace,
    render_template,
)
from cosmopolis.app.workspace import UnapprovedPluginError

type Body = dict[str, Any]

_check_lock = Lock()
"""Fonts and Panda3D's loaders are shared between checks, and are not thread-safe."""
_save_lock = Lock()


def show_page(request: Request) -> Response:
    get_study_directory(request)
    return render_template(request, "design.html")


def _create_draft(request: Request, body: Body) -> cosmopolis.StudyDraft:
    saved_texts, resolve_path = body.get("saved_texts", {}), get_workspace(request).resolve_path
    return cosmopolis.StudyDraft(get_study_directory(request), body.get("texts", {}), saved_texts, resolve_path)


def _describe_draft(draft: cosmopolis.StudyDraft) -> Body:
    with _check_lock:
        try:
            result: Body = draft.check_design() | {"unapproved_plugin": None}
        except UnapprovedPluginError as error:
            result = draft.check_design(run_plugins=False) | {"unapproved_plugin": error.name}
    if design := result["design"]:
        design["warnings"] = list(map(format_message, design["warnings"]))
    problems = describe_problems(cosmopolis.UserError(*result["problems"]))
    return result | {"problems": problems, "texts": draft.texts, "saved_texts": draft.saved_texts}


def describe_context(request: Request, body: Body) -> Body:
    draft = _create_draft(request, body)
    return {"schemas": draft.describe_schemas(), "participant_count": draft.count_participants()}


def apply_edits(request: Request, body: Body) -> Body:
    draft = _create_draft(request, body)
    for edit in body.get("edits", ()):
        draft = draft.apply_edit(**edit)
    return _describe_draft(draft)


def merge_saved_files(request: Request, body: Body) -> Body | None:
    """Return the draft with the files' outside changes, or None if there are none."""
    draft = _create_draft(request, body)
    merged, conflicts = draft.merge_saved_files()
    return None if merged.saved_texts == draft.saved_texts else _describe_draft(merged) | {"conflicts": conflicts}


def review_changes(request: Request, body: Body) -> Body:
    draft = _create_draft(request, body)
    participant_count = draft.count_participants()
    changes = draft.describe_changes() if participant_count and body["is_valid"] else []
    return {"participant_count": participant_count, "changes": changes}


def save_draft(request: Request, body: Body) -> dict[str, str]:
    with _save_lock:
        return _create_draft(request, body).save_files().saved_texts


def load_plugins(request: Request, body: Body) -> None:
    """Raise UnapprovedPluginError for each plugin in turn, so that the browser asks the user."""
    with _check_lock:
        _create_draft(request, body).check_design()


def render_view(request: Request, body: Body) -> str:
    draft = _create_draft(request, body)
    png = render_picture(draft.directory, draft.texts, **body["view"])
    return f"data:image/png;base64,{b64encode(png).decode()}"


_HANDLERS = {
    "context": describe_context,
    "edit": apply_edits,
    "merge": merge_saved_files,
    "review": review_changes,
    "save": save_draft,
    "plugins": load_plugins,
    "view": render_view,
}
PAGE = Page(
    "Design",
    "/design",
    10,
    [Route("/design", show_page), *(create_json_route(f"/design/{name}", call) for name, call in _HANDLERS.items())],
)
