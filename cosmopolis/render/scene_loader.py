"""Prepare a scene for a sitting: whatever cannot be divided into short steps is built before the first frame."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain, islice, repeat
from math import inf

from cosmopolis.render import overlays
from cosmopolis.render.landmarks import pack_user_pictures, preload_landmarks
from cosmopolis.render.scene import Scene
from cosmopolis.render.street_objects import OBJECTS
from cosmopolis.render.user_assets import is_model
from cosmopolis.session.board import PictureItem
from cosmopolis.session.protocols import EYE_HEIGHT, Panel, SceneDescription, View
from cosmopolis.world.pose import PlanarTransform, Pose

TIME_BUDGET = 0.002
"""Seconds of building in one frame, after which no further step begins."""
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")


class SceneLoader:
    """The session's Loader for `scene`, whose cameras must all have been added."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene

    @property
    def is_loading(self) -> bool:
        return self._scene.is_loading

    def preload_scenes(self, descriptions: Sequence[SceneDescription], has_pictures: bool) -> None:
        scene, files = self._scene, descriptions[0].files
        names = sorted({name for description in descriptions for name in description.landmarks if name})
        scene.time_budget = inf
        scene.picture_atlas = pack_user_pictures(names, files, scene.picture_atlas)
        staging = scene.head.attach_new_node("staging")
        preload_landmarks(staging, names, files)
        scene.upload_node(staging)
        overlays.build_cover().reparent_to(staging)
        if has_pictures:
            images = (name for name in files if name.lower().endswith(_IMAGE_SUFFIXES))
            for name in chain(images, OBJECTS, filter(is_model, names)):
                scene.panels.load_picture_texture(name, files)
        for description in {description.city: description for description in descriptions}.values():
            view = _make_warm_up_view(description, names)
            scene.update(view)
            scene.render_without_culling()
        scene.update(View(view.scene_description, view.room, view.head, fade=1.0))
        staging.remove_node()
        scene.time_budget = TIME_BUDGET


def _make_warm_up_view(description: SceneDescription, names: Collection[str]) -> View:
    """Return a view with every render state of a sitting. Drivers compile a state's shader when it is first drawn."""
    kinds = {(is_model(name), name in description.files): name for name in names}
    layout = tuple(islice(chain(kinds.values(), repeat(None)), len(description.landmarks)))
    x, y = description.city.points[0]
    pictures = (PictureItem("pattern 1", "0"),)
    return View(
        replace(description, landmarks=layout),
        PlanarTransform(x, y),
        Pose(z=EYE_HEIGHT),
        fade=0.5,
        vignette=0.5,
        panel=Panel("0", PlanarTransform(z=EYE_HEIGHT), options=("0",), pictures=pictures),
        arrow=PlanarTransform(x, y),
        goal=(x, y),
        crosshair=True,
    )
