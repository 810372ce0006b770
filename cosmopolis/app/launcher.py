"""The desktop launcher, and the address by which a second launch finds the server that is already running."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from os import fsencode
from pathlib import Path
from platform import node

from filelock import FileLock, Timeout

from cosmopolis.app.workspace import Workspace

_STATIC_DIRECTORY = Path(__file__).parent / "static"


def create_launcher(workspace: Workspace) -> Path:
    """Put a launcher that opens the app in `workspace` on the desktop and in the menu, and return the first."""
    import pyshortcuts

    if sys.platform == "win32":
        executable, icon_name = str(Path(sys.executable).with_name("pythonw.exe")), "icon.ico"
    else:
        executable, icon_name = f'"{sys.executable}"', "icon.svg"
    # With -P, no file in the working directory can be imported in place of a library.
    shortcut = pyshortcuts.make_shortcut(
        "-P -m cosmopolis app",
        name=f"Cosmopolis {workspace.root.name.replace('.', ' ')}",
        description="Design, run and read navigation studies",
        icon=str(_STATIC_DIRECTORY / icon_name),
        working_dir=str(workspace.root),
        terminal=False,
        executable=executable,
    )
    return Path(shortcut.desktop_dir, shortcut.target)


@contextmanager
def publish_address(workspace: Workspace, url: str) -> Iterator[str]:
    """Yield the address of the server that already serves `workspace`, or else publish `url` and yield that."""
    directory = workspace.state_directory / "servers"
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = directory / sha256(fsencode(workspace.root) + node().encode()).hexdigest()[:16]
    server_lock = FileLock(path.with_suffix(".lock"))
    with FileLock(directory / "access.lock"):
        try:
            server_lock.acquire(blocking=False)
            path.write_text(url, encoding="utf-8")
        except Timeout:
            url = path.read_text(encoding="utf-8")
    try:
        yield url
    finally:
        server_lock.release()
