"""The arithmetic of headsets, keyboards and windows, on cases that can be solved by hand."""

import sys
from math import atan

import pytest
from panda3d import core

from cosmopolis.devices.keyboard import KeyState
from cosmopolis.render.window import Monitor, make_window_properties
from cosmopolis.study.screens import Screen
from cosmopolis.world.pose import Pose

needs_openxr = pytest.mark.skipif(sys.platform == "darwin", reason="OpenXR does not exist on macOS")


@needs_openxr
def test_a_lens_has_the_runtimes_asymmetric_frustum():
    from cosmopolis.render.eyes import set_lens_frustum

    lens = core.PerspectiveLens()
    set_lens_frustum(lens, (-0.5, 0.5, 0.5, -0.5))
    set_lens_frustum(lens, (atan(-1.5), atan(0.5), atan(0.75), atan(-1.25)))
    for point, corner in (((-3, 2, 1.5), (-1, 1)), ((1, 2, -2.5), (1, -1)), ((0, 5, 0), (0.5, 0.25))):
        projected = lens.get_projection_mat().xform_point_general(point)
        assert tuple(projected.xy) == pytest.approx(corner, abs=1e-5)


@needs_openxr
def test_openxrs_axes_become_the_rooms():
    from cosmopolis.devices.xr_binding import xr
    from cosmopolis.devices.xr_views import unpack_view

    # A quarter turn to the left about OpenXR's y, after 60° up about its x.
    rotation = xr.Quaternionf(x=0.353553, y=0.612372, z=-0.353553, w=0.612372)
    pose, angles = unpack_view(
        xr.View(pose=xr.Posef(rotation, xr.Vector3f(1, 2, -3)), fov=xr.Fovf(-1, 0.5, 0.75, -0.25))
    )
    assert (*pose[:3], pose.heading, pose.pitch) == pytest.approx((1, 3, 2, 270, 60), abs=1e-3)
    assert angles == (-1, 0.5, 0.75, -0.25)


@needs_openxr
def test_the_head_lies_between_canted_eyes():
    from cosmopolis.devices.xr_views import compute_head_pose

    head = compute_head_pose(Pose.from_heading(-0.03, 0, 1.6, 355), Pose.from_heading(0.03, 0, 1.6, 15))
    assert (*head[:3], head.heading) == pytest.approx((0, 0, 1.6, 5))


@needs_openxr
@pytest.mark.parametrize(
    ("left", "right", "combined"),
    [
        ((0, 1), (0, 0), (0, 1, 0)),
        ((0, 0), (0.2, 0.9), (0.2, 0.9, 0)),
        ((0, 0), (-0.9, 0.3), (-0.9, 0, -0.9)),
        ((0, 0.5), (1, 0), (0, 0.5, 1)),
    ],
)
def test_either_stick_walks_and_turning_does_not_walk(left, right, combined):
    from cosmopolis.devices.controllers import combine_sticks

    assert combine_sticks(left, right) == combined


def test_two_taps_within_one_frame_are_two_presses_and_a_repeating_key_is_one():
    keys = KeyState()
    for down in (True, False, True, True, True, False):
        keys.handle_key_event("space", down)
    assert [bool(keys.advance_frame()) for _ in range(5)] == [True, False, True, False, False]


def test_taps_on_two_keys_of_one_meaning_are_two_presses():
    keys = KeyState()
    for key in ("arrow_right", "d"):
        keys.handle_key_event(key, True)
        keys.handle_key_event(key, False)
    assert [keys.advance_frame() for _ in range(4)] == [{"right"}, set(), {"right"}, set()]


def test_a_window_cannot_extend_onto_the_next_monitor():
    monitor = Monitor(1920, 0, 1024, 768, 60)
    window = make_window_properties(monitor, (1280, 720), (500, 500))
    assert (*window.origin, *window.size) == (1920, 48, 1024, 720)
    assert not monitor.overlaps_with(Monitor(0, 0, 1920, 1080, 60))
    assert monitor.overlaps_with(Monitor(1920, 0, 800, 600, 60))


def test_the_view_fills_the_monitor_unless_a_window_is_described():
    assert Screen().fills_monitor and Screen(size=(800, 600), fullscreen=True).fills_monitor
    assert not Screen(size=(800, 600)).fills_monitor and not Screen(fullscreen=False).fills_monitor
