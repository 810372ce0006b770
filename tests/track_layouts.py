"""A small town, and writers that save one track in the layout of each supported program.

A track is an array with the columns time, x and y, in seconds and metres. A writer returns the path to import and the
options that its layout needs.
"""

import csv
import warnings

import numpy as np
import openpyxl

import cosmopolis
from tests.studies import make_study

CITY = "street_width = 3.0\ncolumns = [0, 12, 24]\nrows = [0, 9, 18]"
CORNERS = [(0, 0), (0, 9), (24, 9)]
"""The route 'r': 33 m in 3 moves, which take 22 s at SPEED."""
SPEED = 1.5
WALK = {"path_length": 33, "latency": 22, "moves": 3, "outcome": "exact"}


def make_town(directory, settings="", city=CITY):
    return make_study(directory, settings, routes='[routes]\nr = "A1 A2 C2"', conditions="", city=city)


def make_walk(corners=CORNERS, rate=10, speed=SPEED):
    corners = np.array(corners, float)
    distances = np.append(0, np.hypot(*np.diff(corners, axis=0).T).cumsum())
    time = np.arange(round(distances[-1] / speed * rate) + 1) / rate
    return np.column_stack([time, *(np.interp(speed * time, distances, values) for values in corners.T)]).round(6)


def write_rows(path, rows, encoding="utf-8", **dialect):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def import_with_warnings(study, files, **options):
    """Return the report, and all warnings as one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", cosmopolis.DataWarning)
        report = cosmopolis.import_tracks(study, files, **options)
    return report, "\n".join(str(warning.message) for warning in caught)


def format_cells(values, missing_text=""):
    return [missing_text if np.isnan(value) else round(value, 6) for value in np.asarray(values).tolist()]


def write_table(directory, track):
    return write_rows(directory / "log.csv", [["time", "x", "y"], *map(format_cells, track)]), {}


def write_unity_log(directory, track):
    rows = [format_cells([time, x, 1.6 * bool(x or y), y], "NaN") for time, x, y in track]
    lines = ["t,x,y,z", *("{},({}, {}, {})".format(*row) for row in rows)]
    (directory / "log.txt").write_text("\n".join(lines), encoding="utf-8")
    return directory / "log.txt", {}


def make_ethovision_rows(track, fields=(("Animal ID", "R7"),), arena="Arena 1"):
    header = [["Experiment", "Maze"], ["Trial name", "Trial     4"], ["Trial ID", 3], ["Arena name", arena]]
    header += [["Subject name", "Subject 1"], ["Subject ID", 0], *map(list, fields), [" "]]
    titles = ["Trial time", "Recording time", "X center", "Y center", "X nose", "Y nose", "Area"]
    body = [format_cells([t + 2, t, 100 * x, 100 * y, 100 * x + 5, 100 * y, 30], "-") for t, x, y in track]
    return [["Number of header lines:", len(header) + 3], *header, titles, ["s", "s", *["cm"] * 4, "cm²"], *body]


def write_ethovision_text(directory, track):
    rows = [[*row, ""] for row in make_ethovision_rows(track)]
    return write_rows(directory / "Track-Trial 4.txt", rows, "utf-16", delimiter=";"), {}


def write_ethovision_workbook(directory, track):
    hardware = [["Number of header lines:", 3], ["Trial time", "Recording time", "Device"], ["s", "s", ""]]
    return save_workbook(directory / "Raw data.xlsx", track=make_ethovision_rows(track), hardware=hardware), {}


def write_anymaze(directory, track):
    titles = ["Time", "Centre position X", "Centre position Y", "Head position X", "Head position Y", "In Goal"]
    rows = [
        [f"0:{(t + 45) // 60:02.0f}:{(t + 45) % 60:06.3f}", *format_cells([20 * x, 20 * y], "#N/A"), 1, 1, 0]
        for t, x, y in track
    ]
    return write_rows(directory / "Test 3.csv", [titles, *rows]), {"scale": 0.05}


def get_frames(track):
    """Return the frame number of each sample, and the frame rate."""
    intervals = np.diff(track[:, 0])
    rate = round(1 / np.median(intervals[intervals > 0]))
    return np.round(track[:, 0] * rate).astype(int).tolist(), rate


def write_deeplabcut(directory, track):
    frames, rate = get_frames(track)
    header = [["scorer", *["DLC_resnet50"] * 6], ["bodyparts", *["nose"] * 3, *["spine"] * 3]]
    header.append(["coords", *["x", "y", "likelihood"] * 2])
    rows = [[frame, 7, 7, 0.1, *format_cells(20 * row[1:]), 0.98] for frame, row in zip(frames, track, strict=True)]
    path = write_rows(directory / "rat4DLC_resnet50_mazeshuffle1.csv", header + rows)
    return path, {"scale": 0.05, "sample_rate": rate, "body_part": "spine"}


def write_sleap(directory, track):
    frames, rate = get_frames(track)
    titles = ["track", "frame_idx", "instance.score", "thorax.x", "thorax.y", "thorax.score"]
    rows = [["track_0", frame, 0.9, *format_cells(20 * row[1:]), 0.9] for frame, row in zip(frames, track, strict=True)]
    return write_rows(directory / "fly.analysis.csv", [titles, *rows]), {"scale": 0.05, "sample_rate": rate}


def write_uxf(directory, *tracks):
    """A track may be None for a trial without a movement file."""
    rows = [["ppid", "session_num", "trial_num", "head_movement_location_0"]]
    for number, track in enumerate(tracks, 1):
        name = f"head_movement_T{number:03}.csv"
        rows.append(["P1", 1, number, "" if track is None else f"C:/data/S001/trackers/{name}"])
        if track is not None:
            samples = [format_cells([time, x, 1.6, y, 0, np.nan, 0], "NaN") for time, x, y in track]
            titles = ["time", "pos_x", "pos_y", "pos_z", "rot_x", "rot_y", "rot_z"]
            write_rows(directory / "S001/trackers" / name, [titles, *samples])
    write_rows(directory / "S001/trial_results.csv", rows)
    return directory / "S001", {}


LAYOUTS = {
    "table": write_table,
    "unity log": write_unity_log,
    "ethovision text": write_ethovision_text,
    "ethovision workbook": write_ethovision_workbook,
    "anymaze": write_anymaze,
    "deeplabcut": write_deeplabcut,
    "sleap": write_sleap,
    "uxf": write_uxf,
}


def read_trials(study):
    return cosmopolis.read_tables(study)["trials"]
