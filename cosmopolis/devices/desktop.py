"""A monitor or projector, with keyboard and mouse."""

import time

from cosmopolis.devices.keyboard import KeyboardAndMouse
from cosmopolis.render.console import ConsolePage
from cosmopolis.render.graphics import CONTEXT_DEACTIVATED
from cosmopolis.render.scene import Scene, make_lens
from cosmopolis.render.window import Window
from cosmopolis.session.protocols import Command, Sample, View

_PERIOD_SCALE = 0.97
"""The frame timer runs slightly faster than the monitor's rounded nominal rate, so that vsync limits it if enabled."""


class Desktop:
    """An Input and a Display. A frame's display time is estimated as one refresh period after its input is read."""

    def __init__(
        self,
        scene: Scene,
        window: Window,
        controls: KeyboardAndMouse,
        field_of_view: float,
        refresh_rate: float,
        console: ConsolePage | None,
    ) -> None:
        self.field_of_view = field_of_view
        self._scene, self._window, self._controls, self._console = scene, window, controls, console
        self._period = 1 / refresh_rate
        self._deadline = self._previous_time = time.perf_counter()
        self._size, self._gsg = tuple(window.output.size), window.output.gsg
        self._camera = scene.add_camera(window.output.make_display_region(), make_lens(field_of_view, self._size))
        self._camera.reparent_to(scene.head)

    def read(self) -> Sample:
        if (remaining := self._deadline - time.perf_counter()) > 0:
            time.sleep(remaining)
        self._window.process_events()
        now = time.perf_counter()
        dt, self._previous_time = now - self._previous_time, now
        self._deadline = max(self._deadline + _PERIOD_SCALE * self._period, now + self._period / 2)
        sample = self._controls.read_sample(now + self._period, dt, max(0, round(dt / self._period) - 1))
        return sample if self._gsg.active else sample._replace(commands=[Command("stop", CONTEXT_DEACTIVATED)])

    def calibrate_posture(self) -> None:
        pass

    def show_view(self, view: View) -> None:
        if (size := tuple(self._window.output.size)) != self._size and all(size):
            self._size = size
            self._camera.node().set_lens(make_lens(self.field_of_view, size))
        self._controls.panel = view.panel
        self._scene.update(view)
        self._window.draw(finish=True)
        if self._console:
            self._console.draw()
