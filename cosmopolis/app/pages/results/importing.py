"""Import of uploaded tracks. The uploads exist only in the job's scratch directory."""

import base64
import json
import re
import shutil
from collections.abc import Callable, Mapping
from contextlib import chdir
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

import cosmopolis
from cosmopolis.app.pages.results.job_routes import start_job
from cosmopolis.app.routing import format_message, get_study_directory, render_template

MAX_FILE_COUNT = 10_000
MAX_LISTED_TRIALS = 200


def _list_fields() -> dict[str, dict[str, Any]]:
    """Return each option's `description`, `default`, `choices` and JSON `type`."""
    fields = {}
    for name, schema in cosmopolis.ImportOptions.model_json_schema()["properties"].items():
        schema = schema | schema.get("anyOf", [{}])[0]
        fields[name] = {
            "description": format_message(schema["description"]),
            "default": schema.get("default"),
            "choices": schema.get("enum", []),
            "type": schema["type"],
        }
    return fields


def _show_form(request: Request) -> Response:
    get_study_directory(request)
    return render_template(request, "results/import.html", fields=_list_fields())


def _parse_options(form: Mapping[str, Any]) -> dict[str, Any]:
    """Convert the form's text to arguments. The API validates their values."""
    options: dict[str, Any] = {}
    for name, field in _list_fields().items():
        if not (text := str(form.get(name, "")).strip()):
            continue
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        if field["type"] == "object":
            if invalid_lines := [line for line in lines if "=" not in line]:
                raise cosmopolis.UserError(f"Each line of `{name}` must be NAME=VALUE, got '{invalid_lines[0]}'.")
            options[name] = {key.strip(): value for key, value in (line.split("=", 1) for line in lines)}
        elif field["type"] == "number":
            try:
                options[name] = float(text)
            except ValueError:
                raise cosmopolis.UserError(f"`{name}` must be a number with a decimal point, got '{text}'.") from None
        else:
            options[name] = lines if field["type"] == "array" and name != "offset" else text
    return options


def _save_upload(upload: UploadFile, directory: Path) -> str:
    """Save `upload` at its relative path in `directory`, and return the first component of that path."""
    parts = (upload.filename or "").split("/")
    if any(not part.strip(". ") or re.search(r"[\\\0]", part) or PurePath(part).drive for part in parts):
        raise cosmopolis.UserError(f"The file name '{upload.filename}' is not allowed. Rename the file.")
    path = directory.joinpath(*parts)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        shutil.copyfileobj(upload.file, file)
    return parts[0]


def _prepare_import(study_directory: Path, form: FormData, scratch_directory: Path) -> Callable[[], Any]:
    options, upload_directory = _parse_options(form), scratch_directory / "uploads"
    uploads = [upload for upload in form.getlist("files") if isinstance(upload, UploadFile) and upload.filename]
    if not uploads:
        raise cosmopolis.UserError("Choose the files or the directory to import.")
    names = list(dict.fromkeys(_save_upload(upload, upload_directory) for upload in uploads))
    if isinstance(upload := form.get("options"), UploadFile) and upload.filename:
        options["options"] = scratch_directory / "options" / _save_upload(upload, scratch_directory / "options")
    operation = _import_tracks if form.get("action") == "import" else _preview_import
    return partial(operation, study_directory, upload_directory, names, options)


async def _start_import(request: Request) -> Response:
    async with request.form(max_files=MAX_FILE_COUNT) as form:
        prepare_operation = partial(_prepare_import, get_study_directory(request), form)
        await run_in_threadpool(start_job, request, "import", prepare_operation)
    return JSONResponse(None)


def _describe_trials(trials: Any) -> dict[str, Any]:
    return {
        "trial_count": len(trials),
        "participant_count": trials["participant"].nunique(),
        "trials": json.loads(trials.head(MAX_LISTED_TRIALS).to_json(orient="records")),
    }


def _preview_import(study: Path, upload_directory: Path, names: list[str], options: dict[str, Any]) -> dict[str, Any]:
    # With relative paths, messages name the files as the user knows them.
    with chdir(upload_directory):
        preview = cosmopolis.preview_import(study, names, **options)
    picture = preview.write_figure(upload_directory.with_name("preview.png")).read_bytes()
    return _describe_trials(preview.trials) | {
        "is_dry_run": True,
        "files": json.loads(preview.files.to_json(orient="records")),
        "warnings": list(map(format_message, preview.warnings)),
        "picture": f"data:image/png;base64,{base64.b64encode(picture).decode()}",
    }


def _import_tracks(study: Path, upload_directory: Path, names: list[str], options: dict[str, Any]) -> dict[str, Any]:
    with chdir(upload_directory):
        return _describe_trials(cosmopolis.import_tracks(study, names, **options))


ROUTES = [Route("/results/import", _show_form), Route("/results/upload", _start_import, methods=["POST"])]
