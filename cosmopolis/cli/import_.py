from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import cosmopolis
from cosmopolis.cli.messages import print_message
from cosmopolis.cli.options import Overwrite, StudyPath, parse_pairs
from cosmopolis.cli.printing import print_table
from cosmopolis.errors import UserError

if TYPE_CHECKING:
    from cosmopolis.api.importing import ImportPreview

DEFAULT_PICTURE = Path("import-preview.png")
_MAX_PRINTED_ROWS = 20
_PRINTED_COLUMNS = ("participant", "trial", "trial_label", "block", "task", "route", "latency", "path_length")


def _make_option(metavar: str, description: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=description)


def run_command(
    study: StudyPath,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Text files, workbooks or directories.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Import nothing: print what was understood, and draw the tracks.")
    ] = False,
    out: Annotated[Path | None, _make_option("FILE", f"The dry run's picture. Default: {DEFAULT_PICTURE}.")] = None,
    format: Annotated[
        str | None,
        _make_option("NAME", "table, ethovision, anymaze, deeplabcut, sleap or uxf. Default: by the header."),
    ] = None,
    column: Annotated[
        list[str] | None, _make_option("NAME=TITLE", "A column's title or number in the files, as in x=PosX or y=3.")
    ] = None,
    values: Annotated[
        list[str] | None, _make_option("NAME=VALUE", "Fill a column in, as in participant=P7.", "--set")
    ] = None,
    name_pattern: Annotated[
        str | None, _make_option("PATTERN", 'Columns in the file names, as in "{participant}_T{trial}.csv".')
    ] = None,
    factors: Annotated[list[str] | None, _make_option("NAME", "A further label of each trial to keep.")] = None,
    scale: Annotated[float | None, _make_option("METRES", "In one of the files' units. Default: theirs, or 1.")] = None,
    flip: Annotated[str | None, _make_option("x|y|xy", "The axes that run west or south, as pixel rows do.")] = None,
    offset: Annotated[str | None, _make_option("X,Y", "Metres to add, after scaling and flipping.")] = None,
    heading: Annotated[
        str | None, _make_option("clockwise|anticlockwise", "How the files' headings run. Default: clockwise.")
    ] = None,
    time_unit: Annotated[str | None, _make_option("s|ms", "The unit of the times. Default: the files', or s.")] = None,
    sample_rate: Annotated[float | None, _make_option("HZ", "For files with frame numbers, or with no time.")] = None,
    max_gap: Annotated[
        float | None, _make_option("SECONDS", "The longest time without a row that is missing data. Default: 10.")
    ] = None,
    body_part: Annotated[str | None, _make_option("NAME", "The tracked point that stands for the position.")] = None,
    min_likelihood: Annotated[
        float | None, _make_option("0..1", "Positions with a lower likelihood are missing. Default: 0.6.")
    ] = None,
    missing: Annotated[
        list[str] | None, _make_option("VALUE", "What stands for a missing position, such as -9999 or 0,0.")
    ] = None,
    locomotion: Annotated[
        str | None, _make_option("continuous|teleport", "With teleport, jumps count as walking.")
    ] = None,
    decimal: Annotated[str | None, _make_option("point|comma", "The decimal mark, if the numbers hide it.")] = None,
    encoding: Annotated[str | None, _make_option("NAME", "Of text files, such as cp1252. Default: utf-8.")] = None,
    sheet: Annotated[str | None, _make_option("NAME", "Of a workbook with tracks on several.")] = None,
    tracker: Annotated[str | None, _make_option("NAME", "The object or individual, if several were tracked.")] = None,
    options: Annotated[Path | None, _make_option("FILE", "Read options from a TOML file.")] = None,
    save_options: Annotated[Path | None, _make_option("FILE", "Write this import's options to a TOML file.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Bring in tracks recorded elsewhere.

    It reads plain tables and the exports of EthoVision XT, ANY-maze, DeepLabCut, SLEAP and UXF. A table needs the
    columns time, x and y. It may have participant, trial, sitting, block, group, route, condition, heading, and goal
    or goal_x and goal_y. Try --dry-run first.
    """
    arguments: dict[str, Any] = {
        "format": format, "columns": parse_pairs(column, "--column"), "values": parse_pairs(values, "--set"),
        "name_pattern": name_pattern, "factors": factors, "scale": scale, "flip": flip, "offset": offset,
        "heading": heading, "time_unit": time_unit, "sample_rate": sample_rate, "max_gap": max_gap,
        "body_part": body_part, "min_likelihood": min_likelihood, "missing": missing, "locomotion": locomotion,
        "decimal": decimal, "encoding": encoding, "sheet": sheet, "tracker": tracker, "options": options,
    }  # fmt: skip
    if (save_options if dry_run else out) is not None:
        raise UserError("--out needs --dry-run, and --save-options needs an import without it.")
    if dry_run:
        preview = cosmopolis.preview_import(study, files, **arguments)
        _print_preview(preview)
        path = preview.write_figure(out or DEFAULT_PICTURE, overwrite or out is None)
        typer.echo(f"Nothing was imported. The tracks are drawn in {path}")
        return
    report = cosmopolis.import_tracks(study, files, **arguments, save_options=save_options, overwrite=overwrite)
    if report.empty:
        typer.echo("Nothing was added: every trial in these files has already been imported, or is left out.")
    else:
        summary = report.groupby("participant", sort=False).agg(trials=("trial", "size"), samples=("samples", "sum"))
        typer.echo(f"Imported:\n{summary.reset_index().to_string(index=False)}")


def _print_preview(preview: ImportPreview) -> None:
    readings = preview.files.groupby(["format", "time", "east", "north", "scale"], sort=False)
    for (name, time, east, north, scale), files in readings:
        file_count = files["file"].nunique()
        others = f" and {file_count - 1} more" if file_count > 1 else ""
        typer.echo(f"{files['file'].iloc[0]}{others}: {name}, {files['rows'].sum():,} rows")
        typer.echo(f"  time: {time}; east: {east}; north: {north}; 1 unit = {scale:g} m")
    trials = preview.trials
    typer.echo(f"\nNew trials: {len(trials)}. Participants: {trials['participant'].nunique()}.")
    if len(trials):
        names = [name for name in _PRINTED_COLUMNS if trials[name].ne("").any()]
        print_table(trials[[*names, "sample_rate", "missing_positions"]].head(_MAX_PRINTED_ROWS))
        typer.echo(f"... and {len(trials) - _MAX_PRINTED_ROWS} more\n" if len(trials) > _MAX_PRINTED_ROWS else "")
    for message in preview.warnings:
        print_message(f"Warning: {message}")
