import re
from importlib.resources import files

import pytest

from cosmopolis.errors import UserError
from cosmopolis.study.rig import Rig, read_rig

TEMPLATE = files("cosmopolis.assets").joinpath("templates/rig.toml").read_text(encoding="utf-8")


def parse_rig(directory, text):
    (directory / "rig.toml").write_text(text, encoding="utf-8")
    return read_rig(directory)


def test_the_template_equals_the_defaults(tmp_path):
    assert parse_rig(tmp_path, TEMPLATE) == Rig()


def test_every_line_of_the_template_is_valid_when_uncommented(tmp_path):
    # The template's two torso sensors are alternatives.
    rig = parse_rig(tmp_path, re.sub(r"(?m)^#(?! |torso =)", "", TEMPLATE))
    assert rig.model_fields_set == set(Rig.model_fields)
    rig = parse_rig(tmp_path, re.sub(r"(?m)^#(?! )", "", re.sub(r"(?s)#\[vive_tracker].*?\n\n", "", TEMPLATE)))
    assert (rig.tracker.sensors, rig.trigger_box.port, rig.lsl.pose) == ({1: "head", 2: "torso"}, "COM4", True)


def test_letter_case_and_byte_order_mark_are_ignored(tmp_path):
    rig = parse_rig(tmp_path, '\ufeff[Tracker]\r\nModel = "FASTRAK"\r\nPort = "COM3"\r\nHead = 1\r\nHemisphere = "+Z"')
    assert (rig.tracker.model, rig.tracker.port, rig.tracker.hemisphere) == ("fastrak", "COM3", "+z")


@pytest.mark.parametrize(
    ("extra_lines", "expected_message"),
    [
        ("", "say where a sensor is worn"),
        ("head = 1\ntorso = 1", "the same sensor"),
        ("head = 1\nhemisfere = '+z'", "Did you mean 'hemisphere'"),
        ("head = 1\nextended_range = true", 'only for model = "flock"'),
        ("head = 1\n[trigger_box]\nmodel = 'cedrus'\nport = 'com3'", "cannot share the port"),
    ],
)
def test_an_invalid_tracker_setting_is_reported(tmp_path, extra_lines, expected_message):
    with pytest.raises(UserError, match=expected_message):
        parse_rig(tmp_path, f"[tracker]\nmodel = 'patriot'\nport = 'COM3'\n{extra_lines}")


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("station = 2", r"station: must not exceed station_count \(1\), got 2"),
        ("station = 4\nstation_count = 3", r"station: must not exceed station_count \(3\), got 4"),
        ("station_count = 3", "station: this key is required with station_count = 3"),
    ],
)
def test_station_and_station_count_are_validated_together(tmp_path, text, expected_message):
    with pytest.raises(UserError, match=expected_message):
        parse_rig(tmp_path, text)
