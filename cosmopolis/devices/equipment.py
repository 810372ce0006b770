"""Open the display and the devices on which a session runs."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from cosmopolis.devices.power import inhibit_sleep
from cosmopolis.session.clock import RealTimeClock, SimulatedClock
from cosmopolis.session.equipment import Equipment
from cosmopolis.study.loading import Study
from cosmopolis.study.rig import Rig

DISPLAYS = ("headset", "desktop", "offscreen", "none")


@contextmanager
def connect_equipment(study: Study, rig: Rig, display: str, fast: bool, frame_rate: float) -> Iterator[Equipment]:
    """Open `display` and the rig's devices. With `fast` no device is opened, since they run in real time."""
    font = study.files.get(study.settings.text.font or "")
    with ExitStack() as stack:
        stack.enter_context(inhibit_sleep())
        clock = SimulatedClock(frame_rate) if fast else None
        equipment = Equipment(clock or RealTimeClock(frame_rate), clock=clock)
        if display == "offscreen":
            from cosmopolis.render.offscreen import Offscreen

            equipment.display = stack.enter_context(Offscreen(rig.screen.size, rig.screen.field_of_view, font))
        elif display != "none":
            from cosmopolis.devices.displays import open_desktop, open_headset
            from cosmopolis.devices.operator import KEY_LEGEND

            system = stack.enter_context(
                open_headset(rig, font, settings=study.settings) if display == "headset" else open_desktop(rig, font)
            )
            equipment = Equipment(system.input, system.display, system.console, (), dict(system.description))
            equipment.loader = None if fast else system.loader
            # A desktop session on one monitor has no console that shows the keys.
            logging.getLogger(__name__).info("Keys: %s.", "; ".join(" ".join(entry) for entry in KEY_LEGEND))
        if not fast:
            from cosmopolis.devices.peripherals import attach_devices

            attached = stack.enter_context(attach_devices(rig, study.settings, equipment.input, display))
            equipment.input, equipment.markers = attached.input, attached.markers
            equipment.description |= attached.description
            equipment.tracked = display == "headset" or rig.tracker is not None
        yield equipment
