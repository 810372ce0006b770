import subprocess
import sys

import pytest

import cosmopolis
from cosmopolis.session.protocols import Sample
from cosmopolis.world.pose import Pose
from tests.instruments import Cedrus, Fastrak, write_rig
from tests.studies import write_study

NO_GAMEPAD = {"enabled": False}


def test_a_working_rig_passes_with_live_readings_rates_and_a_code_on_each_line(tmp_path):
    study, live = write_study(tmp_path / "study", 'steering = "torso"'), []
    with Fastrak(tmp_path, (1, 2)) as tracker, Cedrus(tmp_path) as box:
        write_rig(
            study,
            gamepad=NO_GAMEPAD,
            tracker={"model": "fastrak", "port": tracker.port, "head": 1, "torso": 2, "hemisphere": "+z"},
            trigger_box={"model": "cedrus", "port": box.port},
        )
        findings = cosmopolis.check_devices(study, display="none", seconds=1, watch=live.append).set_index("device")
    assert set(findings.status[["tracker", "head sensor", "torso sensor", "trigger box"]]) == {"ok"}
    assert "Simulated FASTRAK" in findings.message["tracker"]
    assert "samples a second" in findings.message["torso sensor"]
    assert any("torso: x -0.10 y +0.25 z -0.51 m" in reading for reading in live)
    assert box.codes == [1, 2, 4, 8, 16, 32, 64, 128]


@pytest.mark.parametrize(
    ("changes", "cause"), [({"status": b"k"}, "error k"), ({"position": [10, 5, 0.5]}, "edge of hemisphere +z")]
)
def test_a_sensor_fault_is_a_warning_with_a_remedy(tmp_path, changes, cause):
    study = write_study(tmp_path / "study")
    with Fastrak(tmp_path) as device:
        vars(device).update(changes)
        write_rig(
            study, gamepad=NO_GAMEPAD, tracker={"model": "fastrak", "port": device.port, "head": 1, "hemisphere": "+z"}
        )
        findings = cosmopolis.check_devices(study, display="none", seconds=0.5).set_index("device").loc["head sensor"]
    assert (findings.status, cause in findings.message, bool(findings.remedy)) == ("warning", True, True)


def test_the_command_lists_every_failure_with_its_remedy_and_fails(tmp_path, monkeypatch):
    monkeypatch.setenv("XR_RUNTIME_JSON", str(tmp_path / "missing.json"))
    study = write_study(tmp_path, 'steering = "torso"')
    write_rig(
        study,
        "headset",
        gamepad={"name": "no such pad"},
        tracker={"model": "flock", "port": tmp_path / "gone", "head": 1},
        trigger_box={"model": "biosemi", "port": tmp_path / "gone too"},
    )
    arguments = [sys.executable, "-m", "cosmopolis", "devices", study, "--seconds", "0.2"]
    result = subprocess.run(arguments, capture_output=True, encoding="utf-8")
    assert result.returncode == 1
    lines = result.stdout.splitlines()
    failed = {
        line[8:].partition(":")[0]: lines[index + 1] for index, line in enumerate(lines) if line.startswith("failed")
    }
    assert list(failed) == ["steering", "headset", "gamepad", "tracker", "trigger box"]
    assert all(len(remedy.partition("Remedy: ")[2]) > 10 for remedy in failed.values())
    assert "--display desktop" in failed["headset"]


@pytest.mark.skipif(sys.platform == "darwin", reason="OpenXR does not exist on macOS")
@pytest.mark.parametrize(
    ("changes", "rendered_count", "status", "expected_text"),
    [
        ({}, 10, "ok", "90 frames a second"),
        ({}, 0, "warning", "0 of 10 frames were rendered, so no frame rate"),
        ({"missed": 1}, 10, "warning", "10 of 10 late"),
        ({"tracking": "lost"}, 10, "warning", "'lost'"),
    ],
)
def test_a_headset_is_assessed_by_its_rendered_frames(changes, rendered_count, status, expected_text):
    from cosmopolis.devices.headset_check import assess_frames

    description = {"headset": "Visor", "runtime": "Runtime", "eye_size": [100, 100], "refresh_rate": 90}
    samples = [Sample(frame / 90, Pose(), **changes) for frame in range(10)]
    finding = assess_frames(samples, rendered_count, description)
    assert (finding.status, expected_text in finding.message) == (status, True)


@pytest.mark.skipif(sys.platform == "darwin", reason="OpenXR does not exist on macOS")
def test_each_headset_fallback_is_a_warning_with_a_remedy():
    from cosmopolis.devices.headset_check import assess_setup

    findings = list(assess_setup({"room": "local", "resolution_scale": 0.8, "display_times": "estimated"}, 1.0, {}))
    assert [finding.device for finding in findings] == ["play area", "resolution", "frame times", "controllers"]
    assert all(finding.status == "warning" and finding.remedy for finding in findings)
