"""Tests of the Windows build. `.ci/wine test` runs them, with the other tests that selection.txt lists."""

import os
import sys

# They change the active OpenXR runtime in the registry and send keys, so they never run on a real Windows machine.
collect_ignore_glob = [] if sys.platform == "win32" and "WINEPREFIX" in os.environ else ["*"]
