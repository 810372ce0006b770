"""The report, export and fit: their jobs, and the files that they leave in the study directory."""

import os
import time
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from starlette.requests import Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Route

import cosmopolis
from cosmopolis.app.pages.results.job_routes import start_job
from cosmopolis.app.routing import create_json_route, get_study_directory, get_workspace, render_template
from cosmopolis.atomic_write import DRAFT_PREFIX

OUTPUT_NAMES = {"report": "report.html", "export": "export", "fit": "fit"}
"""The file or directory that each job writes in the study directory."""
REPORT_POLICY = (
    "sandbox allow-scripts allow-downloads; default-src 'none'; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; img-src data:; font-src data:"
)
"""The report of a study from elsewhere may be any HTML. The sandbox denies it the app's origin."""
_CHUNK_BYTES = 1 << 20


def _get_output_path(request: Request, name: str) -> Path:
    if name not in OUTPUT_NAMES:
        raise cosmopolis.UserError(f"There is no output '{name}'.")
    return get_workspace(request).resolve_path(get_study_directory(request) / OUTPUT_NAMES[name])


def _list_files(path: Path) -> list[Path]:
    """Return the files of the output at `path`, without drafts and symbolic links."""
    if path.is_file():
        return [path]
    files = (file for file in path.rglob("*") if not file.relative_to(path).parts[0].startswith(DRAFT_PREFIX))
    return sorted(file for file in files if file.is_file() and not file.is_symlink())


def _describe_outputs(request: Request) -> dict[str, dict[str, Any] | None]:
    participants = get_study_directory(request) / "participants"
    data_files = [*participants.rglob("*.sqlite"), *participants.rglob("*.json")]
    data_time = max((path.stat().st_mtime for path in data_files), default=0)
    outputs: dict[str, dict[str, Any] | None] = dict.fromkeys(OUTPUT_NAMES)
    for name in OUTPUT_NAMES:
        if files := _list_files(path := _get_output_path(request, name)):
            statuses = [file.stat() for file in files]
            output_time = min(status.st_mtime for status in statuses)
            outputs[name] = {
                "time": f"{datetime.fromtimestamp(output_time).astimezone():%Y-%m-%d at %H:%M}",
                "is_outdated": output_time < data_time,
                "byte_count": sum(status.st_size for status in statuses),
                "file_count": len(files),
                "top_level_files": [file.name for file in files if file.parent == path],
            }
    return outputs


def _show_outputs(request: Request) -> Response:
    has_recordings = any((get_study_directory(request) / "participants").rglob("*.sqlite"))
    outputs = _describe_outputs(request)
    return render_template(request, "results/outputs.html", outputs=outputs, has_recordings=has_recordings)


def _show_files(request: Request) -> Response:
    name = request.query_params.get("name", "")
    return render_template(request, "results/files.html", name=name, output=_describe_outputs(request).get(name))


def _start_output(request: Request, body: dict[str, Any]) -> None:
    name = str(body.get("name"))
    operation = partial(_write_output, name, get_study_directory(request), _get_output_path(request, name), body)
    start_job(request, name, lambda _: operation)


def _write_output(name: str, study_directory: Path, path: Path, form: dict[str, Any]) -> dict[str, Any]:
    """Run in the job's process. An empty value in `form` stands for the API's default."""
    start_time, result = time.time(), {}
    arguments = {key: form[key] for key in ("source", "exclusions", "format", "pooling") if form.get(key)}
    arguments |= {"overwrite": bool(form.get("overwrite"))}
    if factors := [factor.strip() for factor in form.get("by", "").split(",") if factor.strip()]:
        arguments["by"] = factors
    if models := form.get("models"):
        arguments["models"] = [] if models == "none" else [models]
    if name == "export":
        files = cosmopolis.export(study_directory, path, identifying=bool(form.get("identifying")), **arguments)
    elif name == "report":
        files = [cosmopolis.write_report(study_directory, path, **arguments)]
    else:
        fit = cosmopolis.fit(study_directory, out=path, **arguments)
        files = [file for file in _list_files(path) if file.stat().st_mtime >= start_time]
        if not fit.converged:
            result["warnings"] = ["Not every fit has converged: see the column “converged”."]
    # With the time at which the data were read, a decision that was made during the job marks the output as outdated.
    for file in files:
        os.utime(file, (start_time, start_time))
    return result


def _send_output(request: Request) -> Response:
    """Send one file of an output, or a whole directory as a ZIP archive. The report opens unless `download` is set."""
    query = request.query_params
    path = _get_output_path(request, name := query.get("name", ""))
    files = _list_files(path)
    if "file" in query:
        files = [file for file in files if file.parent == path and file.name == query["file"]]
    if not files:
        raise cosmopolis.UserError(f"There is no such file in {path}. Make the {name} again.")
    if path.is_dir() and "file" not in query:
        headers = {"Content-Disposition": f'attachment; filename="{name}.zip"'}
        return StreamingResponse(_stream_archive(path, files), media_type="application/zip", headers=headers)
    disposition = "inline" if name == "report" and "download" not in query else "attachment"
    headers = {"Content-Security-Policy": REPORT_POLICY}
    return FileResponse(files[0], headers=headers, filename=files[0].name, content_disposition_type=disposition)


class _ArchiveBuffer(BytesIO):
    """A stream without a position, to which ZipFile writes strictly in order."""

    def tell(self) -> int:
        raise OSError("The archive is not seekable.")

    def drain_bytes(self) -> bytes:
        content = self.getvalue()
        self.seek(0)
        self.truncate()
        return content


def _stream_archive(directory: Path, files: list[Path]) -> Iterator[bytes]:
    """Yield a ZIP archive of `files` in chunks, so that no copy of them is written to disk."""
    buffer = _ArchiveBuffer()
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for file in files:
            name = file.relative_to(directory.parent).as_posix()
            with file.open("rb") as source, archive.open(name, "w", force_zip64=True) as target:
                while chunk := source.read(_CHUNK_BYTES):
                    target.write(chunk)
                    yield buffer.drain_bytes()
    yield buffer.drain_bytes()


ROUTES = [
    Route("/results/outputs", _show_outputs),
    Route("/results/files", _show_files),
    Route("/results/download", _send_output),
    create_json_route("/results/start", _start_output),
]
