"""A virtual X screen for tests of real windows, with real key and mouse events and screenshots.

    with open_screen() as screen:
        process = screen.start_python("-m", "cosmopolis", "preview", study)
        screen.focus_window("Cosmopolis")
        screen.run_xdotool("key", "Escape")

Windows are opened by child processes only: Xlib ends a process whose X server exits.
"""

import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from PIL import ImageGrab

CHECKOUT = Path(__file__).parents[1]
DEFAULT_TIMEOUT = 120


def wait_for(condition, description, seconds=DEFAULT_TIMEOUT):
    """Poll `condition()` and return its first true value. Fail after `seconds`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Timed out waiting for {description}"
        time.sleep(0.02)
    return value


@contextmanager
def start_process(arguments, **options):
    """Yield a child process, and terminate it on exit, or kill it after 5 s."""
    with subprocess.Popen([str(argument) for argument in arguments], **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()


class VirtualScreen:
    def __init__(self, name, stack):
        self.name = name
        self.environment = os.environ | {"DISPLAY": name}
        self._stack = stack

    def start_python(self, *arguments, **options):
        """Start Python with these arguments on this screen. It is stopped when the screen closes."""
        options = {"env": self.environment, "cwd": CHECKOUT, "encoding": "utf-8"} | options
        return self._stack.enter_context(start_process([sys.executable, *arguments], **options))

    def run_xdotool(self, *arguments):
        """Run xdotool, and return what it prints."""
        command = ["xdotool", *map(str, arguments)]
        return subprocess.run(command, env=self.environment, capture_output=True, encoding="utf-8").stdout

    def find_windows(self, title):
        return self.run_xdotool("search", "--onlyvisible", "--name", f"^{title}$").split()

    def focus_window(self, title):
        """Wait for a window, and give it the keyboard focus, as a window manager would."""
        window = wait_for(lambda: self.find_windows(title), f"the window '{title}'")[0]
        self.run_xdotool("windowfocus", "--sync", window)
        return window

    def take_screenshot(self, title=None):
        """Return the whole screen, or the window with `title`, as a Pillow image."""
        box = None
        if title:
            lines = self.run_xdotool("getwindowgeometry", "--shell", self.find_windows(title)[0]).split()
            x, y, width, height = (int(line.partition("=")[2]) for line in lines[1:5])
            box = (x, y, x + width, y + height)
        return ImageGrab.grab(box, xdisplay=self.name)


@contextmanager
def start_screen(size=(1280, 720)):
    with ExitStack() as stack:
        command = ["Xvfb", "-displayfd", 1, "-nolisten", "tcp", "-noreset", "-screen", 0, "{}x{}x24".format(*size)]
        server = stack.enter_context(start_process(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
        yield VirtualScreen(f":{int(server.stdout.readline())}", stack)


def open_screen(size=(1280, 720)):
    """Return `start_screen(size)`, or skip the test if Xvfb or xdotool is missing."""
    from tests.studies import require_program

    require_program("Xvfb")
    require_program("xdotool")
    return start_screen(size)
