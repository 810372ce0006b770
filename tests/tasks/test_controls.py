import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmopolis.session.board import PictureItem
from cosmopolis.session.protocols import Sample
from cosmopolis.tasks.controls.dial import Dial
from cosmopolis.tasks.controls.map_board import MAP_SIZE, MapBoard, MapWording
from cosmopolis.tasks.controls.ranking import Ranking
from cosmopolis.tasks.controls.selector import make_button_selector, make_street_selector
from cosmopolis.tasks.controls.slider import Slider
from cosmopolis.world.pose import Pose, compute_turn_angle

DT = 1 / 60
PICTURES = [PictureItem(name, name) for name in ("clock", "tree", "well")]
INPUTS = {"left": {"stick_x": -1}, "right": {"stick_x": 1}, "up": {"stick_y": 1}, "down": {"stick_y": -1}, "ok": {}}
CONTROL_FACTORIES = {
    "dial": lambda: Dial("clock", "tree", "well"),
    "slider": lambda: Slider(PICTURES[:2], 200, "m"),
    "streets": lambda: make_street_selector([-90, 0, 90], 4),
    "buttons": lambda: make_button_selector("Old", "New", PICTURES[0]),
    "ranking": lambda: Ranking(PICTURES, "Done"),
    "map": lambda: MapBoard(PICTURES, [], MapWording("Move", "Review", "Done")),
}


def step_control(control, confirm=False, dt=DT, **fields):
    is_final = control.update(Sample(0.0, Pose(), **fields), dt, confirm)
    assert len(control.get_poses()) == len(control.board.items)
    return is_final


def tap_keys(control, keys, frame_count=1):
    """Press and release each of `keys`, and return whether the last press made the value final."""
    for key in keys.split():
        step_control(control)
        is_final = any(step_control(control, key == "ok", **INPUTS[key]) for _ in range(frame_count))
    return is_final


def enter_value(control, value, dts=(DT,)):
    for frame in range(3000):
        stick_x, stick_y, confirm = control.plan_input(value, dts[(frame - 1) % len(dts)])
        if step_control(control, confirm, dts[frame % len(dts)], stick_x=stick_x, stick_y=stick_y):
            return control.get_value()
    pytest.fail(f"{value} was not entered")


@pytest.mark.parametrize("name", CONTROL_FACTORIES)
def test_confirm_with_a_stick_held_from_before_gives_no_value(name):
    control = CONTROL_FACTORIES[name]()
    poses = control.get_poses()
    assert not any(step_control(control, frame % 2 == 1, stick_x=1.0) for frame in range(40))
    assert control.get_poses() == poses


@given(st.floats(-180, 180), st.sampled_from([(0.1,), (1 / 120,), (0.016, 0.02, 0.012)]))
def test_dial_reaches_any_angle_at_any_frame_rate(angle, dts):
    assert abs(compute_turn_angle(angle, enter_value(CONTROL_FACTORIES["dial"](), angle, dts))) < 1e-3


def test_key_tap_turns_the_dial_by_less_than_three_degrees_and_a_hold_by_half_a_circle():
    dial = CONTROL_FACTORIES["dial"]()
    tap_keys(dial, "left", frame_count=5)
    assert -3 < dial.get_value() < -1
    tap_keys(dial, "right", frame_count=100)
    assert 180 < dial.get_value() < 200


def test_dial_and_map_follow_the_mouse():
    dial, board = CONTROL_FACTORIES["dial"](), CONTROL_FACTORIES["map"]()
    for _ in range(100):
        step_control(dial, mouse_x=-1.0, mouse_y=-1.0)
        step_control(board, mouse_x=-1.0, mouse_y=0.1)
    assert dial.get_value() == pytest.approx(225, abs=0.1)
    assert board.get_value()[0] == pytest.approx((-MAP_SIZE / 2, 0.2))


@pytest.mark.parametrize(
    ("maximum", "value", "expected"), [(200, 73.4, 73), (20, 5.04, 5.0), (20, 99, 20), (200, 0, 1)]
)
def test_slider_value_is_the_number_on_its_read_out(maximum, value, expected):
    slider = Slider([], maximum, "m")
    assert enter_value(slider, value) == expected
    shown = [item.text for item, pose in zip(slider.board.items[5:], slider.get_poses()[5:], strict=True) if pose]
    assert float("".join(shown)) == expected


@pytest.mark.parametrize(
    ("keys", "expected"),
    [("left", -80), ("up", 10), ("right", 90), ("left left", -150), ("left left left", 10), ("down", -150)],
)
def test_push_selects_the_nearest_street_and_then_the_next(keys, expected):
    angles = [-150, -80, 10, 90]
    selector = make_street_selector(angles, 4)
    assert tap_keys(selector, f"{keys} ok")
    assert angles[selector.get_value()] == expected


@given(st.lists(st.integers(-179, 180), min_size=2, max_size=8, unique=True), st.data())
def test_every_street_of_any_junction_can_be_selected(angles, data):
    index = data.draw(st.integers(0, len(angles) - 1))
    assert enter_value(make_street_selector(angles, len(angles)), index) == index


def test_ranked_picture_can_be_taken_back():
    ranking = CONTROL_FACTORIES["ranking"]()
    assert not tap_keys(ranking, "right ok right right ok")
    assert ranking.get_value() == [0, 2]
    assert not tap_keys(ranking, "right left left ok")
    assert ranking.get_value() == [2]
    assert tap_keys(ranking, "right ok right ok right ok")
    assert ranking.get_value() == [1, 2, 0]


def test_placed_picture_can_be_moved_again_before_the_map_is_final():
    board = CONTROL_FACTORIES["map"]()
    assert not tap_keys(board, "left ok up ok right ok")
    first, *others = board.get_value()
    assert not tap_keys(board, "right right ok down ok")
    assert tap_keys(board, "right ok")
    assert board.get_value() == [(first[0], pytest.approx(first[0])), *others]
