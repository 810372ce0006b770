"""Run the check of each device that a rig names."""

from collections.abc import Callable, Iterator
from typing import cast

from cosmopolis.devices import preflight
from cosmopolis.devices.peripherals import (
    MISSING_EYE_TRACKER_FINDING,
    MISSING_TORSO_FINDING,
    lacks_eye_tracker,
    lacks_torso_sensor,
)
from cosmopolis.devices.preflight import Check, Finding
from cosmopolis.devices.serial_line import DeviceError
from cosmopolis.errors import UserError
from cosmopolis.study.loading import Study
from cosmopolis.study.rig import Rig
from cosmopolis.world.pose import Pose

_HEADSET_CHECK_TIMEOUT = 10.0
"""Seconds that the check waits for the headset to be tracked."""
_OS_ERROR_REMEDIES = dict.fromkeys(("headset", "monitors"), "Reinstall the graphics driver and Cosmopolis.")


def check_rig(
    study: Study, rig: Rig, display: str | None, seconds: float, watch: Callable[[str], object]
) -> list[Finding]:
    """Read each device for `seconds`, passing live readings to `watch`. A device that fails is a finding."""
    findings, display = [], (display or rig.display).lower()
    if lacks_eye_tracker(study.settings, display):
        findings.append(Finding("eye tracker", "failed", *MISSING_EYE_TRACKER_FINDING))
    if lacks_torso_sensor(rig, study.settings, display):
        findings.append(Finding("steering", "failed", *MISSING_TORSO_FINDING))
    for device, check in _list_checks(study, rig, display, seconds).items():
        try:
            for result in check:
                if isinstance(result, Finding):
                    findings.append(result)
                else:
                    watch(f"{device}: {result}")
        except DeviceError as error:
            findings.append(Finding(device, "failed", error.message, error.remedy))
        except OSError as error:
            remedy = _OS_ERROR_REMEDIES.get(device, "Check its cable and power.")
            findings.append(Finding(device, "failed", f"The operating system reported: {error}.", remedy))
        except UserError as error:
            message, separator, remedy = str(error).partition(". ")  # The cause comes first, then the remedy.
            findings.append(Finding(device, "failed", message + separator.strip(), remedy))
    return findings


def _list_checks(study: Study, rig: Rig, display: str, seconds: float) -> dict[str, Check]:
    if display not in ("headset", "desktop", "none"):
        raise UserError(f"`display` must be headset, desktop or none, got '{display}'.")
    checks = {
        "headset": display == "headset" and _check_headset(study, rig, seconds),
        "monitors": display == "desktop" and _check_monitors(rig),
        "gamepad": rig.gamepad.enabled and preflight.check_gamepad(rig.gamepad, seconds),
        "serial ports": preflight.check_ports(),
        "tracker": rig.tracker and preflight.check_tracker(rig.tracker, seconds),
        "trigger box": rig.trigger_box and preflight.check_trigger_box(rig.trigger_box),
        "scanner": rig.scanner.port and preflight.check_scanner(rig.scanner, seconds),
        "LSL": rig.lsl and preflight.check_lsl(rig.lsl, seconds),
    }
    return {device: check for device, check in checks.items() if isinstance(check, Iterator)}


def _check_headset(study: Study, rig: Rig, seconds: float) -> Check:
    from cosmopolis.devices.displays import open_headset
    from cosmopolis.devices.walkthrough import Walkthrough

    walkthrough = Walkthrough(study)
    with open_headset(rig, walkthrough.font, _HEADSET_CHECK_TIMEOUT, study.settings) as system:
        from cosmopolis.devices.headset import Headset
        from cosmopolis.devices.headset_check import check_headset
        from cosmopolis.devices.headset_tuning import list_test_views, tune_headset

        headset = cast(Headset, system.display)
        if headset.sensors.torso:
            headset.sensors.torso.steers = False  # Its loss is then a finding of its own, and not the headset's.
        yield from check_headset(headset, walkthrough.run_frames(system), seconds, rig)
        if headset.has_rendered:
            scene_description = walkthrough.move_to_start(Pose()).scene_description
            yield from tune_headset(headset, list_test_views(study, scene_description), rig.headset)


def _check_monitors(rig: Rig) -> Check:
    """Open the same windows as a sitting, and report their properties."""
    from cosmopolis.devices.displays import open_desktop

    with open_desktop(rig) as system:
        description = system.description["display"]
    width, height = description["size"]
    rate = f" at {description['refresh_rate']:g} Hz" if description["refresh_rate"] else ""
    yield Finding("monitors", "ok", f"{width} × {height}{rate} on {description['graphics_card']}.")
