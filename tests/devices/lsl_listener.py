"""Run a sitting with real LSL inlets listening, and print what they received. It needs a loopback-only network."""

import json
import socket
import sys

assert [name for _, name in socket.if_nameindex()] == ["lo"], "LSL listens on every interface."

import pylsl  # noqa: E402

import cosmopolis  # noqa: E402
from cosmopolis.devices.lsl import LslOutlets  # noqa: E402

study = sys.argv[1]
status_without_listener = cosmopolis.check_devices(study, display="none", seconds=0.2).set_index("device").status["LSL"]
inlets, received = {}, {"Markers": [], "MoCap": []}
enter_outlets, exit_outlets = LslOutlets.__enter__, LslOutlets.__exit__


def open_inlets(outlets):
    enter_outlets(outlets)
    for stream_type in received:
        inlets[stream_type] = pylsl.StreamInlet(pylsl.resolve_byprop("type", stream_type, timeout=60)[0], recover=False)
        inlets[stream_type].open_stream(60)
    received["channels"] = inlets["MoCap"].info(60).get_channel_types()
    received["start_time"] = pylsl.local_clock()
    return outlets


def drain_inlets(outlets, *_):
    received["end_time"] = pylsl.local_clock()
    for stream_type, inlet in inlets.items():
        while (sample := inlet.pull_sample(1.0))[0] is not None:
            received[stream_type].append(sample)
        inlet.close_stream()
    exit_outlets(outlets)


LslOutlets.__enter__, LslOutlets.__exit__ = open_inlets, drain_inlets
cosmopolis.run(study, "P01", autopilot="paper", parameters={"w": 1e-6})
print(json.dumps(received | {"status_without_listener": status_without_listener}))
