"""Test that a sitting inhibits idle sleep. Windows and Wine use the real kernel32; other systems use a stub."""

import ctypes
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

import cosmopolis
from cosmopolis.session.clock import SimulatedClock
from tests.studies import write_study

# From the documentation of SetThreadExecutionState.
ES_CONTINUOUS, ES_SYSTEM_REQUIRED, ES_DISPLAY_REQUIRED = 0x80000000, 0x00000001, 0x00000002


@pytest.fixture
def kernel32(monkeypatch):
    if sys.platform != "win32":
        states = [ES_CONTINUOUS]

        def set_state(flags):
            states.append(flags.value)
            return states[-2]

        stub = SimpleNamespace(windll=SimpleNamespace(kernel32=SimpleNamespace(SetThreadExecutionState=set_state)))
        monkeypatch.setattr(ctypes, "windll", stub.windll, raising=False)
        monkeypatch.setattr("cosmopolis.devices.power.sys", SimpleNamespace(platform="win32"))
    return ctypes.windll.kernel32


def get_required_flags(kernel32):
    """Return this thread's system and display flags. Windows gives them only as the result of setting new ones."""
    flags = kernel32.SetThreadExecutionState(ctypes.c_uint32(ES_CONTINUOUS))
    kernel32.SetThreadExecutionState(ctypes.c_uint32(flags))
    return flags & (ES_SYSTEM_REQUIRED | ES_DISPLAY_REQUIRED)


@pytest.mark.parametrize("crashes", [False, True])
def test_system_and_display_stay_awake_during_a_sitting_and_are_released_after_it(
    tmp_path, monkeypatch, kernel32, crashes
):
    observed_flags = set()

    class ObservingClock(SimulatedClock):
        def read(self):
            observed_flags.add(get_required_flags(kernel32))
            sample = super().read()
            if crashes and sample.time > 1:
                raise ZeroDivisionError
            return sample

    monkeypatch.setattr("cosmopolis.devices.equipment.SimulatedClock", ObservingClock)
    study = write_study(tmp_path, "viewings = 0\nspeed = 6", '[routes]\na = "A1 A2"')
    with pytest.raises(ZeroDivisionError) if crashes else nullcontext():
        cosmopolis.run(study, "P01", autopilot="paper", fast=True, frame_rate=10)
    assert observed_flags == {ES_SYSTEM_REQUIRED | ES_DISPLAY_REQUIRED}
    assert get_required_flags(kernel32) == 0
