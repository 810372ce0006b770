import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cosmopolis
from tests.instruments import SHORT_STUDY, write_rig
from tests.studies import require_program, write_study

LOOPBACK_CONFIG = """[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
MachineAddresses = {127.0.0.1}
ListenAddress = 127.0.0.1
[lab]
KnownPeers = {127.0.0.1}
"""


def test_real_inlets_get_the_recorded_markers_and_poses_with_their_frames_times(tmp_path):
    # An outlet listens on every interface whatever its settings, so it runs in a network namespace with only loopback.
    namespace_command = [
        require_program("unshare"),
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        f'{require_program("ip")} link set lo up && exec "$@"',
        "sh",
    ]
    if subprocess.run([*namespace_command, "true"], capture_output=True).returncode:
        pytest.skip("unshare may not make a network namespace here")
    study = write_study(tmp_path / "study", **SHORT_STUDY)
    write_rig(study, lsl={})
    (tmp_path / "lsl_api.cfg").write_text(LOOPBACK_CONFIG, encoding="ascii")
    result = subprocess.run(
        [*namespace_command, sys.executable, Path(__file__).with_name("lsl_listener.py"), study],
        env=os.environ | {"LSLAPICFG": str(tmp_path / "lsl_api.cfg")},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 0, result.stderr
    received = json.loads(result.stdout)
    cosmopolis.export(study, tmp_path / "out")
    markers, frames = (pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("markers", "frames"))

    assert received["status_without_listener"] == "warning"
    assert [label for (label,), _ in received["Markers"]] == list(markers.label)
    assert {"phase_start/reproduction", "intersection", "sitting_end"} <= set(markers.label)
    timestamps = np.array([timestamp for _, timestamp in received["Markers"]])
    assert received["start_time"] - 1 < timestamps[0] < timestamps[-1] < received["end_time"]
    assert np.ptp(timestamps - markers.time) < 1e-6
    assert received["channels"][2:4] == ["PositionZ", "OrientationA"]
    poses = np.array([pose for pose, _ in received["MoCap"]])[: len(frames)]
    assert poses == pytest.approx(frames.loc[:, "head_x":"head_qz"].to_numpy(), abs=1e-5)


def test_lsl_is_never_loaded_unless_the_rig_asks_and_its_absence_has_a_remedy(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pylsl", None)
    study = write_study(tmp_path, **SHORT_STUDY)
    assert "LSL" not in set(cosmopolis.check_devices(study, display="none", seconds=0.2).device)
    write_rig(study, lsl={})
    with pytest.raises(cosmopolis.UserError, match="with the extra 'lsl'"):
        cosmopolis.run(study, "P01", autopilot="paper")
