"""Import a study's plugins, and report their faults by file and line."""

import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from hashlib import sha256
from pathlib import Path
from types import ModuleType

from cosmopolis.errors import Problem, UserError
from cosmopolis.session.task import Task

_guard: ContextVar[Callable[[Path, bytes], object]] = ContextVar("plugin_guard", default=lambda path, source: None)


@contextmanager
def guard_plugins(callback: Callable[[Path, bytes], object]) -> Iterator[None]:
    """Call `callback` before each plugin that this thread would execute inside the `with` block.

    Parameters
    ----------
    callback : callable
        Called with the plugin's path and the exact source that is about to run. It refuses by raising an exception.

    Returns
    -------
    context manager
        It registers `callback` on entry, and restores the previous one on exit.

    Raises
    ------
    Exception
        Whatever `callback` raises propagates from the function that needed the plugin.
    """
    with _guard.set(callback):
        yield


def import_plugin(path: Path, name: str) -> list[type[Task]]:
    """Execute the file at `path`, and return the tasks that it defines. `name` is its path in the study directory."""
    source = path.read_bytes()
    _guard.get()(path, source)
    module = ModuleType(f"cosmopolis_plugin_{sha256(str(path).encode()).hexdigest()[:12]}")
    module.__file__ = str(path)
    # Pydantic resolves annotations through `sys.modules`. Compiling the source leaves no cache in the study directory.
    sys.modules[module.__name__] = module
    with report_plugin_errors({str(path): name}):
        exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
    classes = [value for value in vars(module).values() if isinstance(value, type) and issubclass(value, Task)]
    tasks = [
        task for task in dict.fromkeys(classes) if task.__module__ == module.__name__ and "task_name" in vars(task)
    ]
    if not tasks:
        raise UserError(Problem(name, "", "it defines no task: a subclass of cosmopolis.Task that sets task_name."))
    return tasks


@contextmanager
def report_plugin_errors(names_by_path: Mapping[str, str], remedy: str = "") -> Iterator[None]:
    """Raise an exception that passed through a plugin as a UserError that names the plugin's innermost line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        locations = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        locations += [(error.filename or "", error.lineno)] if isinstance(error, SyntaxError) else []
        locations = [(path, line) for path, line in locations if path in names_by_path]
        if not locations:
            raise
        path, line = locations[-1]
        reason = str(error.msg if isinstance(error, SyntaxError) else error).rstrip(".")
        message = " ".join(filter(None, (f"{type(error).__name__}: {reason}.", remedy)))
        raise UserError(Problem(names_by_path[path], f"line {line}", message)) from error
