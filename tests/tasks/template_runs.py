"""Run a template on an autopilot. This module also runs under release 0.1.0, which wrote the expected tables."""

import warnings

import pandas as pd

import cosmopolis
from cosmopolis.study.schedule import count_rows, plan_trials

MODELS_BY_TEMPLATE = {"cosmopolis": "paper", "equapolis": "paper", "maze": "survey"}
TABLE_NAMES = ("trials", "decisions", "answers", "landmarks", "marker_codes", "markers")
_PLAN_FIELDS = (
    "number", "sitting", "route_name", "condition", "start", "heading", "goal", "viewings", "end", "time_limit",
    "practice", "memorization", "reproduction",
)  # fmt: skip


def run_template(directory, template):
    """Return the schedule of every counterbalancing row, and the exported tables of one participant."""
    study = cosmopolis.load_study(cosmopolis.new_study(directory / "study", template))
    (directory / "study" / "rig.toml").write_text("photodiode = true\n", encoding="utf-8")
    cosmopolis.run(study, "S", autopilot=MODELS_BY_TEMPLATE[template], fast=True, frame_rate=10)
    with warnings.catch_warnings(action="ignore"):
        cosmopolis.export(study, directory / "tables", tables=TABLE_NAMES)
    tables = {name: pd.read_csv(directory / "tables" / f"{name}.csv") for name in TABLE_NAMES}
    # The autopilot's own button presses are its input, and they shift the sync pulses.
    markers = tables["markers"]
    tables["markers"] = markers.loc[~markers.label.str.match("sync|button"), ["time", "code", "label"]]
    schedule = [
        {"row": row, "path": trial.route and trial.route.path, "street_count": len(trial.city.streets)}
        | {name: getattr(trial, name) for name in _PLAN_FIELDS}
        for row in range(1, count_rows(study) + 1)
        for trial in plan_trials(study, row)
    ]
    return tables | {"schedule": pd.DataFrame(schedule)}
