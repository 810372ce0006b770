"""A participant who does every task of a study through real input: X key events, or Monado's controllers.

`python -m tests.devices.task_tour DISPLAY STUDY` saves a screenshot of each task in STUDY. The script is stepped once
per frame, and waits until the session has sampled each input, so it does not depend on the machine's speed.
"""

import json
import os
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from math import dist, inf
from pathlib import Path
from unittest.mock import patch

import cosmopolis
from cosmopolis.devices.displays import CONSOLE_TITLE, TITLE
from cosmopolis.devices.equipment import connect_equipment
from cosmopolis.session.context import MIN_RESPONSE_TIME
from cosmopolis.session.protocols import Command
from cosmopolis.world.landmarks import compute_landmark_position
from cosmopolis.world.pose import compute_bearing, compute_turn_angle
from tests.monado import COMPOSITOR, start_monado
from tests.screens import start_screen

POINTING_TURN = 40
MOUSE_SENSITIVITY = 2
_TIMEOUT = 400


class Keyboard:
    window_title = keyboard_title = TITLE

    def __init__(self, screen):
        self._screen = screen

    def set_control(self, name, is_active):
        key = {"forward": "w", "right": "Right", "confirm": "space"}[name]
        self._screen.run_xdotool("keydown" if is_active else "keyup", "--delay", 0, key)

    def turn_head(self, angle):
        self._screen.run_xdotool("mousemove_relative", "--", round(angle / MOUSE_SENSITIVITY), 0)


class Controllers:
    window_title, keyboard_title = COMPOSITOR, CONSOLE_TITLE

    def __init__(self, wearer):
        self._wearer, self._heading = wearer, 0.0

    def set_control(self, name, is_active):
        if name == "confirm":
            self._wearer.set_trigger(is_active)
        else:
            self._wearer.set_thumbstick(is_active * (name == "right"), is_active * (name == "forward"))

    def turn_head(self, angle):
        self._heading += angle
        self._wearer.set_head_pose(self._heading)


class Tour:
    """An Input and a Console that pass everything on unchanged. It walks ahead, and answers with right and confirm."""

    note = None

    def __init__(self, equipment, screen, device, output_directory):
        self._input, self._console, self._loader = equipment.input, equipment.console, equipment.loader
        self._screen, self._device, self._output_directory = screen, device, output_directory
        self.calibrate_posture = self._input.calibrate_posture
        self._script = self._run_script()

    def read(self):
        self._sample = self._input.read()
        return self._sample

    def update(self, view, status):
        self._view, self._status = view, status
        next(self._script)
        return [*self._console.update(view, status), *[Command("stop", "timeout")] * (status.time > _TIMEOUT)]

    def _wait_until(self, condition):
        while not condition():
            yield

    def _set_control(self, name, is_active):
        self._device.set_control(name, is_active)
        field = {"forward": "stick_y", "right": "stick_x", "confirm": "buttons"}[name]
        yield from self._wait_until(lambda: bool(getattr(self._sample, field)) == is_active)

    def _tap_control(self, name):
        yield from self._set_control(name, True)
        yield from self._set_control(name, False)

    def _press_confirm(self):
        yield from self._wait_until(lambda: self._status.phase_time >= MIN_RESPONSE_TIME)
        yield from self._tap_control("confirm")

    def _turn_head(self, angle):
        heading = self._sample.head.heading
        self._device.turn_head(angle)
        yield from self._wait_until(lambda: abs(compute_turn_angle(heading, self._sample.head.heading)) > 1)

    def _save_screenshot(self):
        """Save the first picture of each phase of a task. The compositor is a few frames behind the session."""
        status, has_panel = self._status, bool(self._view.panel and self._view.panel.visible)
        path = self._output_directory / f"{status.task}-{status.phase}{'-panel' * has_panel}.png"
        if status.task and not path.exists():
            yield
            yield from self._wait_until(lambda: not self._loader.is_loading)
            yield from range(3)
            self._screen.take_screenshot(self._device.window_title).save(path)

    def _run_script(self):
        self._screen.focus_window(self._device.keyboard_title)
        while True:
            status, panel = self._status, self._view.panel
            is_panel_shown = panel and panel.visible and status.simulate
            if status.phase in ("fade", "blank", "reorientation") or not status.simulate:
                pass
            elif is_panel_shown and (panel.options or panel.board):
                yield  # A control ignores a push that precedes its first frame.
                yield from self._tap_control("right")
                yield from self._save_screenshot()
                yield from self._press_confirm()
            elif status.motion == "active":
                yield from self._walk_ahead()
            else:
                yield from self._respond_without_stick()
            yield

    def _respond_without_stick(self):
        status, phase, phase_count = self._status, self._status.phase, self._status.phase_count
        yield from self._save_screenshot()
        if status.phase_count != phase_count:
            return
        if phase == "pointing":
            yield from self._turn_head(POINTING_TURN)
        if phase in ("calibration", "instructions", "pointing"):
            yield from self._press_confirm()
        elif phase == "scanner_wait" and status.alert.startswith("Ready"):
            self._screen.run_xdotool("key", "5")
            yield from self._wait_until(lambda: status.in_scanner_run)

    def _walk_ahead(self):
        """Walk ahead, or to just past the marker or the duck. Confirm after a metre, if that is needed."""
        status, phase_count, start = self._status, self._status.phase_count, (self._status.x, self._status.y)
        yield from self._save_screenshot()
        scene, goal = self._view.scene_description, self._view.goal
        if status.phase == "collection":
            goal = compute_landmark_position(scene.city, scene.landmarks.index("duck"), "duck")
        if goal:
            angle = compute_turn_angle(status.heading, compute_bearing(goal[0] - status.x, goal[1] - status.y))
            if abs(angle) > 2 * MOUSE_SENSITIVITY:
                yield from self._turn_head(angle)
        needs_confirm = status.phase == "reproduction" and status.trial.end == "button"
        yield from self._set_control("forward", True)
        max_distance = 1 if needs_confirm else dist(start, goal) + 1 if goal else inf
        yield from self._wait_until(
            lambda: status.phase_count != phase_count or dist(start, (status.x, status.y)) > max_distance
        )
        yield from self._set_control("forward", False)
        if needs_confirm:
            yield from self._tap_control("confirm")


def run_tour(display, study_directory):
    with ExitStack() as stack:
        if display == "headset":
            screen, wearer, _ = stack.enter_context(start_monado(validate=False))
        else:
            screen = stack.enter_context(start_screen())
        device = Controllers(wearer) if display == "headset" else Keyboard(screen)
        os.environ.update(screen.environment)

        @contextmanager
        def connect_tour(*arguments):
            with connect_equipment(*arguments) as equipment:
                tour = Tour(equipment, screen, device, study_directory)
                yield replace(equipment, input=tour, console=tour)

        with patch("cosmopolis.api.run.connect_equipment", connect_tour):
            return cosmopolis.run(study_directory, "P01", display=display).reason


if __name__ == "__main__":
    print(json.dumps(run_tour(sys.argv[1], Path(sys.argv[2]))), flush=True)
    os._exit(0)  # Xlib would report the closed X server as an error.
