"""Register stand_in_runtime.c as the active OpenXR runtime, and share its inputs and outputs with a test."""

import ctypes
import json
import mmap
import winreg
from contextlib import contextmanager
from pathlib import Path

EYE_SIZE = 128
LIBRARY_PATH = Path("C:/stand_in_runtime.dll")  # compiled by .ci/wine
REGISTRY_KEY = r"SOFTWARE\Khronos\OpenXR\1"


class SharedState(ctypes.Structure):
    _fields_ = (
        ("heading_degrees", ctypes.c_float),
        ("stick_y", ctypes.c_float),
        ("trigger", ctypes.c_uint32),
        ("submitted_frame_count", ctypes.c_uint32),
        ("pixels", ctypes.c_uint8 * 3 * (2 * EYE_SIZE) * EYE_SIZE),
    )


@contextmanager
def register_runtime():
    """Yield the runtime's `SharedState`. The registry value is removed on exit."""
    manifest_path = LIBRARY_PATH.with_suffix(".json")
    manifest = {"file_format_version": "1.0.0", "runtime": {"library_path": str(LIBRARY_PATH)}}
    manifest_path.write_text(json.dumps(manifest), encoding="utf-8")
    mapping = mmap.mmap(-1, ctypes.sizeof(SharedState), tagname="cosmopolis_stand_in_runtime")
    with winreg.CreateKey(winreg.HKEY_LOCAL_MACHINE, REGISTRY_KEY) as key:
        winreg.SetValueEx(key, "ActiveRuntime", 0, winreg.REG_SZ, str(manifest_path))
        try:
            yield SharedState.from_buffer(mapping)
        finally:
            winreg.DeleteValue(key, "ActiveRuntime")
