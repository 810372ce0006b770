"""Submit both eyes' colour and depth to the OpenXR compositor."""

import ctypes
from collections.abc import Sequence

from cosmopolis.devices.serial_line import DeviceError
from cosmopolis.devices.xr_binding import bind_call, check_result, xr
from cosmopolis.devices.xr_views import VIEW_LAYOUT
from cosmopolis.render.eye_framebuffer import COLOR_FORMAT, DEPTH_FORMATS
from cosmopolis.render.scene import FAR, NEAR

DEPTH_EXTENSION = "XR_KHR_composition_layer_depth"
_TIME_INVALID = int(xr.Result.ERROR_TIME_INVALID)
_Usage = xr.SwapchainUsageFlags


class _ImageRing:
    """One OpenXR swapchain, with the eyes side by side."""

    def __init__(self, session: xr.Session, eye_size: tuple[int, int], pixel_format: int, usage: int) -> None:
        width, height = eye_size
        create_info = xr.SwapchainCreateInfo(
            usage_flags=usage | _Usage.TRANSFER_DST_BIT | _Usage.SAMPLED_BIT,
            format=pixel_format,
            width=2 * width,
            height=height,
            sample_count=1,
            face_count=1,
            array_size=1,
            mip_count=1,
        )
        swapchain = xr.create_swapchain(session, create_info)
        self.sub_images = [
            xr.SwapchainSubImage(swapchain, xr.Rect2Di(xr.Offset2Di(left, 0), xr.Extent2Di(width, height)))
            for left in (0, width)
        ]
        images = xr.enumerate_swapchain_images(swapchain, xr.SwapchainImageOpenGLKHR)
        self._textures: list[int] = [image.image for image in images]
        self._image_index = ctypes.c_uint32()
        self._acquire_image = bind_call("xrAcquireSwapchainImage", swapchain, None, self._image_index)
        self._wait_image = bind_call("xrWaitSwapchainImage", swapchain, xr.SwapchainImageWaitInfo(xr.INFINITE_DURATION))
        self.release_image = bind_call("xrReleaseSwapchainImage", swapchain, None)

    def acquire_texture(self) -> int:
        check_result(self._acquire_image())
        check_result(self._wait_image())
        return self._textures[self._image_index.value]


class StereoSwapchain:
    """An sRGB swapchain, a depth swapchain if the runtime takes one, and the layer that displays them with `views`."""

    def __init__(
        self, session: xr.Session, eye_size: tuple[int, int], views: Sequence[xr.View], accepts_depth: bool
    ) -> None:
        formats = list(xr.enumerate_swapchain_formats(session))
        if COLOR_FORMAT not in formats:
            raise DeviceError(
                "The OpenXR runtime does not offer the format GL_SRGB8_ALPHA8, so colours would be wrong.",
                "Make SteamVR the active runtime.",
            )
        self._rings = [_ImageRing(session, eye_size, COLOR_FORMAT, _Usage.COLOR_ATTACHMENT_BIT)]
        self._projections = (xr.CompositionLayerProjectionView * 2)(
            *(xr.CompositionLayerProjectionView(sub_image=sub_image) for sub_image in self._rings[0].sub_images)
        )
        self.depth_format = next((each for each in DEPTH_FORMATS if accepts_depth and each in formats), None)
        """The OpenGL format of the depth textures, or None if there are none."""
        self._depth_infos: list[xr.CompositionLayerDepthInfoKHR] = []
        if self.depth_format:
            self._rings.append(_ImageRing(session, eye_size, self.depth_format, _Usage.DEPTH_STENCIL_ATTACHMENT_BIT))
            for projection, sub_image in zip(self._projections, self._rings[1].sub_images, strict=True):
                self._depth_infos.append(xr.CompositionLayerDepthInfoKHR(sub_image, 0.0, 1.0, NEAR, FAR))
                projection._next = ctypes.addressof(self._depth_infos[-1])
        self._view_buffers = [tuple(map(_get_view_buffer, pair)) for pair in zip(views, self._projections, strict=True)]
        self._layer = xr.CompositionLayerProjection(views=self._projections)
        self._end_info = xr.FrameEndInfo(layers=[ctypes.pointer(self._layer)])
        self._end_frame = bind_call("xrEndFrame", session, self._end_info)

    def set_space(self, space: xr.Space) -> None:
        """Set the reference space in which the views are located."""
        self._layer.space = space

    def acquire_textures(self) -> list[int]:
        """Return the OpenGL names of this frame's colour texture and, if there is one, its depth texture."""
        return [ring.acquire_texture() for ring in self._rings]

    def release_textures(self, near: float) -> None:
        """`near` is the distance in metres of the near plane with which they were rendered."""
        for ring in self._rings:
            check_result(ring.release_image())
        for depth_info in self._depth_infos:
            depth_info.near_z = near
        for view, projection in self._view_buffers:
            projection[:] = view

    def end_frame(self, display_time: int, has_image: bool) -> None:
        """End the frame. If the runtime rejects `display_time`, the next `xrBeginFrame` discards the frame."""
        self._end_info.display_time, self._end_info.layer_count = display_time, has_image
        if (result := self._end_frame()) != _TIME_INVALID:
            check_result(result)


def _get_view_buffer(view: xr.View | xr.CompositionLayerProjectionView) -> memoryview:
    """Return the bytes of the pose and frustum angles. Copying them is much faster than assigning the two fields."""
    return memoryview(view).cast("B")[xr.View.pose.offset : VIEW_LAYOUT.size]
