"""Monado, a real OpenXR runtime, with scripted input. `start_monado` works only inside `.ci/monado run`."""

import json
import os
import socket
import struct
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from math import cos, radians, sin
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.screens import CHECKOUT, start_process, start_screen, wait_for

SCRIPT = CHECKOUT / ".ci" / "monado"
COMPOSITOR, COMPOSITOR_BOX = "Monado", (0, 0, 960, 540)
"""The title of the compositor's window, and its rectangle on the screen."""
_PORT, _PACKET_SIZE, _HEAD_OFFSET, _HAND_OFFSETS = 4242, 376, 104, {"left": 136, "right": 256}


def is_ready():
    return sys.platform == "linux" and subprocess.run(["bash", SCRIPT, "ready"], capture_output=True).returncode == 0


def run_script(module, *arguments, **options):
    """Run a module's `__main__` in Monado's namespace, and return the JSON on its last line."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["bash", SCRIPT, "run", "python3", "-m", module, *map(str, arguments)]
    result = subprocess.run(command, env=environment, stdout=subprocess.PIPE, encoding="utf-8", check=True, **options)
    return json.loads(result.stdout.splitlines()[-1])


class Wearer:
    """The head and the two Index controllers of Monado's remote driver."""

    def __init__(self, connection):
        self._connection = connection
        self._state = bytearray(connection.recv(2 * _PACKET_SIZE, socket.MSG_WAITALL)[_PACKET_SIZE:])
        for hand in _HAND_OFFSETS:
            self.set_controller_active(hand, True)
        self.set_head_pose()

    def _send_field(self, offset, layout, *values):
        struct.pack_into(f"<{layout}", self._state, offset, *values)
        self._connection.sendall(self._state)

    def set_head_pose(self, heading=0.0, right=0.0, forward=0.0, height=1.6):
        half_angle = radians(-heading) / 2
        self._send_field(_HEAD_OFFSET, "7f", 0, sin(half_angle), 0, cos(half_angle), right, height, -forward)

    def set_thumbstick(self, x, y, hand="left"):
        self._send_field(_HAND_OFFSETS[hand] + 84, "2f", x, y)

    def set_trigger(self, value, hand="right"):
        self._send_field(_HAND_OFFSETS[hand] + 72, "f", value)

    def set_a_button(self, is_down, hand="right"):
        self._send_field(_HAND_OFFSETS[hand] + 108, "?", is_down)

    def set_controller_active(self, hand, is_active):
        self._send_field(_HAND_OFFSETS[hand] + 105, "?", is_active)


def _connect_to_driver():
    try:
        return socket.create_connection(("127.0.0.1", _PORT))
    except ConnectionRefusedError:
        return None


@contextmanager
def start_monado(validate=True, size=(1920, 720)):
    """Yield the screen, the wearer and the service. Programs started on the screen connect to the service."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "The remote driver listens on every interface"
    with ExitStack() as stack:
        runtime_directory = stack.enter_context(TemporaryDirectory())
        screen = stack.enter_context(start_screen(size))
        screen.environment |= {
            "XDG_RUNTIME_DIR": runtime_directory,
            "XDG_CONFIG_HOME": runtime_directory,
            "XR_RUNTIME_JSON": "/usr/share/openxr/1/openxr_monado.json",
        }
        if validate:
            # pyopenxr ships the layer, and tells the loader where it is.
            screen.environment |= {
                "XR_ENABLE_API_LAYERS": "XR_APILAYER_LUNARG_core_validation",
                "XR_CORE_VALIDATION_EXPORT_TYPE": "text",
            }
        settings = {
            "XRT_NO_STDIN": "1",
            "P_OVERRIDE_ACTIVE_CONFIG": "remote",
            "XRT_COMPOSITOR_FORCE_XCB": "1",
            "XRT_COMPOSITOR_SCALE_PERCENTAGE": "40",
        }
        discard_output = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        service = stack.enter_context(
            start_process(["monado-service"], env=screen.environment | settings, **discard_output)
        )
        connection = stack.enter_context(wait_for(_connect_to_driver, "Monado's remote driver"))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        wait_for(Path(runtime_directory, "monado_comp_ipc").exists, "Monado's socket")
        yield screen, Wearer(connection), service
