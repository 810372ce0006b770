import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest

import cosmopolis
from cosmopolis.devices.serial_line import SerialLine
from cosmopolis.devices.trigger_box import SWITCH_INTERVAL, TriggerBox
from cosmopolis.errors import UserError
from cosmopolis.session.protocols import Command
from cosmopolis.study.rig import TriggerBoxSettings
from cosmopolis.world.pose import Pose
from tests.instruments import SHORT_STUDY, Cedrus, Instrument, write_rig
from tests.screens import wait_for
from tests.sessions import inject_once, match_phase, run_participant
from tests.studies import write_study


def make_trigger_box(device, model="brain_products", **keys):
    return TriggerBox(TriggerBoxSettings(model=model, port=str(device.port), **keys))


@pytest.mark.parametrize(
    ("device_class", "model", "expected"),
    [
        (Instrument, "brain_products", bytes([0, 5, 0, 5, 0, 19, 0])),
        (Instrument, "biosemi", bytes([5, 5, 19])),
        (Cedrus, "cedrus", b"c10_c1" + bytes.fromhex("6D700A000000 6D680000 6D680500 6D680500 6D681300")),
    ],
)
def test_codes_of_one_frame_are_written_as_separate_pulses_in_the_boxs_protocol(
    tmp_path, device_class, model, expected
):
    with device_class(tmp_path) as device:
        with make_trigger_box(device, model) as box:
            for number, code in enumerate([5, 5, 19], 1):
                box.send(code, "", 0.0, number)
        wait_for(lambda: len(device.received_bytes) >= len(expected), "the last pulse")
    assert device.received_bytes == expected
    delays = {notice.details["number"]: notice.details["delay"] for notice in box.update(0.0, Pose())}
    assert delays[3] >= 0.03


def test_a_blocked_write_does_not_block_the_frame_loop(tmp_path, monkeypatch):
    with Instrument(tmp_path) as device, make_trigger_box(device, pulse=0.001) as box:
        unblock_event = threading.Event()
        monkeypatch.setattr(SerialLine, "write", lambda line, data: unblock_event.wait())
        for number in range(20):
            box.send(1, "", 0.0, number)
            assert box.update(0.0, Pose()) == []
        unblock_event.set()


def test_a_port_that_is_not_a_cedrus_box_is_refused(tmp_path):
    with (
        Instrument(tmp_path) as device,
        pytest.raises(UserError, match="does not answer"),
        make_trigger_box(device, "cedrus"),
    ):
        pass


def test_the_codes_that_reach_the_box_in_a_run_are_the_exported_markers(tmp_path):
    study = write_study(tmp_path / "study", **SHORT_STUDY)
    with Cedrus(tmp_path) as device:
        write_rig(study, trigger_box={"model": "cedrus", "port": device.port, "pulse": 0.002})
        cosmopolis.run(study, "P01", autopilot="paper", parameters={"w": 1e-6})
    cosmopolis.export(study, tmp_path / "out")
    markers, codes = (pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("markers", "marker_codes"))
    assert device.codes == list(markers.code)
    assert list(codes.set_index("code").label[markers.code]) == list(markers.label)
    assert {"phase_start/reproduction", "intersection", "sync/0", "sitting_end"} <= set(markers.label)
    assert markers[["write_time", "delay"]].notna().all(axis=None)
    assert np.diff(markers.write_time).min() >= 2 * 0.002 - 2e-6


def test_the_write_time_of_every_marker_lies_between_its_send_call_and_its_arrival(tmp_path):
    study, send_times, frame_times = write_study(tmp_path / "study", **SHORT_STUDY), [], []
    with Instrument(tmp_path) as device, make_trigger_box(device, pulse=0.002) as box:
        send = box.send

        def record_send(code, label, frame_time, number):
            send_times.append(time.perf_counter())
            frame_times.append(frame_time)
            send(code, label, frame_time, number)

        box.send = record_send
        # The stop marker is sent after the last frame. The clock is simulated, so the other markers queue up.
        run_participant(
            study,
            inject_fault=inject_once(match_phase(1, "reproduction", 0.3), commands=[Command("stop")]),
            markers=[box],
        )
        wait_for(lambda: sum(map(bool, device.received_bytes)) == len(send_times), "the last pulse")
    cosmopolis.export(study, tmp_path / "out")
    markers = pd.read_csv(tmp_path / "out/markers.csv")
    arrival_times = np.array([arrival_time for arrival_time, code in device.received if code])
    write_times = markers.write_time - markers.time + frame_times
    assert markers.label.iloc[-1] == "stop"
    assert (write_times > np.array(send_times) - 1e-5).all()
    assert (write_times < arrival_times + 1e-5).all()
    assert (write_times - markers.delay > np.array(send_times) - 1e-5).all()
    assert (markers.delay > 0).all()


def test_the_thread_switch_interval_is_short_only_while_a_box_is_open(tmp_path):
    default_interval = sys.getswitchinterval()
    with Instrument(tmp_path) as device, make_trigger_box(device):
        assert sys.getswitchinterval() == pytest.approx(SWITCH_INTERVAL, abs=2e-6)
    assert sys.getswitchinterval() == pytest.approx(default_interval, abs=2e-6)


def test_unplugging_the_box_in_mid_trial_loses_only_markers_and_records_which(tmp_path):
    study, alerts = write_study(tmp_path / "study", **SHORT_STUDY), set()
    with Cedrus(tmp_path) as device, make_trigger_box(device, "cedrus", pulse=0.001) as box:
        sent, send = [], box.send
        box.send = lambda *marker: (sent.append(marker), send(*marker))

        def inject_fault(sample, status):
            # The simulated clock must not run ahead of the box's thread.
            wait_for(lambda: len(device.codes) == len(sent) or not device.port.is_symlink(), "the pulses")
            alerts.add(status.alert)
            if match_phase(1, "reproduction", 0.3)(status):
                device.unplug()

        run_participant(study, inject_fault=inject_fault, markers=[box])
        arrived = device.codes
        device.plug_in()
        wait_for(
            lambda: "marker_box_connected" in [notice.event for notice in box.update(0, Pose())], "the reconnection"
        )
        box.send(7, "", 0.0, 0)
        wait_for(lambda: device.codes == [7], "a new marker, and no old one")
    cosmopolis.export(study, tmp_path / "out")
    markers, trials = (pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("markers", "trials"))
    assert (list(trials.status), list(trials.success)) == (["completed"], [True])
    assert any("Markers are being lost" in alert for alert in alerts)
    assert markers.lost.any()
    assert list(markers.code[~markers.lost]) == arrived
    assert list(markers.write_time.isna()) == list(markers.lost)
