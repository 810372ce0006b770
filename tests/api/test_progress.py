from concurrent.futures import ThreadPoolExecutor

import pytest

import cosmopolis
from tests.studies import write_study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study_directory = write_study(tmp_path_factory.mktemp("study"))
    for code in ("P01", "P02"):
        cosmopolis.run(study_directory, code, autopilot="paper", fast=True, frame_rate=10)
    return study_directory


def test_a_step_reports_its_start_each_item_and_its_end(study):
    updates = []
    with cosmopolis.observe_progress(updates.append):
        cosmopolis.read_tables(study)
    first_step = [update for update in updates if update.description == updates[0].description]
    assert [(update.completed, update.total, update.finished) for update in first_step] == [
        (0, 2, False),
        (1, 2, False),
        (2, 2, False),
        (2, 2, True),
    ]


def test_only_calls_in_the_block_and_its_thread_are_observed(study, capfd):
    updates = []
    with cosmopolis.observe_progress(updates.append), ThreadPoolExecutor(1) as pool:
        pool.submit(cosmopolis.read_tables, study).result()
    cosmopolis.read_tables(study)
    assert updates == []
    assert capfd.readouterr() == ("", "")


def test_an_exception_in_the_callback_cancels_an_export_and_leaves_no_file(study, tmp_path):
    class CancelledError(Exception):
        pass

    updates = []

    def cancel_at_frames(update):
        updates.append(update)
        if "Writing frames" in update.description and not update.finished:
            raise CancelledError

    with pytest.raises(CancelledError), cosmopolis.observe_progress(cancel_at_frames):
        cosmopolis.export(study, tmp_path / "tables")
    assert updates[-1].finished
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
