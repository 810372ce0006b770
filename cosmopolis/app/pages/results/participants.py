"""The list of participants, one participant's trials, and the decisions about them."""

from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

import cosmopolis
from cosmopolis.app.pages.results.job_routes import discard_jobs
from cosmopolis.app.pages.results.outputs import OUTPUT_NAMES
from cosmopolis.app.routing import create_json_route, format_message, get_study_directory, render_template
from cosmopolis.labels import normalize_label


def _show_list(request: Request) -> Response:
    """Render the list without reading frames. The page then requests the data quality."""
    rows, _ = cosmopolis.read_status(get_study_directory(request), quick=True)
    return render_template(request, "results/list.html", rows=rows)


def _measure_quality(request: Request, _: dict[str, Any]) -> dict[str, Any]:
    rows, messages = cosmopolis.read_status(get_study_directory(request))
    return {"rows": rows, "warnings": list(map(format_message, messages))}


def _show_participant(request: Request) -> Response:
    description = cosmopolis.describe_participant(get_study_directory(request), request.query_params.get("code", ""))
    return render_template(request, "results/participant.html", person=description)


def _apply_decision(request: Request, body: dict[str, Any]) -> str | None:
    """Apply `body["action"]`, and return the participant's code afterwards, or None if they are erased."""
    study_directory, code = get_study_directory(request), str(body.get("code"))
    if cosmopolis.describe_participant(study_directory, code, attempts=False)["revision"] != body.get("revision"):
        raise cosmopolis.UserError(f"{code} has been changed elsewhere, so nothing was done. Reload this page.")
    is_undo, reason = bool(body.get("undo")), str(body.get("reason", ""))
    match body.get("action"):
        case "exclude":
            cosmopolis.exclude(study_directory, code, trial=body.get("trial"), reason=reason, undo=is_undo)
        case "amend":
            changes = cosmopolis.amend(study_directory, code, reason=reason, undo=is_undo, **_select_changes(body))
            return str(changes["code"][1]) if "code" in changes else code
        case "withdraw" | "erase" as action:
            if action == "erase" and normalize_label(str(body.get("confirmation"))) != normalize_label(code):
                raise cosmopolis.UserError(f"Type {code} to confirm the erasure.")
            if not is_undo:  # A job that has already read the participant would publish their data afterwards.
                discard_jobs(study_directory, [*OUTPUT_NAMES, "import"])
            cosmopolis.withdraw(study_directory, code, erase=action == "erase", undo=is_undo)
            return None if action == "erase" else code
        case action:
            raise cosmopolis.UserError(f"There is no action '{action}'.")
    return code


def _select_changes(body: dict[str, Any]) -> dict[str, Any]:
    changes = body.get("changes", {})
    if not changes and not body.get("undo"):
        raise cosmopolis.UserError("No value was changed.")
    intake = {name.removeprefix("intake."): value for name, value in changes.items() if name.startswith("intake.")}
    return {"code": changes.get("code"), "group": changes.get("group"), "intake": intake}


def _lift_erasure(request: Request, body: dict[str, Any]) -> None:
    study_directory, code = get_study_directory(request), str(body.get("code"))
    rows, _ = cosmopolis.read_status(study_directory, quick=True)
    # For a listed code, the same call would reinstate a participant who has withdrawn.
    if normalize_label(code) in (normalize_label(row["participant"]) for row in rows):
        raise cosmopolis.UserError(f"{code} is in the list of participants, and is not erased.")
    cosmopolis.withdraw(study_directory, code, undo=True)


ROUTES = [
    Route("/results", _show_list),
    Route("/results/participant", _show_participant),
    create_json_route("/results/quality", _measure_quality),
    create_json_route("/results/decision", _apply_decision),
    create_json_route("/results/lift-erasure", _lift_erasure),
]
