"""Compare the goal-seeking models on people's deliveries in the MAGELLAN taxi task.

The data are from Manning, Lew, Li, Sekuler and Kahana (2014), doi 10.1037/a0035542, in the repository
ContextLab/magellan_data (MIT licence). The directory holds its `env/*.json`, and for each person a `MAG*_seek.csv`
with the `seek` rows and the columns session, env_num, env, delivery, target, t_s, x and y.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

import cosmopolis

BLOCK_LENGTH = 20
"""In metres. The data are in blocks, and no model depends on the scale."""
GRID_LINES = [BLOCK_LENGTH * index for index in range(7)]
CITY = f"street_width = {BLOCK_LENGTH / 2}\ncolumns = {GRID_LINES}\nrows = {GRID_LINES}\n"
"""The data have no building outlines. With streets half a block wide, most corner cutting stays on the street."""


def read_tracks(data_directory: Path) -> pd.DataFrame:
    """Return every delivery as a trial whose goal is the centre of the store's block."""
    stores = pd.concat({path.stem: pd.read_json(path) for path in (data_directory / "env").glob("*.json")})
    tracks = []
    for path in sorted(data_directory.glob("MAG*_seek.csv")):
        rows = pd.read_csv(path).rename(columns={"t_s": "time"})
        goals = stores.loc[pd.MultiIndex.from_frame(rows[["env", "target"]]), ["x", "y"]].to_numpy()
        numbers = rows.groupby(["session", "env_num", "delivery"]).ngroup() + 1
        labels = {"participant": path.stem.removesuffix("_seek"), "trial": numbers}
        tracks.append(rows[["time", "x", "y"]].assign(**labels, goal_x=goals[:, 0], goal_y=goals[:, 1]))
    return pd.concat(tracks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory of the data")
    tracks = read_tracks(parser.parse_args().data)
    with tempfile.TemporaryDirectory() as temporary_directory:
        study_directory = Path(temporary_directory)
        (study_directory / "city.toml").write_text(CITY, encoding="utf-8")
        (study_directory / "study.toml").write_text('name = "MAGELLAN"\n[routes]\nunused = "A1 A2"', encoding="utf-8")
        tracks.to_csv(study_directory / "tracks.csv", index=False)
        cosmopolis.import_tracks(study_directory, study_directory / "tracks.csv", scale=BLOCK_LENGTH)
        fit = cosmopolis.fit(study_directory, pooling="none")
    columns = ["model", "trials", "decisions", "held_out", "held_out_difference", "held_out_difference_se", "wins"]
    print(fit.comparison.query("scope == 'group'")[columns].round(1).to_string(index=False))


if __name__ == "__main__":
    main()
