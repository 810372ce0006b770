"""Read the parts of each eye's image that the headset's lenses do not show."""

import ctypes

import numpy as np

from cosmopolis.devices.xr_binding import STEREO, check_result, xr
from cosmopolis.render.eyes import HiddenArea

VISIBILITY_MASK_EXTENSION = "XR_KHR_visibility_mask"


def read_hidden_area(instance: xr.Instance, session: xr.Session, eye_index: int) -> HiddenArea:
    """Return the hidden triangles of one eye. pyopenxr's wrapper makes only the first of the two calls."""
    pointer = xr.get_instance_proc_addr(instance, "xrGetVisibilityMaskKHR")
    get_mask, mask = ctypes.cast(pointer, xr.PFN_xrGetVisibilityMaskKHR), xr.VisibilityMaskKHR()
    arguments = (session, STEREO.value, eye_index, xr.VisibilityMaskTypeKHR.HIDDEN_TRIANGLE_MESH.value, mask)
    check_result(get_mask(*arguments))
    vertices, indices = (
        np.zeros((mask.vertex_count_output, 2), np.float32),
        np.zeros(mask.index_count_output, np.uint32),
    )
    mask.vertex_capacity_input, mask.vertices = len(vertices), vertices.ctypes.data_as(ctypes.POINTER(xr.Vector2f))
    mask.index_capacity_input, mask.indices = len(indices), indices.ctypes.data_as(ctypes.POINTER(ctypes.c_uint32))
    check_result(get_mask(*arguments))
    return vertices[indices[: mask.index_count_output]].reshape(-1, 3, 2)
