import numpy as np
import pandas as pd
import pytest

from tests.sessions import run_participant
from tests.studies import run_command, write_study


def read_frames_file(output_directory, file_format):
    if file_format == "parquet":
        return pd.read_parquet(output_directory / "frames.parquet")
    if file_format == "csv":
        return pd.read_csv(output_directory / "frames.csv")
    path = min(output_directory.rglob("*_motion.tsv"))
    channels = pd.read_csv(path.with_name(path.name.replace("_motion", "_channels")), sep="\t")
    return pd.read_csv(path, sep="\t", names=channels["name"]).rename(columns={"head_heading": "heading"})


@pytest.mark.parametrize("file_format", ["csv", "parquet", "bids"])
def test_due_north_is_exported_as_0(tmp_path, file_format):
    study_directory = write_study(tmp_path / "study")
    headings = ["359.99999999999994", "-1e-13", "359.99996", "359.999", "", "0.00001"]
    rows = [f"P01,1,{index / 10},0,{index / 10},{heading}" for index, heading in enumerate(headings)]
    (tmp_path / "tracks.csv").write_text("\n".join(["participant,trial,time,x,y,heading", *rows]), encoding="utf-8")
    assert run_command("import", study_directory, tmp_path / "tracks.csv") == 0
    assert run_command("export", study_directory, "--out", tmp_path / "out", "--format", file_format) == 0
    exported = read_frames_file(tmp_path / "out", file_format)["heading"]
    np.testing.assert_allclose(exported, [0, 0, 0, 359.999, np.nan, 0.00001])


def test_no_heading_column_of_a_sitting_rounds_to_360_as_float32(tmp_path):
    def add_torso_sensor(sample, status):
        return sample._replace(torso=sample.head.heading - 1e-13 * status.frame_count)

    study_directory = write_study(tmp_path / "study", "viewings = 1\nspeed = 20")
    (recording,) = run_participant(study_directory, inject_fault=add_torso_sensor, rate=10).sittings
    ((stored_maximum,),) = next(recording.read_rows("frames", ["max(torso_heading)"], recording.frames))
    assert np.float32(stored_maximum) == 360
    assert run_command("export", study_directory, "--out", tmp_path / "out", "--table", "frames") == 0
    headings = read_frames_file(tmp_path / "out", "csv")[["heading", "room_heading", "torso_heading"]]
    assert (headings.astype("float32") < 360).all(axis=None)
