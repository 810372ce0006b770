import pytest

import cosmopolis
from cosmopolis.session.protocols import GazeSample
from cosmopolis.world.pose import Pose
from tests.sessions import ViewRecorder, run_participant
from tests.studies import run_command
from tests.tasks.examples import format_block, write_block_study

BLOCK = format_block('{ task = "check_gaze", targets = [[0, 0], [15, 0], [0, -10]], duration = 1 }')


@pytest.mark.parametrize(
    ("bias", "expected_alert"),
    [(1.0, "passed: the mean error is 1.0°"), (3.0, "FAILED: the mean error is 3.0°"), (None, "lost at 3 of 3")],
)
def test_the_check_measures_a_known_bias_in_the_heads_axes(tmp_path, bias, expected_alert):
    display, alerts = ViewRecorder(), set()

    def add_gaze(sample, status):
        alerts.add(status.alert)
        azimuth, elevation = (display.views and display.views[-1].gaze_target) or (0, 0)
        gaze = bias and Pose.from_heading(1, 2, 1.6, 40 + azimuth, elevation + bias)
        return sample._replace(head=Pose.from_heading(1, 2, 1.6, 40), gaze=GazeSample(gaze))

    run_participant(write_block_study(tmp_path, BLOCK, "gaze = {}"), inject_fault=add_gaze, screen=display)
    rows = cosmopolis.read_tables(tmp_path)["check_gaze"]
    assert any(expected_alert in alert for alert in alerts), alerts
    assert rows.valid_share.tolist() == [bool(bias)] * 3
    for column, expected in {"error": bias, "elevation_error": bias, "azimuth_error": 0}.items():
        assert rows[column].tolist() == pytest.approx([expected if bias else float("nan")] * 3, abs=1e-6, nan_ok=True)


def test_the_check_is_refused_in_a_study_without_eye_tracking(tmp_path, capsys):
    assert run_command("check", write_block_study(tmp_path, BLOCK)) == 1
    assert "check_gaze needs an eye tracker" in "".join(capsys.readouterr())
