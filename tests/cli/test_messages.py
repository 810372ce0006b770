import logging
import warnings

import pytest

from cosmopolis import DataWarning, Problem, UserError
from cosmopolis.cli.messages import print_api_messages, translate_message


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        ("`scale`", "--scale"),
        ("`frame_rate`", "--frame-rate"),
        ("`models`", "--model"),
        ("`overwrite=True`", "--overwrite"),
        ('`display="desktop"`', "--display desktop"),
        ("`scale=0.01, sheet=NAME`", "--scale 0.01 --sheet NAME"),
        ('`columns={"x": NAME, "y": "Pos Z"}`', '--column x=NAME --column y="Pos Z"'),
        ('`tables=["trials", "frames"]`', "--table trials --table frames"),
        ('`priors={"w": (-2.3, 1)}`', "--prior w=-2.3,1"),
        ("`withdraw(erase=True)`", "cosmopolis withdraw --erase"),
        ("`check_devices()`", "cosmopolis devices"),
        ("`run('my study', participant='P01', resume=True)`", 'cosmopolis run "my study" --participant P01 --resume'),
        (r"`run('C:\\lab\\pilot')`", r'cosmopolis run "C:\lab\pilot"'),
    ],
)
def test_an_api_reference_becomes_its_command_line_form(reference, expected):
    assert translate_message(f"Use {reference}, or `seed`.") == f"Use {expected}, or --seed."


@pytest.mark.parametrize(
    "message", ["'scale' is 0", "`study.toml`", "`print(1)`", "`two words`", "a ` mark", "`1 + 1`"]
)
def test_other_text_is_unchanged(message):
    assert translate_message(message) == message


def test_log_records_warnings_and_errors_go_to_standard_error(capsys):
    with pytest.raises(SystemExit) as exit_info, print_api_messages():
        logging.getLogger("cosmopolis.example").debug("Not shown.")
        logging.getLogger("cosmopolis.example").info("Reading with `sheet`.")
        warnings.warn("Check `scale`.", DataWarning, stacklevel=1)
        raise UserError("Add `overwrite=True`.", Problem("study.toml", "speed", "Must be positive."))
    assert exit_info.value.code == 1
    output = capsys.readouterr()
    assert output.out == ""
    assert output.err.splitlines() == [
        "Reading with --sheet.",
        "Warning: Check --scale.",
        "Error: Add --overwrite.",
        "Error: study.toml: speed: Must be positive.",
    ]
