from dataclasses import replace

import numpy as np
import pytest

from cosmopolis.render.landmark_pictures import draw_landmark_picture
from cosmopolis.render.offscreen import Offscreen
from cosmopolis.render.panel_layout import MAX_TALL_HEIGHT, SIZES, WIDTH, typeset_panel
from cosmopolis.session.board import ArrowItem, Board, ItemPose, PictureItem, ShapeItem
from cosmopolis.session.protocols import EYE_HEIGHT, Panel
from cosmopolis.world.pose import PlanarTransform, Pose
from tests.pictures import count_uploaded, find_differing_pixels, make_grid_city, make_scene_description, make_view

ANCHOR = PlanarTransform(z=EYE_HEIGHT)
SCENE = make_scene_description(make_grid_city(2))
RED_DISC = ShapeItem((((0, 0),),), 0.2, (255, 0, 0))


@pytest.fixture(scope="module")
def display():
    with Offscreen((320, 240), 90, samples=0) as offscreen:
        yield offscreen


def render_panel(display, panel, selected=None, head_heading=0.0):
    view = make_view(SCENE, 0, 0, fade=1.0, panel=panel, selected=selected)
    return display.render_image(view._replace(head=Pose.from_heading(0, 0, EYE_HEIGHT, head_heading)))


def find_centroid(image, color):
    rows, columns = np.nonzero(np.abs(image.astype(int) - color).max(axis=-1) < 10)
    return np.array([columns.mean(), rows.mean()])


def test_item_moves_by_its_pose_without_an_upload(display):
    panel = Panel("", ANCHOR, board=Board(1, 1, (RED_DISC,)), poses=(ItemPose(),))
    before, upload_counts = find_centroid(render_panel(display, panel), (255, 0, 0)), count_uploaded(display)
    after = find_centroid(render_panel(display, replace(panel, poses=(ItemPose(0.4, 0.2),))), (255, 0, 0))
    # At 2 m, 320 pixels across 90° are 80 pixels per metre.
    assert after - before == pytest.approx([32, -16], abs=1)
    assert count_uploaded(display) == upload_counts


def test_selected_arrow_rotates_clockwise(display):
    panel = Panel(
        "", ANCHOR, board=Board(1, 1, (RED_DISC, ArrowItem(0.2, 0.5))), poses=(ItemPose(), ItemPose(angle=90))
    )
    image = render_panel(display, panel, selected=1)
    right, down = find_centroid(image, (255, 176, 32)) - find_centroid(image, (255, 0, 0))
    assert right > 20 and abs(down) < 1


def test_invisible_panel_is_uploaded_but_not_drawn(display):
    blank = render_panel(display, None)
    panel = Panel("Old or new?", ANCHOR, pictures=(PictureItem("clock", "clock"),), visible=False)
    assert not find_differing_pixels(render_panel(display, panel), blank).any()
    texture_count = count_uploaded(display)[0]
    assert find_differing_pixels(render_panel(display, replace(panel, visible=True)), blank).any()
    assert count_uploaded(display)[0] == texture_count


@pytest.mark.parametrize(("placement", "follows_head"), [("head", True), ("low", False)])
def test_only_a_head_panel_follows_the_head(display, placement, follows_head):
    panel = Panel("Point", ANCHOR, placement=placement)
    ahead, turned = render_panel(display, panel), render_panel(display, panel, head_heading=40)
    assert (find_differing_pixels(ahead, turned).mean() < 0.001) == follows_head


def test_each_kind_of_landmark_has_its_own_picture():
    names = ["phone box", "tree", "giraffe", "owl", "pattern 1", "pattern 2"]
    pictures = [np.asarray(draw_landmark_picture(name, {})) for name in names]
    for index, picture in enumerate(pictures):
        assert all(find_differing_pixels(picture, other).mean() > 0.1 for other in pictures[:index])
    red, green, _ = pictures[0][100:400, 200:300].mean(axis=(0, 1))
    assert red > 1.3 * green


@pytest.mark.parametrize("text_size", [1.0, 1.3, 1.6])
def test_text_size_enlarges_the_font_and_the_board_still_fits(text_size):
    panel = Panel("Place each landmark.", ANCHOR, "Press Space.", board=Board(1.68, 1.25, (RED_DISC,)))
    page = typeset_panel(panel, None, text_size)
    [layout] = page.boards
    assert page.size == round(text_size * SIZES[0]) and page.height <= MAX_TALL_HEIGHT
    assert layout.pixels_per_unit * layout.board.width <= WIDTH
    half_height = layout.pixels_per_unit * layout.board.height / 2
    assert all(abs(line.y - layout.y) > half_height + line.size / 2 for line in page.lines)
