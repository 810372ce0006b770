"""The `cosmopolis` command. Each module here holds one subcommand, a thin call into the API."""

import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated

import typer

from cosmopolis.cli.messages import print_api_messages
from cosmopolis.cli.progress_bars import show_progress_bars
from cosmopolis.garbage_collection import defer_garbage_collection

# In the order of a study's life, which is the order of `--help`.
COMMANDS = (
    "app_", "launcher", "demo", "new", "check", "schema", "routes", "preview", "movie", "devices", "run",
    "status", "withdraw", "exclude", "amend", "import_",
    "export", "simulate", "fit", "recover", "power", "report", "replay",
)  # fmt: skip
_REAL_TIME_COMMANDS = ("app_", "demo", "preview", "devices", "run", "replay")

app = typer.Typer(
    help="Navigation experiments in virtual towns, mazes and arenas, from design to fitted Bayesian navigator.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name in COMMANDS:
    _command = import_module(f"{__name__}.{_name}").run_command
    # Most of a short command's garbage collections would scan the libraries that it is importing.
    app.command(_name.rstrip("_"))(_command if _name in _REAL_TIME_COMMANDS else defer_garbage_collection()(_command))


def _print_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        typer.echo(f"Cosmopolis {version('cosmopolis')}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None: ...


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        # Redirected on Windows, it has the local code page, which need not hold a participant's code or a degree sign.
        sys.stdout.reconfigure(errors="backslashreplace")
    with print_api_messages(), show_progress_bars():
        app(arguments, prog_name="cosmopolis")
