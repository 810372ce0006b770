"""What exports and the report leave out by default."""

import json
import re
import shutil
from datetime import datetime

import pandas as pd
import pytest

import cosmopolis
from cosmopolis.io.privacy import redact_reason
from cosmopolis.session.protocols import Command, Notice
from tests.exports import find_text, read_rows, validate_bids
from tests.sessions import combine_injectors, inject_once, match_phase, run_participant
from tests.studies import run_command, write_study

SETTINGS = """viewings = 0
speed = 20
intake = [
    { name = "birth_date", kind = "number" },
    { name = "age_years" },
    { name = "Sex" },
    { name = "handedness", options = ["gauche", "droite"] },
    { name = "diagnosis", options = ["none", "epilepsy"] },
    { name = "street" },
    { name = "site", share = true },
]
[comfort]
acceleration = 50
[schedule]
sittings = 2
routes = "all"
"""
INTAKE = {
    "birth_date": 19310312, "age_years": 95, "Sex": "féminin", "handedness": "gauche", "diagnosis": "epilepsy",
    "street": "Rue Cujas", "site": "Grenoble",
}  # fmt: skip
USER_NAME = "jdupont"


def raise_error_in_trial(sample, progress):
    if match_phase(2, "reproduction", 1)(progress):
        raise OSError(rf"cannot open /home/{USER_NAME}/x or C:\Users\{USER_NAME}\x")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """One participant, whose first sitting has a note and a device error, ends in an exception and is resumed."""
    directory = write_study(tmp_path_factory.mktemp("privacy") / "study", SETTINGS)
    notice = Notice("tracker_disconnected", {"reason": f"[Errno 2] No such file: '/home/{USER_NAME}/tty'"})
    add_events = inject_once(
        match_phase(1, "reproduction", 1), commands=[Command("note", "seemed dizzy")], notices=[notice]
    )
    with pytest.raises(OSError, match=USER_NAME):
        run_participant(
            directory, inject_fault=combine_injectors(add_events, raise_error_in_trial), rate=10, intake=INTAKE
        )
    for _ in range(2):
        run_participant(directory, rate=10, resume=True)
    assert find_text(directory / "participants", USER_NAME)
    return directory


def read_start_times(study):
    from cosmopolis.participants.registry import find_participant

    return [datetime.fromisoformat(sitting.header.utc) for sitting in find_participant(study, "P01").sittings]


def test_default_bids_has_only_demographics_and_shared_fields(study, tmp_path, capsys):
    assert run_command("export", study, "--out", tmp_path, "--format", "bids") == 0
    assert "intake fields without share = true" in capsys.readouterr().out
    [row] = read_rows(tmp_path / "participants.tsv", delimiter="\t")
    expected = {"age": "89", "sex": "féminin", "handedness": "gauche", "intake_site": "Grenoble"}
    assert dict(list(row.items())[-4:]) == expected
    for text in (USER_NAME, "19310312", "epilepsy", "Cujas", "dizzy", f"{read_start_times(study)[0]:%Y-%m-%d}"):
        assert find_text(tmp_path, text) == []
    assert validate_bids(tmp_path) == ["P01"]


def test_share_is_read_from_the_current_study_file(study, tmp_path):
    edited_study = shutil.copytree(study, tmp_path / "study")
    write_study(edited_study, SETTINGS.replace(", share = true", "").replace('"street"', '"street", share = true'))
    assert run_command("export", edited_study, "--out", tmp_path / "out", "--format", "bids") == 0
    assert find_text(tmp_path / "out", "Cujas") == ["participants.tsv"]
    assert find_text(tmp_path / "out", "Grenoble") == []


def test_shifted_acquisition_times_keep_the_interval_between_sittings(study, tmp_path):
    times = {}
    for name, options in {"shifted": [], "real": ["--identifying"]}.items():
        assert run_command("export", study, "--out", tmp_path / name, "--format", "bids", *options) == 0
        paths = sorted((tmp_path / name).rglob("*_scans.tsv"))
        times[name] = [datetime.fromisoformat(read_rows(path, delimiter="\t")[0]["acq_time"]) for path in paths]
    assert f"{times['shifted'][0]:%Y-%m-%d %H:%M}" == "1920-01-01 12:00"
    assert abs((times["real"][0] - read_start_times(study)[0]).total_seconds()) < 1
    assert times["shifted"][1] - times["shifted"][0] == times["real"][1] - times["real"][0]
    assert times["shifted"][1] != times["shifted"][0]


@pytest.mark.parametrize("table_format", ["csv", "parquet"])
@pytest.mark.parametrize("identifying", [False, True])
def test_tables_have_typed_text_notes_and_dates_only_on_request(study, tmp_path, capsys, table_format, identifying):
    assert (
        run_command("export", study, "--out", tmp_path, "--format", table_format, *["--identifying"] * identifying) == 0
    )
    assert ("Left out operator notes, typed intake text" in capsys.readouterr().out) != identifying
    read_table = pd.read_csv if table_format == "csv" else pd.read_parquet
    tables = {path.stem: read_table(path) for path in tmp_path.glob(f"*.{table_format}")}
    content = "".join(table.to_csv() for table in tables.values())
    private_texts = ("Cujas", "dizzy", f"{read_start_times(study)[0]:%Y-%m-%d}")
    assert [text in content for text in private_texts] == [identifying] * 3
    assert USER_NAME not in content
    assert tables["participants"].loc[0, ["site", "diagnosis"]].tolist() == ["Grenoble", "epilepsy"]
    assert tables["trials"].query("status == 'interrupted'")["end_reason"].tolist() == ["error"]
    assert json.loads(tables["events"].query("event == 'stop'")["details"].item()) == {"reason": "error"}


def test_identifying_bids_has_every_intake_field_but_no_error_text(study, tmp_path):
    assert run_command("export", study, "--out", tmp_path, "--format", "bids", "--identifying") == 0
    assert find_text(tmp_path, "19310312") == ["participants.tsv"]
    assert find_text(tmp_path, USER_NAME) == []
    assert run_command("export", study, "--out", tmp_path, "--format", "bids", "--overwrite") == 0
    assert find_text(tmp_path, "birth_date") == find_text(tmp_path, "19310312") == []


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        ("ctrl-c", "ctrl-c"),
        ("time_limit", "time_limit"),
        ("the VR runtime quit (/run/user/ann/ipc failed)", "the VR runtime quit"),
        ("Cannot open /home/ann/tty for the tracker: gone", "error"),
        (r"C:\Users\ann", "error"),
    ],
)
def test_a_reason_keeps_only_its_category(reason, expected):
    assert redact_reason(reason) == expected


def test_the_report_has_no_private_value_and_no_error_text(study, tmp_path):
    page = cosmopolis.write_report(study, tmp_path / "report.html", models=[]).read_text(encoding="utf-8")
    text = re.sub("<.*?>", " ", page, flags=re.DOTALL)
    assert not re.search(rf"{USER_NAME}|19,?3\d\d,?\d\d\d|epilepsy|Cujas|\b95\.0|\b95 years", text)
    assert "89 years" in text
    assert "1 gauche" in text
