"""The Panda3D scene graph of everything that a participant sees, updated from the session's views."""

from math import inf
from time import perf_counter

from panda3d import core

from cosmopolis.render import overlays, sky
from cosmopolis.render.city_nodes import build_city_nodes, register_cull_bins
from cosmopolis.render.distal import build_columns, build_skyline
from cosmopolis.render.gaze_display import build_gaze_target
from cosmopolis.render.graphics import configure_panda3d
from cosmopolis.render.landmarks import PictureAtlas, build_landmarks, pack_user_pictures
from cosmopolis.render.mesh import BuildSteps
from cosmopolis.render.panel import PanelCache, PanelNode
from cosmopolis.session.protocols import SceneDescription, View
from cosmopolis.world.pose import PlanarTransform

NEAR, FAR = 0.05, 20_000.0
PATCH_FRACTION = 0.08
"""The size of the photodiode patch in the bottom left corner, as a fraction of the image's width and height."""


def make_lens(field_of_view: float, size: tuple[int, int]) -> core.PerspectiveLens:
    """Create a lens for an image of `size` pixels, with the horizontal `field_of_view` in degrees."""
    lens = core.PerspectiveLens()
    lens.set_film_size(*size)
    lens.set_fov(field_of_view)
    lens.set_near_far(NEAR, FAR)
    return lens


def _apply_transform(node: core.NodePath, placement: PlanarTransform) -> None:
    node.set_pos_hpr(placement[:3], (-placement.heading, 0, 0))


def _set_visible(node: core.NodePath, is_shown: bool) -> bool:
    (node.show if is_shown else node.hide)()
    return is_shown


class Scene:
    """The scene graph. Attach cameras to `room`, or to `head` to follow the head. `font` replaces the bundled font.

    With a finite `time_budget`, a panel appears once it is complete, and a city is built over as many faded frames as
    it takes. A frame that shows the city always has all of it.
    """

    def __init__(self, font: bytes | None = None) -> None:
        configure_panda3d()
        register_cull_bins()
        self.time_budget = inf
        """Seconds that one `update` may spend on building."""
        self.near = NEAR
        """The distance in metres of every camera's near plane."""
        self.picture_atlas = PictureAtlas(None, {}, {})
        self.panels = PanelCache(font)
        self.root = core.NodePath("scene")
        self.root.set_attrib(core.RescaleNormalAttrib.make(core.RescaleNormalAttrib.M_normalize))
        self.room = self.root.attach_new_node("room")
        self.head = self.room.attach_new_node("head")
        self._regions: list[core.DisplayRegion] = []
        self._patches: list[core.DisplayRegion] = []
        self._previous_view: View | None = None
        self._panel_node: PanelNode | None = None
        self._geometry_steps: BuildSteps | None = None
        self._pending_panel: PanelNode | None = None

        self._world = self.root.attach_new_node("world")
        self._geometry_root = self._world.attach_new_node("geometry")
        self._sky = self.head.attach_new_node("sky")
        self._sky.set_compass(self.root)
        self._lights = self._add_lights()
        self._arrow, self._goal = overlays.build_arrow(), overlays.build_goal()
        for guide in (self._arrow, self._goal):
            guide.set_attrib(self._lights)
            guide.reparent_to(self._world)
        self._fade, self._vignette, self._crosshair = (
            overlays.build_fade(),
            overlays.build_vignette(),
            overlays.build_crosshair(),
        )
        self._gaze_target = build_gaze_target()
        self._panel_anchor = self.room.attach_new_node("panels")
        for overlay in (self._fade, self._vignette, self._crosshair, self._gaze_target):
            overlay.reparent_to(self.head)
        for overlay in (self._fade, self._vignette, self._crosshair, self._gaze_target, self._panel_anchor):
            overlay.set_depth_test(False)
            overlay.set_depth_write(False)

    def _add_lights(self) -> core.RenderAttrib:
        """Shade landmarks with a light at the head, which gives no directional cue."""
        ambient, lamp = core.AmbientLight("ambient"), core.PointLight("lamp")
        ambient.color, lamp.color = (0.6, 0.6, 0.6, 1), (0.45, 0.45, 0.45, 1)
        lights = core.LightAttrib.make().add_on_light(self.root.attach_new_node(ambient))
        return lights.add_on_light(self.head.attach_new_node(lamp))

    def add_camera(self, region: core.DisplayRegion, lens: core.Lens, patch: bool = True) -> core.NodePath:
        """Add a camera under `room` that renders to `region`, with the photodiode patch if `patch` is true."""
        camera = region.camera = self.room.attach_new_node(core.Camera("camera", lens))
        camera.node().camera_mask = core.BitMask32.bit(0)  # The other bits are for nodes that only one eye sees.
        region.set_clear_color_active(True)
        region.set_clear_depth_active(True)
        region.clear_color = (*(channel / 255 for channel in overlays.DARK), 1)
        self._regions.append(region)
        if patch:
            left, right, bottom, top = region.get_dimensions()
            patch_region = region.window.make_display_region(
                left, left + PATCH_FRACTION * (right - left), bottom, bottom + PATCH_FRACTION * (top - bottom)
            )
            patch_region.sort = region.sort + 1
            patch_region.set_clear_color_active(True)
            self._patches.append(patch_region)
        self._previous_view = None
        return camera

    def remove_cameras(self, output: core.GraphicsOutput) -> None:
        """Remove the cameras that render to `output`."""
        for region in self._regions:
            if region.window == output:
                region.camera.detach_node()
        self._regions = [region for region in self._regions if region.window != output]
        self._patches = [region for region in self._patches if region.window != output]

    @property
    def is_loading(self) -> bool:
        """Whether the latest city or the latest panel is incomplete."""
        return bool(self._geometry_steps or self._pending_panel)

    def update(self, view: View) -> None:
        """Apply `view`. Geometry is built and uploaded only after the scene or the panel has changed."""
        previous_view, self._previous_view = self._previous_view, view
        # The world moves and the room stays at the origin. Otherwise the eye's pose would be rounded to single
        # precision at its distance from the origin, and would be rounded differently at each position.
        x, y, z, heading = view.room
        self._world.set_pos(-x, -y, -z)
        self.room.set_h(-heading)
        self.head.set_pos_quat(view.head[:3], core.LQuaternion(*view.head[3:]))
        if previous_view is None or view.scene_description is not previous_view.scene_description:
            self._geometry_steps = self._build_geometry(view.scene_description)
        elif view[3:] == previous_view[3:] and not self.is_loading:
            return
        deadline = perf_counter() + self.time_budget
        if (
            previous_view is None
            or self._pending_panel
            or (view.panel, view.selected) != (previous_view.panel, previous_view.selected)
        ):
            self._set_panel(view, deadline)
        if self._geometry_steps and self._run_steps(self._geometry_steps, deadline if view.fade >= 1 else inf):
            self._geometry_steps = None
        self._set_overlays(view)

    def _run_steps(self, steps: BuildSteps, deadline: float) -> bool:
        """Run `steps` until `perf_counter` passes `deadline`, and return whether they are exhausted."""
        for node in steps:
            if node is not None:
                self.upload_node(node)
            if perf_counter() > deadline:
                return False
        return True

    def _set_overlays(self, view: View) -> None:
        is_visible = view.fade < 1
        _set_visible(self._world, is_visible)
        _set_visible(self._sky, is_visible)
        _set_visible(self._crosshair, view.crosshair)
        if _set_visible(self._fade, is_visible and view.fade > 0):
            overlays.set_fade(self._fade, view.fade)
        if _set_visible(self._vignette, is_visible and view.vignette > 0):
            overlays.set_vignette(self._vignette, view.vignette)
        _set_visible(self._gaze_target, view.gaze_target is not None)
        if view.gaze_target is not None:
            self._gaze_target.set_hpr(-view.gaze_target[0], view.gaze_target[1], 0)
        _set_visible(self._arrow, view.arrow is not None)
        if view.arrow is not None:
            _apply_transform(self._arrow, view.arrow)
        _set_visible(self._goal, view.goal is not None)
        if view.goal is not None:
            self._goal.set_pos(*view.goal, 0)
        for patch in self._patches:
            patch.active = view.patch is not None
            patch.clear_color = (1, 1, 1, 1) if view.patch else (0, 0, 0, 1)

    def _set_panel(self, view: View, deadline: float) -> None:
        panel = view.panel
        node = self.panels.get_node(panel, view.scene_description) if panel else None
        # A task may withdraw a panel that it has requested ahead of time, so building continues without it.
        if pending := node or self._pending_panel:
            self._pending_panel = None if self._run_steps(pending.steps, deadline) else pending
        node = node if node and node.is_complete else None
        if node is not self._panel_node:
            self._panel_node = node
            self._panel_anchor.node().remove_all_children()
            if node:
                node.node.reparent_to(self._panel_anchor)
        if panel and node:
            follows_head = panel.placement == "head"
            self._panel_anchor.reparent_to(self.head if follows_head else self.room)
            _apply_transform(self._panel_anchor, PlanarTransform() if follows_head else panel.anchor)
            _set_visible(self._panel_anchor, panel.visible)
            node.update(panel, view.selected)

    def _build_geometry(self, scene_description: SceneDescription) -> BuildSteps:
        city = scene_description.city
        self._geometry_root.node().remove_all_children()
        self._sky.node().remove_all_children()
        haze_root = self._geometry_root.attach_new_node("haze")
        yield None
        sky.build_sky(city).reparent_to(self._sky)
        if any(region.window.pipe.interface_name == "TinyPanda" for region in self._regions):
            sky.build_haze_shells(city.haze).reparent_to(self._sky)
            # Without a material, the software renderer applies a lit vertex's colour twice.
            white = core.Material()
            white.ambient = white.diffuse = (1, 1, 1, 1)
            self._world.set_material(white)
        else:
            sky.apply_haze(haze_root, city.haze)
        yield from build_city_nodes(haze_root, scene_description)
        self.picture_atlas = pack_user_pictures(
            scene_description.landmarks, scene_description.files, self.picture_atlas
        )
        landmarks = haze_root.attach_new_node("landmarks")
        landmarks.set_attrib(self._lights)
        yield from build_landmarks(landmarks, scene_description, self.picture_atlas)
        if scene_description.distal and city.style == "maze":
            columns = build_columns(city)
            columns.reparent_to(self._geometry_root)
            yield columns
        elif scene_description.distal:
            build_skyline(city).reparent_to(self._sky)
        self._goal.set_scale(min(city.street_width / 2, 1.5))
        self.near = min(NEAR, city.street_width / 20)  # The default would clip the walls of an animal's corridor.
        for region in self._regions:
            region.camera.node().get_lens().near = self.near
        yield from (self.head, self._arrow, self._goal)

    def upload_node(self, node: core.NodePath) -> None:
        """Upload `node` before the next frame. By default Panda3D uploads each part when it first becomes visible."""
        if self._regions:  # All outputs share one context.
            node.prepare_scene(self._regions[0].window.gsg)

    def render_without_culling(self) -> None:
        """Draw every node, wherever the cameras face, once on each output."""
        self.root.node().set_bounds(core.OmniBoundingVolume())
        self.root.node().final = True
        for output in {region.window.this: region.window for region in self._regions}.values():
            was_active, output.active = output.active, True
            output.engine.render_frame()
            output.engine.flip_frame()
            output.active = was_active
        self.root.node().final = False
        self.root.node().clear_bounds()
