"""Test record decoding. The example records were computed from the protocols' layouts and the expected poses."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from cosmopolis.devices.flock import unpack_words
from cosmopolis.devices.tracker import MODELS
from cosmopolis.devices.tracker_records import RecordParser
from cosmopolis.study.rig import TrackerSettings

from_hex = bytes.fromhex
POSE_A = (12.5, -3.25, -8, 90, -10, 0.5)
FLOATS_A = "00004841 000050C0 000000C1 0000B442 000020C1 0000003F 0D0A"
EXAMPLES = {
    "fastrak text": (
        {"model": "fastrak"},
        b"01   12.50  -3.25-108.00-179.99 -10.00-120.50\r\n",
        (1, 12.5, -3.25, -108, -179.99, -10, -120.5),
    ),
    "fastrak binary": ({"model": "fastrak", "binary": True}, from_hex("303120" + FLOATS_A), (1, *POSE_A)),
    "patriot text": (
        {"model": "patriot"},
        b"01    12.500   -3.250   -8.000   90.000  -10.000    0.500 \r\n",
        (1, *POSE_A),
    ),
    "patriot second sensor": (
        {"model": "patriot"},
        b"02  -101.125    0.000   30.000 -179.500   45.000 -120.250 \r\n",
        (2, -101.125, 0, 30, -179.5, 45, -120.25),
    ),
    "patriot binary": ({"model": "patriot", "binary": True}, from_hex("5041014300001A00" + FLOATS_A), (1, *POSE_A)),
    "liberty": (
        {"model": "liberty"},
        from_hex("4C59024320002200 00002041 00000000 0000A0C0 F304353F 00000000 00000000 F304353F E8030000 0D0A"),
        (2, 10, 0, -5, 90, 0, 0),
    ),
    "flock angles": ({"model": "flock"}, from_hex("8020 0070 0008 0020 0078 0040"), (1, 18, -9, 4.5, 90, -22.5, -180)),
    "flock quaternion": (
        {"model": "flock", "quaternion": True},
        from_hex("8020 0000 0070 212D 0000 0000 5F52"),
        (1, 18, 0, -9, 90, 0, 0),
    ),
    "flock group": (
        {"model": "flock", "torso": 2, "extended_range": True},
        from_hex("8020 0070 0004 0070 0000 0004 02"),
        (2, 72, -36, 9, -45, 0, 11.25),
    ),
}
examples = pytest.mark.parametrize(("keys", "data", "expected"), EXAMPLES.values(), ids=EXAMPLES)


def make_parser(**keys):
    return RecordParser(MODELS[keys["model"]](TrackerSettings(port="none", head=1, **keys)))


@examples
def test_a_worked_example_gives_its_pose_in_room_axes(keys, data, expected):
    sensor, x, y, z, *angles = expected
    parser = make_parser(**keys)
    (record,) = parser.parse_chunk(data)
    assert (record.sensor, record.status, parser.bad_bytes) == (sensor, "", 0)
    assert record.pose[:3] == pytest.approx(np.array([y, x, -z]) * 0.0254)
    swap = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]])
    rotation = swap @ Rotation.from_euler("ZYX", angles, degrees=True).as_matrix() @ swap
    assert Rotation.from_quat([*record.pose[4:], record.pose.qw]).as_matrix() == pytest.approx(rotation, abs=2e-4)


def test_a_positive_azimuth_is_a_turn_to_the_right_and_a_negative_elevation_looks_down():
    (record,) = make_parser(model="patriot").parse_chunk(EXAMPLES["patriot text"][1])
    assert (record.pose.heading, record.pose.pitch) == pytest.approx((90, -10), abs=1e-3)


def test_words_unpack_as_in_the_vendors_example():
    assert unpack_words(from_hex("C8 08 51 19 59 2A")) == [0x1120, 0x3344, 0x5564]


def test_a_liberty_record_carries_its_own_time():
    assert make_parser(model="liberty").parse_chunk(EXAMPLES["liberty"][1])[0].timestamp == 1.0


def test_a_self_test_error_flags_the_sample_and_is_no_framing_error():
    parser = make_parser(model="fastrak")
    (record,) = parser.parse_chunk(b"02d" + EXAMPLES["fastrak text"][1][3:])
    assert (record.sensor, record.status, parser.bad_bytes) == (2, "d", 0)


def test_a_line_with_bytes_missing_is_dropped_and_a_whole_record_after_a_truncated_one_is_kept():
    complete_record, parser = EXAMPLES["fastrak text"][1], make_parser(model="fastrak")
    error = b"2 E*ERROR*x*ERROR* EC -99\r\n"
    assert (
        len(
            parser.parse_chunk(
                complete_record[:20] + complete_record[23:] + error + complete_record[:15] + complete_record
            )
        )
        == 1
    )
    assert parser.bad_bytes == 44 + len(error) + 15


def test_a_line_end_inside_a_binary_number_does_not_split_the_record():
    data = from_hex("303120 0D0A4841" + FLOATS_A[8:])
    assert make_parser(model="fastrak", binary=True).parse_chunk(data)[0].pose.y == pytest.approx(
        12.5 * 0.0254, abs=1e-4
    )


@pytest.mark.parametrize("number", ["0000C07F", "0000807F", "FFFF7F7F"], ids=["nan", "infinite", "huge"])
@pytest.mark.parametrize("field_index", [0, 3])
def test_an_impossible_number_never_becomes_a_pose(number, field_index):
    numbers = FLOATS_A.split()
    numbers[field_index] = number
    assert make_parser(model="fastrak", binary=True).parse_chunk(from_hex("303120" + "".join(numbers))) == []


@examples
@given(choices=st.data())
def test_after_any_corruption_in_any_chunks_the_next_whole_record_is_read(keys, data, expected, choices):
    offsets = st.integers(0, len(data) - 1)
    corruptions = st.one_of(
        st.binary(max_size=80),
        offsets.map(lambda offset: data[:offset]),
        offsets.map(lambda offset: data[offset + 1 :]),
        st.tuples(offsets, st.binary(max_size=2)).map(
            lambda change: data[: change[0]] + change[1] + data[change[0] + 1 :]
        ),
    )
    (expected_record,), parser, stream, records = make_parser(**keys).parse_chunk(data), make_parser(**keys), b"", []
    for corruption in choices.draw(st.lists(corruptions, min_size=1, max_size=5)):
        remaining = corruption + data
        stream += remaining
        parsed = []
        while remaining:
            size = choices.draw(st.integers(1, 70))
            parsed += parser.parse_chunk(remaining[:size])
            remaining = remaining[size:]
        assert parsed[-1] == expected_record
        records += parsed
    assert parser.bad_bytes == len(stream) - len(records) * len(data)
    assert records == make_parser(**keys).parse_chunk(stream)
