"""Import pyopenxr, and bind its calls for the frame loop. Every module of this package takes `xr` from here.

On import, pyopenxr loads `XrApiLayer_python.dll`. That library is a debug build, which fails to load on Windows unless
Visual Studio is installed. No Python API layer is used here, so a stub replaces the module that loads it.
"""

import ctypes
import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

_api_layer_stub = ModuleType("xr.api_layer.raw_functions")
vars(_api_layer_stub)["insertXrApiLayer"] = None
sys.modules.setdefault(_api_layer_stub.__name__, _api_layer_stub)

import xr  # noqa: E402
from xr import raw_functions  # noqa: E402
from xr.library import openxr_loader_library as loader  # noqa: E402

__all__ = ["STEREO", "XrRuntimeError", "bind_call", "check_result", "raw_functions", "xr"]

STEREO = xr.ViewConfigurationType.PRIMARY_STEREO


class XrRuntimeError(Exception):
    """An OpenXR call failed or the runtime ended the session. The argument is the result's or the state's name."""


def check_result(result: int) -> None:
    """Raise `XrRuntimeError` if the XrResult `result` is an error code."""
    if result < 0:
        raise XrRuntimeError(xr.Result(result).name)


def bind_call(name: str, *arguments: Any) -> Callable[[], int]:
    """Bind the OpenXR function `name` to `arguments`, which pyopenxr's wrappers would rebuild in every frame.

    Structures and `c_uint32` values are passed by reference, so they can be read and modified between calls.
    """
    reference_types = (ctypes.Structure, ctypes.c_uint32)
    converted = (ctypes.byref(value) if isinstance(value, reference_types) else value for value in arguments)
    return partial(loader[name], *converted)
