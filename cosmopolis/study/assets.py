"""The images, glTF models and font that a study loads from its directory."""

import json
import re
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from cosmopolis.errors import Problem, UserError, collect_errors, suggest
from cosmopolis.labels import normalize_label
from cosmopolis.study.settings import Settings
from cosmopolis.world.city import City
from cosmopolis.world.landmarks import PATTERN_PREFIX, list_catalogue_landmarks

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")
MODEL_SUFFIXES = (".glb", ".gltf")
MAX_ASSET_BYTES = 200_000_000
"""The limit for all assets of a study together, because every recording stores a copy."""


def normalize_landmark_name(name: str) -> str:
    """Return the POSIX path of a file, or the lower-case name of a catalogue landmark."""
    return PurePosixPath(name.strip().replace("\\", "/")).as_posix() if is_asset_path(name) else name.strip().lower()


def resolve_study_file(study_directory: Path | None, relative_path: str) -> Path:
    """Find a file regardless of letter case and Unicode normalization, which differ between operating systems."""
    if study_directory is None:
        raise UserError(f"{relative_path!r} is a file, so the study needs a `directory`.")
    missing_message = f"there is no file {relative_path!r} inside the study directory."
    if re.search(r"[\x00-\x1f]", relative_path):
        raise UserError(f"{missing_message} Write paths with / and not \\.")
    path = study_directory
    for part in PurePosixPath(relative_path).parts:
        entries = sorted(entry.name for entry in path.iterdir()) if path.is_dir() else []
        matches = [part] if part in entries else [e for e in entries if normalize_label(e) == normalize_label(part)]
        if len(matches) != 1:
            raise UserError(f"{missing_message} {suggest(part, entries)}")
        path /= matches[0]
    if not path.is_file():
        raise UserError(missing_message)
    return path


def read_assets(
    settings: Settings, city: City, study_directory: Path | None, problems: list[Problem]
) -> dict[str, bytes]:
    """Return each asset's content by relative path. Missing files and unknown landmarks are appended to `problems`."""
    assets: dict[str, bytes] = {}
    for intersection, written_name in settings.landmarks.list_placed():
        with collect_errors(problems, f"landmarks.place.{intersection}"):
            read_landmark_files(normalize_landmark_name(written_name), study_directory, assets)
    if city.scene:
        with collect_errors(problems, "scene", PurePosixPath(settings.city).name):
            _read_with_dependencies(city.scene, study_directory, assets)
    if settings.text.font:
        with collect_errors(problems, "text.font"):
            read_asset(settings.text.font, study_directory, assets)
    return assets


def read_landmark_files(name: str, study_directory: Path | None, assets: dict[str, bytes]) -> None:
    """Add the files of the landmark or picture `name` to `assets`. Raise UserError if it is unknown."""
    if is_asset_path(name):
        _read_with_dependencies(name, study_directory, assets)
    elif name not in list_catalogue_landmarks() and not re.fullmatch(rf"{PATTERN_PREFIX}[1-9]\d{{0,4}}", name):
        suffixes = ", ".join(IMAGE_SUFFIXES + MODEL_SUFFIXES)
        hint = suggest(name, list_catalogue_landmarks())
        raise UserError(f"'{name}' is neither a known landmark nor a file ({suffixes}). {hint}")


def read_asset(relative_path: str, study_directory: Path | None, assets: dict[str, bytes]) -> bytes:
    """Return a file's content from `assets`, to which it is added on first use."""
    if relative_path not in assets:
        path = resolve_study_file(study_directory, relative_path)
        if sum(map(len, assets.values())) + path.stat().st_size > MAX_ASSET_BYTES:
            raise UserError(
                f"with '{relative_path}', the study's files exceed the limit of {MAX_ASSET_BYTES // 10**6} MB."
            )
        assets[relative_path] = path.read_bytes()
    return assets[relative_path]


def _read_with_dependencies(relative_path: str, study_directory: Path | None, assets: dict[str, bytes]) -> None:
    content = read_asset(relative_path, study_directory, assets)
    for uri in _list_gltf_uris(content) if relative_path.lower().endswith(".gltf") else ():
        read_asset((PurePosixPath(relative_path).parent / uri).as_posix(), study_directory, assets)


def is_asset_path(landmark_name: str) -> bool:
    return landmark_name.strip().lower().endswith(IMAGE_SUFFIXES + MODEL_SUFFIXES)


def _list_gltf_uris(content: bytes) -> list[str]:
    """Return the relative paths of the external buffers and images of a .gltf file."""
    try:
        model = json.loads(content)
        uris = [entry.get("uri", "data:") for entry in model.get("buffers", []) + model.get("images", [])]
        return [unquote(uri) for uri in uris if not uri.startswith("data:")]
    except ValueError, AttributeError, TypeError, RecursionError:
        raise UserError("this is not a glTF file.") from None
