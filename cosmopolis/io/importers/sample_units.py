"""Conversion of a sheet's samples to seconds, metres east and north, and degrees clockwise from north."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cosmopolis.errors import UserError
from cosmopolis.io.importers.import_log import ImportLog
from cosmopolis.io.importers.sheets import Sheet
from cosmopolis.io.importers.table_layout import METRES_PER_UNIT, PIXEL_UNITS, UNITS_PER_SECOND, describe_absent_column
from cosmopolis.recording.attempts import Track

SECONDS_PER_DAY = 86_400.0
_AXIS_RATIO = 4
"""How many times wider the range of north must be than that of the height, for the axes to be evident."""
_CLOCK_PATTERN = r"^(?:(?P<hours>\d+):)?(?P<minutes>\d+):(?P<seconds>\d\d?(?:[.,]\d+)?)\s*(?P<half>(?i:[ap]m))?$"
_FRAME_TITLE = re.compile(r"(?i)frame[ _.-]?(|idx|index|id|n[or]|num|number|count)|index|sample")

type Floats = NDArray[np.float64]


class SheetSamples(NamedTuple):
    track: Track
    """Every row of the sheet."""
    is_unlikely: NDArray[np.bool_]
    frame_interval: float | None
    """The seconds per frame, if the times were computed from frame numbers."""
    description: dict[str, str | float]
    """How the time and the axes were read."""


def read_samples(sheet: Sheet, log: ImportLog) -> SheetSamples:
    options = sheet.options
    time, frame_interval, time_description = _read_time(sheet)
    x, y = sheet.read_numbers("x"), sheet.read_numbers("y")
    north_name = "y"
    if "z" in sheet and _is_height_in_y(sheet, x, y, sheet.parse_numbers(sheet.columns["z"])):
        north_name, y = "z", sheet.read_numbers("z")
        titles = sheet.get_title("y"), sheet.get_title("z")
        log.add_warning(
            f"In {{}}, the column '{titles[0]}' varies much less than '{titles[1]}', so it is taken as the height and "
            f"'{titles[1]}' as north. To keep it as north, give `columns={{'y': {titles[0]!r}}}`.",
            sheet.name,
        )

    is_missing = np.isnan(x + y) | _match_missing_values(sheet, x, y)
    x, y = convert_positions(sheet, np.where(is_missing, np.nan, x), np.where(is_missing, np.nan, y))
    if options.scale is None and sheet.layout.units.get("x") in PIXEL_UNITS:
        log.add_warning("There is no unit of length in {}, so 1 pixel is taken as 1 metre. Give `scale`.", sheet.name)
    is_unlikely = sheet.read_numbers("likelihood") < options.min_likelihood
    description: dict[str, str | float] = {
        "time": time_description,
        "east": "-" * ("x" in (options.flip or "")) + sheet.get_title("x"),
        "north": "-" * ("y" in (options.flip or "")) + sheet.get_title(north_name),
        "scale": _get_scale(sheet, "x"),
    }
    return SheetSamples(Track(time, x, y, _read_heading(sheet)), is_unlikely & ~is_missing, frame_interval, description)


def convert_positions(sheet: Sheet, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Scale, flip and offset positions, in that order."""
    options = sheet.options
    east_sign, north_sign = (-1 if axis in (options.flip or "") else 1 for axis in "xy")
    east, north = east_sign * _get_scale(sheet, "x"), north_sign * _get_scale(sheet, "y")
    return x * east + options.offset[0], y * north + options.offset[1]


def _get_scale(sheet: Sheet, name: str) -> float:
    units = sheet.layout.units
    unit = units.get(name) or units.get("x") or "m"
    if sheet.options.scale is None and unit not in (*METRES_PER_UNIT, *PIXEL_UNITS):
        raise UserError(f"{sheet.name} has the unknown unit '{unit[:40]}' for {name}. Give its metres with `scale`.")
    return sheet.options.scale or METRES_PER_UNIT.get(unit, 1.0)


def _read_heading(sheet: Sheet) -> Floats:
    heading, flip = sheet.read_numbers("heading"), sheet.options.flip or ""
    if "heading" not in sheet:
        return heading
    heading = np.degrees(heading) if sheet.layout.units.get("heading") == "rad" else heading
    heading = -heading if (sheet.options.heading == "anticlockwise") != ("x" in flip) else heading
    return (180 - heading if "y" in flip else heading) % 360 % 360


def _match_missing_values(sheet: Sheet, x: Floats, y: Floats) -> NDArray[np.bool_]:
    """Return which positions equal an item of `missing`: a number in either coordinate, or a pair in both."""
    is_missing = np.zeros(len(x), bool)
    for text in sheet.options.missing:
        match pd.to_numeric(text.split(","), errors="coerce").tolist():
            case [value]:
                is_missing |= (x == value) | (y == value)
            case [x_value, y_value]:
                is_missing |= (x == x_value) & (y == y_value)
    return is_missing


def _is_height_in_y(sheet: Sheet, x: Floats, y: Floats, z: Floats) -> bool:
    """Return whether y is the height and z north, as in Unity. Raise UserError if the ranges do not show which."""
    positions = np.column_stack([values[:: len(x) // 20_000 + 1] for values in (x, y, z)])
    positions = positions[np.isfinite(positions).all(axis=1) & positions.any(axis=1)]
    if not len(positions):
        return False
    x_range, y_range, z_range = np.diff(np.quantile(positions, [0.02, 0.98], axis=0), axis=0)[0]
    if max(y_range, z_range) > x_range / 10 and max(y_range, z_range) > _AXIS_RATIO * min(y_range, z_range):
        return bool(z_range > y_range)
    if not positions[:, 2].any() and not np.ptp(positions[:, 1]) and not positions[0, 1]:
        return False
    y_title, z_title = sheet.get_title("y"), sheet.get_title("z")
    raise UserError(
        f"{sheet.name} has three axes, and their ranges do not show which is the height: '{y_title}' spans "
        f"{y_range:.3g} and '{z_title}' {z_range:.3g}. Say which is north, with `columns={{'y': {z_title!r}}}` as in "
        f"Unity, or with `columns={{'y': {y_title!r}}}`."
    )


def _read_time(sheet: Sheet) -> tuple[Floats, float | None, str]:
    """Return the times in seconds, the frame interval if they come from frame numbers, and a description."""
    rate = sheet.options.sample_rate
    if "time" not in sheet:
        if rate is None:
            raise UserError(
                f"{describe_absent_column(sheet.name, sheet.layout.titles, 'time', 'time')} Without times, give the "
                "rows per second with `sample_rate=HZ`."
            )
        # Participants' rows may alternate, so each track counts its own rows.
        return np.full(len(sheet.lines), np.nan), 1 / rate, f"row number at {rate:g} Hz"
    title, texts = sheet.get_title("time"), sheet.columns["time"]
    if is_clock := pc.any(pc.match_substring(texts[:100], ":")).as_py():
        time = _parse_clock_times(sheet)
    else:
        time = sheet.read_numbers("time")
    if (untimed_rows := np.flatnonzero(np.isnan(time))).size:
        raise sheet.make_row_error(untimed_rows[0], "the time is missing. Fill it in, or delete the row.")
    if is_clock:
        return time, None, f"{title} (clock time)"
    unit = sheet.options.time_unit or sheet.layout.units.get("time", "")
    is_frame_title = bool(_FRAME_TITLE.fullmatch(title)) or unit.startswith("frame")
    if (is_frame_title or (rate and not unit and _counts_by_one(time))) and not (time % 1).any():
        if rate is None:
            raise UserError(
                f"{sheet.name} has frame numbers ('{title}') and no times. Give the frames per second with "
                "`sample_rate=HZ`."
            )
        return time / rate, 1 / rate, f"{title} at {rate:g} Hz"
    if (unit := unit or "s") not in UNITS_PER_SECOND:
        raise UserError(f"{sheet.name} has the unknown unit '{unit[:40]}' for time. Give `time_unit`.")
    return time / UNITS_PER_SECOND[unit], None, f"{title} ({unit})"


def _counts_by_one(time: Floats) -> bool:
    steps = np.diff(time)
    return bool((steps > 0).any() and np.median(steps[steps > 0]) == 1)


def _parse_clock_times(sheet: Sheet) -> Floats:
    """Parse ISO 8601 timestamps, or times such as 0:01:05.250 and 01:05.250."""
    texts = sheet.columns["time"]
    if re.match(r"\d{4}-", texts[0].as_py()):
        stamps = pd.to_datetime(texts.to_pandas(), format="ISO8601", errors="coerce", utc=True)
        time = (stamps - stamps.min().floor("D")).dt.total_seconds().to_numpy()
    else:
        parts = pc.extract_regex(texts, _CLOCK_PATTERN)
        hours, minutes, seconds = (
            pc.replace_substring(pc.utf8_lpad(pc.struct_field(parts, name), 1, "0"), ",", ".").cast(pa.float64())
            for name in ("hours", "minutes", "seconds")
        )
        half = pc.utf8_lower(pc.struct_field(parts, "half")).to_numpy()
        hours = np.where(half == "", hours, hours.to_numpy() % 12 + 12 * (half == "pm"))
        time = 3600 * hours + 60 * minutes.to_numpy() + seconds.to_numpy()
        # A workbook stores a duration of zero as a number.
        time = np.where(pc.equal(texts, "0").to_numpy(), 0, time)
        passes_midnight = np.diff(time, prepend=time[0]) < 3600 - SECONDS_PER_DAY
        time = time + SECONDS_PER_DAY * passes_midnight.cumsum()
    if (invalid_rows := np.flatnonzero(np.isnan(time))).size:
        raise sheet.make_row_error(
            invalid_rows[0],
            f"the time is '{texts[invalid_rows[0]]}'. Write seconds, 0:01:05.250 or 2026-03-01T14:01:05.250.",
        )
    return time
