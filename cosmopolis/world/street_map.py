"""Build a grid city from a text map: "+" is an intersection, "-" and "|" are streets, and north is at the top."""

from collections.abc import Sequence
from textwrap import dedent
from typing import Any

from cosmopolis.errors import Problem, UserError
from cosmopolis.world.city import Cell, City, Grid, format_cell_name
from cosmopolis.world.city_validation import validate_city

_ALLOWED_SYMBOLS = {(0, 0): "+-| ", (1, 0): "- ", (0, 1): "| ", (1, 1): " "}


def build_city(
    street_width: float, columns: Sequence[float], rows: Sequence[float], drawing: str | None = None, **attributes: Any
) -> City:
    """Build a grid from the text map `drawing`, or a full grid if it is None. `attributes` are fields of `City`."""
    if drawing is None:
        drawing = f"\n{' '.join('|' * len(columns))}\n".join(["-".join("+" * len(columns))] * len(rows))
    try:
        symbols = _parse_map_lines(drawing, 2 * len(columns) - 1, 2 * len(rows) - 1)
        cells = [(c, r) for r in range(len(rows)) for c in range(len(columns)) if symbols[2 * r][2 * c] == "+"]
        if not (streets := _trace_streets(symbols, cells)):
            raise UserError("there are no streets: a city needs at least two intersections, joined by '-' or '|'.")
    except UserError as error:
        raise UserError(*(Problem("", "map", message) for message in error.problems)) from None
    grid = Grid(tuple(map(float, columns)), tuple(map(float, rows)), tuple(cells))
    city = assemble_grid_city(street_width, grid, tuple(streets), **attributes)
    validate_city(city)
    return city


def assemble_grid_city(
    street_width: float, grid: Grid, streets: tuple[tuple[int, int], ...], **attributes: Any
) -> City:
    """Create a city without validation. Each street has its western or southern node first."""
    return City(
        street_width=float(street_width),
        names=tuple(format_cell_name(*cell) for cell in grid.cells),
        points=tuple((grid.columns[column], grid.rows[row]) for column, row in grid.cells),
        streets=streets,
        widths=(float(street_width),) * len(streets),
        curves=((),) * len(streets),
        street_exits=tuple((0, 2) if grid.cells[a][0] == grid.cells[b][0] else (1, 3) for a, b in streets),
        exit_count=4,
        grid=grid,
        **attributes,
    )


def _parse_map_lines(drawing: str, width: int, height: int) -> list[str]:
    """Validate the map, and return its lines from south to north, each padded to `width`."""
    lines = [line.rstrip() for line in dedent(drawing.replace("\xa0", " ")).splitlines() if line.strip()]
    if len(lines) != height:
        raise UserError(
            f"{height // 2 + 1} rows need a map of {height} lines, got {len(lines)}. Change the map or rows."
        )
    if len(widest := max(lines, key=len)) > width:
        raise UserError(
            f"line {lines.index(widest) + 1} has {len(widest)} characters; {width // 2 + 1} columns need {width}. "
            "Each number in columns stands for one '+' across the map, with one character between them."
        )
    problems = []
    for line_index, line in enumerate(lines):
        problems += [
            (
                f"line {line_index + 1}, character {character_index + 1}: {symbol!r} is not allowed here. "
                "Intersections ('+') go on odd lines and characters, with '-' or '|' between them."
            )
            for character_index, symbol in enumerate(line)
            if symbol not in _ALLOWED_SYMBOLS[character_index % 2, line_index % 2]
        ][:1]
    if problems:
        raise UserError(*problems)
    return [line.ljust(width) for line in reversed(lines)]


def _trace_streets(symbols: list[str], cells: list[Cell]) -> list[tuple[int, int]]:
    indices = {cell: index for index, cell in enumerate(cells)}
    unused_positions = {(x, y) for y, line in enumerate(symbols) for x, symbol in enumerate(line) if symbol in "-|"}
    streets = []
    for (column, row), start in indices.items():
        for dx, dy, street_symbol in ((1, 0, "-"), (0, 1, "|")):
            x, y, positions = 2 * column + dx, 2 * row + dy, []
            while (x, y) in unused_positions and symbols[y][x] == street_symbol:
                positions.append((x, y))
                x, y = x + dx, y + dy
            if positions and y < len(symbols) and symbols[y][x : x + 1] == "+":
                streets.append((start, indices[x // 2, y // 2]))
                unused_positions.difference_update(positions)
    if unused_positions:
        x, y = min(unused_positions)
        cell_name = format_cell_name(x // 2, y // 2)
        raise UserError(
            f"the street near {cell_name} (line {len(symbols) - y}, character {x + 1}) does not run from "
            "one '+' to another. Put a '+' wherever streets meet, cross or end."
        )
    return streets
