"""Guard Panda3D's OpenGL context against the side effects of OpenXR calls."""

import ctypes
import sys
from functools import partial

from OpenGL import GL

from cosmopolis.devices.xr_binding import xr
from cosmopolis.render.graphics import CONTEXT_DEACTIVATED, Graphics

_MAX_QUEUED_ERRORS = 1000
"""A working context has far fewer. Without a context, some drivers return errors indefinitely."""


class GlContextError(Exception):
    """The context can no longer be rendered with. The argument is the `reason` of the `stop` event."""


class GlContext:
    """The context of `graphics`, which must be current. `binding` is its OpenXR graphics binding."""

    def __init__(self, graphics: Graphics) -> None:
        if sys.platform == "win32":
            from OpenGL import WGL

            device, context = WGL.wglGetCurrentDC(), WGL.wglGetCurrentContext()
            self.binding = xr.GraphicsBindingOpenGLWin32KHR(h_dc=device, h_glrc=context)
            self.make_current = partial(WGL.wglMakeCurrent, device, context)
            self._get_current_handle = ctypes.WinDLL("opengl32")["wglGetCurrentContext"]
        else:
            from OpenGL import GLX

            display, drawable = GLX.glXGetCurrentDisplay(), GLX.glXGetCurrentDrawable()
            context = GLX.glXGetCurrentContext()
            self.binding = xr.GraphicsBindingOpenGLXlibKHR(
                x_display=display, glx_drawable=drawable, glx_context=context
            )
            self.make_current = partial(GLX.glXMakeCurrent, display, drawable, context)
            self._get_current_handle = ctypes.CDLL("libGL.so.1")["glXGetCurrentContext"]
        self._get_current_handle.restype = ctypes.c_void_p
        self._handle = self._get_current_handle()
        self._gsg = graphics.gsg
        self.renderer: str = self._gsg.driver_renderer
        self.version: tuple[int, int] = (self._gsg.driver_version_major, self._gsg.driver_version_minor)
        self._failure = ""

    def check_usable(self) -> None:
        """Raise `GlContextError` if the context is, or has ever been, unbound or inactive.

        Call this before Panda3D renders: without a current context on Windows, it polls `glGetError` forever.
        """
        if self._get_current_handle() != self._handle:
            self._failure = "the VR runtime unbound the graphics context"
            self.make_current()  # The session and the windows are destroyed with it.
        elif not self._gsg.active:
            self._failure = CONTEXT_DEACTIVATED
        if self._failure:
            raise GlContextError(self._failure)

    def drain_errors(self) -> None:
        """Clear the OpenGL error flags, so that neither the runtime nor Panda3D reports the other's errors."""
        self.check_usable()
        for _ in range(_MAX_QUEUED_ERRORS):
            if not GL.glGetError():
                return
        self._failure = "the graphics driver reported errors continuously"
        raise GlContextError(self._failure)
