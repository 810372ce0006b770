"""The directory that the app serves, and the user's approvals of plugins."""

from dataclasses import dataclass
from hashlib import sha256
from os import fsencode
from pathlib import Path
from typing import Self

from platformdirs import user_state_path

import cosmopolis

MAX_SEARCH_DEPTH = 3
"""The number of directory levels below the root in which studies are listed."""


class UnapprovedPluginError(Exception):
    """Raised instead of executing a plugin. It is not a UserError, so validation does not collect it."""

    def __init__(self, name: str, source: str, digest: str) -> None:
        super().__init__(name, source, digest)
        self.name, self.source, self.digest = name, source, digest


@dataclass(frozen=True)
class Workspace:
    root: Path
    """The resolved directory. No request can name a path outside it."""
    state_directory: Path
    """The user's own directory for the app's state. A study that is copied from elsewhere cannot bring any."""

    @classmethod
    def from_directory(cls, directory: Path, state_directory: Path | None = None) -> Self:
        if not directory.is_dir():
            raise cosmopolis.UserError(f"There is no directory {directory}.")
        return cls(directory.resolve(), state_directory or user_state_path("cosmopolis", appauthor=False))

    def resolve_path(self, path: str | Path) -> Path:
        """Return `path`, relative to the root, with symbolic links resolved. Raise UserError if it is outside."""
        # The lexical test comes first, because on Windows resolving a UNC path connects to its host.
        if "\0" not in str(path) and (joined := self.root / path).is_relative_to(self.root):
            resolved = joined.resolve()
            if resolved.is_relative_to(self.root):
                return resolved
        raise cosmopolis.UserError(f"'{path}' is outside {self.root}, the directory that the app was opened in.")

    def get_relative_name(self, path: Path) -> str:
        """Return the POSIX path of `path` relative to the root, which is "." for the root itself."""
        return path.relative_to(self.root).as_posix()

    def find_study(self, name: str) -> Path:
        """Return the directory of the study with the relative path `name`, or raise UserError."""
        if not name or not _is_study(directory := self.resolve_path(name)):
            raise cosmopolis.UserError(f"There is no study '{name}' in {self.root}.")
        return directory

    def list_studies(self) -> list[Path]:
        studies = []
        for directory, subdirectory_names, _ in self.root.walk():
            if is_study := _is_study(directory):
                studies.append(directory)
            is_leaf = (is_study and directory != self.root) or (
                len(directory.parts) - len(self.root.parts) == MAX_SEARCH_DEPTH
            )
            subdirectory_names[:] = [] if is_leaf else [n for n in subdirectory_names if not n.startswith(".")]
        return sorted(studies, key=lambda path: str(path).casefold())

    def require_plugin_approval(self, path: Path, source: bytes) -> None:
        """Raise UnapprovedPluginError unless the user has approved exactly this `source` at `path`."""
        path = self.resolve_path(path)
        digest = sha256(fsencode(path) + b"\0" + source).hexdigest()
        if not (self.state_directory / "approved-plugins" / digest).exists():
            raise UnapprovedPluginError(self.get_relative_name(path), source.decode(errors="replace"), digest)

    def approve_plugin(self, digest: str) -> None:
        """Store the approval of the plugin whose UnapprovedPluginError had `digest`."""
        directory = self.state_directory / "approved-plugins"
        directory.mkdir(parents=True, exist_ok=True)
        (directory / bytes.fromhex(digest).hex()).touch()


def _is_study(directory: Path) -> bool:
    return (directory / "study.toml").is_file()
