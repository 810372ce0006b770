"""Define a custom model, `forward` with a bias for going straight, and test whether the design can identify it.

With --study, the model is also fitted to that study's participants.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import cosmopolis


def apply_straight_bias(weights, cues, values):
    return weights * np.exp(values["h"] * (cues["turn"] == 0))


STRAIGHT_MODEL = cosmopolis.Model(
    "straight",
    free=("w", "u", "h"),
    parameters={"h": cosmopolis.Parameter("linear", mean=0, sd=1.5)},
    rule=apply_straight_bias,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the directory for the tables")
    parser.add_argument("--study", type=Path, help="a study with participants; by default, the bundled design")
    parser.add_argument("--participants", type=int, default=100, help="how many to simulate from each model")
    arguments = parser.parse_args()
    models = ["paper", "forward", STRAIGHT_MODEL]

    with tempfile.TemporaryDirectory() as temporary_directory:
        study = arguments.study or cosmopolis.new_study(temporary_directory)
        tables = cosmopolis.recover(study, models, arguments.participants, out=arguments.out)
    print(tables["recovery"][["model", "parameter", "correlation", "coverage"]].round(2).to_string(index=False))
    print(tables["confusion"].pivot(index="simulated", columns="fitted", values="share").round(2))
    if arguments.study:
        print("The best model for the participants:", cosmopolis.fit(arguments.study, models, out=arguments.out).best)


if __name__ == "__main__":
    main()
