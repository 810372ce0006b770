"""Test the choice of a headset's resolution and antialiasing, and saving it."""

import pandas as pd
import pytest

import cosmopolis
from cosmopolis.devices.headset_tuning import LEVELS, assess_level, find_highest_level
from cosmopolis.errors import UserError
from cosmopolis.study.rig import read_rig
from cosmopolis.study.screens import HeadsetSettings
from tests.studies import run_command, write_study


def run_search(milliseconds_at_default):
    """Search on a GPU whose time is proportional to the number of samples, with a limit of 8 ms."""

    def measure_seconds(level):
        return milliseconds_at_default / 1000 * level[0] ** 2 * max(level[1], 1) / 4

    search = find_highest_level(LEVELS, measure_seconds, 0.008)
    with pytest.raises(StopIteration) as stop:
        while True:
            next(search)
    return stop.value.value


@pytest.mark.parametrize(
    ("milliseconds", "expected"), [(1, (1.5, 8)), (5, (1.2, 4)), (8, (1.0, 4)), (30, (0.7, 2)), (500, (0.5, 0))]
)
def test_the_search_returns_the_last_level_within_the_limit_or_else_the_lowest(milliseconds, expected):
    assert run_search(milliseconds)[0] == expected


@pytest.mark.parametrize(
    ("level", "seconds", "status", "is_offered"),
    [
        ((1.2, 4), 0.008, "ok", True),
        ((1.0, 4), 0.008, "ok", False),
        ((0.8, 4), 0.008, "warning", True),
        ((0.5, 0), 0.009, "warning", False),
    ],
)
def test_a_level_is_offered_only_if_it_holds_the_rate_and_is_not_in_use(level, seconds, status, is_offered):
    finding = assess_level(level, seconds, 90, HeadsetSettings())
    assert finding.status == status
    assert finding.headset_settings == (
        {"resolution_scale": level[0], "multisamples": level[1]} if is_offered else None
    )


def test_saving_uncomments_only_three_lines_of_the_template(tmp_path):
    path = cosmopolis.new_study(tmp_path / "study") / "rig.toml"
    lines = path.read_text(encoding="utf-8").splitlines()
    for scale in (1.3, 0.8):
        assert cosmopolis.save_headset_settings(path.parent, resolution_scale=scale, multisamples=2) == path
    changes = [new for old, new in zip(lines, path.read_text(encoding="utf-8").splitlines(), strict=True) if new != old]
    assert changes == [
        "[headset]",
        "resolution_scale = 0.8      # lower it if frames are late",
        "multisamples = 2            # 0, 2, 4 or 8",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "photodiode = true # EEG",
        "\ufeffphotodiode = true # EEG\r\n[Headset]\r\nMultisamples = 8\r\n[console]\r\n",
        "photodiode = true # EEG\nheadset = { dead_zone = 0.2 }\n",
        "headset.multisamples = 8\nphotodiode = true # EEG\n",
        "#[headset]\n#multisamples = 4\nphotodiode = true # EEG\n",
    ],
)
def test_saving_keeps_other_keys_and_comments(tmp_path, text):
    write_study(tmp_path)
    (tmp_path / "rig.toml").write_bytes(text.encode())
    path = cosmopolis.save_headset_settings(tmp_path, resolution_scale=0.8, multisamples=2)
    rig = read_rig(tmp_path)
    assert rig.photodiode and rig.headset == HeadsetSettings(resolution_scale=0.8, multisamples=2)
    assert "# EEG" in path.read_text(encoding="utf-8")


def test_an_invalid_value_leaves_the_file_unchanged(tmp_path):
    write_study(tmp_path)
    (tmp_path / "rig.toml").write_text("# Lab 2", encoding="utf-8")
    with pytest.raises(UserError, match="multisamples"):
        cosmopolis.save_headset_settings(tmp_path, resolution_scale=1, multisamples=3)
    assert (tmp_path / "rig.toml").read_text(encoding="utf-8") == "# Lab 2"


def test_the_command_saves_only_when_asked(tmp_path, monkeypatch):
    findings = pd.DataFrame([("image quality", "ok", "", "")], columns=["device", "status", "message", "remedy"])
    findings.attrs["headset_settings"] = {"resolution_scale": 1.2, "multisamples": 4}
    monkeypatch.setattr(cosmopolis, "check_devices", lambda *_, **__: findings)
    write_study(tmp_path)
    assert run_command("devices", tmp_path) == 0 and read_rig(tmp_path).headset.resolution_scale == 1
    assert run_command("devices", tmp_path, "--save") == 0 and read_rig(tmp_path).headset.resolution_scale == 1.2
