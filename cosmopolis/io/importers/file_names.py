"""Finding the files to import, and reading the columns that `name_pattern` finds in their names."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mode
from typing import NamedTuple

from cosmopolis.errors import UserError
from cosmopolis.io.importers.options import FIELD_PATTERN
from cosmopolis.io.importers.readers.uxf import UXF_RESULTS
from cosmopolis.labels import normalize_unicode
from cosmopolis.study.config_model import normalize_key


class TrackFile(NamedTuple):
    path: Path
    fields: dict[str, str]
    """The values of the fields of `name_pattern`."""
    stem: str
    """The name without its suffix and those values, which is the participant's code if nothing else gives one."""


def list_track_files(paths: Sequence[Path], name_pattern: str | None) -> Iterator[TrackFile]:
    """Yield the files at `paths`. A directory gives its files that match `name_pattern`, or else its UXF sessions."""
    pattern = _compile_name_pattern(name_pattern or "*")
    for path in paths:
        if not path.exists():
            raise UserError(f"There is no file or directory {path}.")
        if not path.is_dir():
            if not (file := _match_name(path, pattern)):
                raise UserError(f"The name {path.name} does not match `name_pattern={name_pattern!r}`.")
            yield file
            continue
        # Excel's lock files start with ~$, and the resource forks of macOS with a dot.
        candidates = [child for child in path.rglob("*" if name_pattern else UXF_RESULTS) if child.name[0] not in "~."]
        files = [_match_name(child, pattern) for child in sorted(candidates, key=_make_sort_key) if child.is_file()]
        if not any(files):
            suffix = mode([child.suffix for child in path.iterdir() if child.suffix] or [".csv"])
            raise UserError(
                f"No file in {path} matches `name_pattern={name_pattern!r}`."
                if name_pattern
                else f"{path} holds no UXF session ({UXF_RESULTS}). For the tables in it, give {path / ('*' + suffix)}"
            )
        yield from filter(None, files)


def _make_sort_key(path: Path) -> str:
    """Return a key under which T2 precedes T10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(12), path.as_posix().lower())


def _compile_name_pattern(name_pattern: str) -> re.Pattern[str]:
    """Return a pattern for the end of a path. A field or * stands for any text within one name."""
    parts, names = [], set()
    for index, text in enumerate(FIELD_PATTERN.split(normalize_unicode(name_pattern).replace("\\", "/"))):
        if index % 2 == 0:
            parts.append(re.escape(re.sub(r"\*+", "*", text)).replace(r"\*", "[^/]*"))
        else:
            name = normalize_key(text)
            parts.append(f"(?P={name})" if name in names else f"(?P<{name}>[^/]+?)")
            names.add(name)
    return re.compile(f"(?:^|/){''.join(parts)}$", re.IGNORECASE)


def _match_name(path: Path, pattern: re.Pattern[str]) -> TrackFile | None:
    text = normalize_unicode(path.absolute().as_posix())
    if not (match := pattern.search(text)):
        return None
    field_indices = {index for name in match.groupdict() for index in range(*match.span(name))}
    name_indices = range(text.rfind("/") + 1, len(text) - len(path.suffix))
    stem = "".join(text[index] for index in name_indices if index not in field_indices)
    # DeepLabCut appends the name of its network to that of the video.
    stem = re.split(r"DLC_|DeepCut_", stem)[0].strip("-_. ")
    return TrackFile(path, match.groupdict(), stem or path.absolute().parent.name)
