from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import cosmopolis
from cosmopolis.cli.options import StudyPath
from cosmopolis.cli.printing import print_table

if TYPE_CHECKING:
    from cosmopolis.report.design_summary import Design

_MAX_ROWS_SHOWN = 32


def run_command(
    study: StudyPath,
    map_file: Annotated[
        Path | None, typer.Option("--map", metavar="FILE", help="Where to draw the map. Default: STUDY/study-map.png.")
    ] = None,
) -> None:
    """List every problem in a study; print its routes, schedule and duration; draw its map."""
    design = cosmopolis.check_study(study)
    city = design.study.city
    size = f"{city.node_count} intersections, {len(city.streets)} streets"
    if city.is_arena:
        size = f"An arena of {city.geometry.walkable.area:,.1f} m² with {city.node_count} named point(s)"
    typer.echo(f"{design.study.settings.name}: no problems. {size}.")
    if not design.routes.empty:
        typer.echo("\nRoutes (detour: length over the shortest way; forced: moves without a choice; overlap: share of")
        typer.echo("streets in common with another route)")
        print_table(design.routes.round(2))
    if design.schedule.empty:
        typer.echo("\nThere are no routes, so this study can analyse imported tracks but not run participants.")
    else:
        _print_schedule(design)
    _save_map(design, map_file)
    for warning in design.warnings:
        typer.echo(f"\nNote: {warning}")


def _print_schedule(design: Design) -> None:
    scope = " in each group" if design.study.settings.groups else ""
    cycle = f"a full counterbalancing cycle takes {design.cycle} participants{scope}"
    if design.study.settings.blocks:
        typer.echo(f"\nBlocks{f': {cycle}' if design.cycle > 1 else ''}")
        _print_blocks(design)
    else:
        typer.echo(f"\nSchedule: {cycle if design.cycle > 1 else 'the same for everybody'}")
        _print_rows(design)
    typer.echo(f"\nDuration: about {' + '.join(f'{max(minutes, 1):.0f}' for minutes in design.minutes)} minutes")


def _print_rows(design: Design) -> None:
    shown = design.schedule[design.schedule.row <= _MAX_ROWS_SHOWN]
    for (row, sitting), trials in shown.groupby(["row", "sitting"]):
        label = f"row {row:>2}" + (f", sitting {sitting}" if len(design.minutes) > 1 else "")
        typer.echo(f"  {label}: {_format_trials(list(zip(trials.route, trials.condition, strict=True)))}")
    if design.cycle > _MAX_ROWS_SHOWN:
        typer.echo("  ...")


def _print_blocks(design: Design) -> None:
    first_row = design.schedule[design.schedule.row == 1]
    keys = ["group"] * bool(first_row.group.any()) + ["sitting", "block"]
    tasks = first_row.groupby(keys, sort=False).tasks
    print_table(tasks.agg(trials="size", tasks=lambda lists: " or ".join(sorted(set(lists)))).reset_index())


def _format_trials(trials: list[tuple[str, str]]) -> str:
    """Format (route, condition) pairs, with consecutive repetitions as a count."""
    runs = (("/".join(dict.fromkeys(trial)), len(list(run))) for trial, run in groupby(trials))
    return " ".join(name if count == 1 else f"{name} (x{count})" for name, count in runs)


def _save_map(design: Design, map_file: Path | None) -> None:
    """Save the map. A failure is an error only if `map_file` was given, so a read-only study can be checked."""
    path, figure = map_file or design.study.directory / "study-map.png", design.draw_map()
    if path.suffix and path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise cosmopolis.UserError(f"--map must end in an image suffix such as .png, .svg or .pdf, got '{path.name}'.")
    try:
        figure.savefig(path)
    except OSError as error:
        if map_file:
            raise
        typer.echo(f"Map: not saved, because {path} cannot be written ({error.strerror}). Give --map FILE to save it.")
    else:
        typer.echo(f"Map: {path}")
