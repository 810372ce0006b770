"""Print the API's errors, warnings and log records, with its parameters written as command-line options."""

import ast
import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer

import cosmopolis
from cosmopolis.errors import DataWarning

# API names whose command or option is not the same word with hyphens.
_COMMAND_NAMES = {
    "check_devices": "devices", "check_study": "check", "generate_routes": "routes", "import_tracks": "import",
    "new_study": "new", "write_movie": "movie", "write_report": "report",
}  # fmt: skip
_OPTION_NAMES = {
    "columns": "column", "models": "model", "parameters": "set", "priors": "prior", "tables": "table", "values": "set",
}  # fmt: skip


def translate_message(message: str) -> str:
    """Rewrite each API reference in backticks for the command line.

    `scale` becomes --scale, `display="desktop"` becomes --display desktop, and `withdraw("my-study", erase=True)`
    becomes cosmopolis withdraw my-study --erase. Other text in backticks is unchanged.
    """
    return re.sub(r"`([^`\n]+)`", lambda match: _translate_reference(match[1]) or match[0], message)


def _translate_reference(reference: str) -> str | None:
    try:
        match ast.parse(f"_({reference})", mode="eval").body:
            case ast.Call(args=[ast.Name(id=name)], keywords=[]):
                return _format_option_name(name)
            case ast.Call(args=[ast.Call(func=ast.Name(id=name)) as call], keywords=[]) if name in dir(cosmopolis):
                return " ".join(["cosmopolis", _COMMAND_NAMES.get(name, name), *_format_arguments(call)])
            case ast.Call(args=[]) as call:
                return " ".join(_format_arguments(call))
    except SyntaxError, ValueError:
        pass
    return None


def _format_arguments(call: ast.Call) -> Iterator[str]:
    yield from map(_format_value, call.args)
    for keyword in call.keywords:
        option = _format_option_name(keyword.arg or "")
        match keyword.value:
            case ast.Constant(value=True):
                yield option
            case ast.Dict(keys=keys, values=values):
                for key, value in zip(keys, values, strict=True):
                    yield f"{option} {_format_value(key)}={_format_value(value)}"
            case ast.List(elts=values):
                yield from (f"{option} {_format_value(value)}" for value in values)
            case value:
                yield f"{option} {_format_value(value)}"


def _format_option_name(parameter: str) -> str:
    return f"--{_OPTION_NAMES.get(parameter, parameter).replace('_', '-')}"


def _format_value(node: ast.expr | None) -> str:
    """Format a literal, or a placeholder such as MODEL. Double quotes work in POSIX shells, PowerShell and cmd."""
    match node:
        case ast.Constant(value=str(text)):
            return text if re.fullmatch(r"[\w.,:/+-]*", text) else f'"{text}"'
        case ast.Tuple(elts=items):
            return ",".join(map(_format_value, items))
    return ast.unparse(node) if node else ""


def print_message(message: object) -> None:
    """Print a message from the API on standard error."""
    typer.echo(translate_message(str(message)), err=True)


class _TerminalHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_message(self.format(record))


@contextmanager
def print_api_messages() -> Iterator[None]:
    """Print warnings, log records and errors. A `UserError` or `OSError` exits with status 1 and no traceback."""
    logger, handler = logging.getLogger("cosmopolis"), _TerminalHandler()
    previous_level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings(action="default", category=DataWarning):
            warnings.showwarning = lambda message, *_, **__: print_message(f"Warning: {message}")
            yield
    except (cosmopolis.UserError, OSError) as error:
        for problem in error.problems if isinstance(error, cosmopolis.UserError) else [error]:
            print_message(f"Error: {problem}")
        sys.exit(1)
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)
