"""The frame clock on a simulated 100 Hz runtime, whose frames are displayed 20 ms after `xrWaitFrame` returns."""

import pytest

from cosmopolis.devices.xr_timing import FrameClock

PERIOD, LEAD = 10**7, 2 * 10**7
EPOCH = 7 * 10**12
"""The XrTime at which `time.perf_counter` is 0."""
YEAR = 365 * 86_400 * 10**9


def run_clock(refresh_indexes, time_errors=None, periods=None, conversion_errors=None):
    """Time one frame at each refresh index. The dictionaries map an index to its fault, in nanoseconds."""
    notices, timings = [], []

    def convert_time(xr_time):
        return (xr_time - EPOCH + (conversion_errors or {}).get(index, 0)) / 1e9

    clock = FrameClock(convert_time, notices)
    for index in refresh_indexes:
        reported_time = EPOCH + index * PERIOD + LEAD + (time_errors or {}).get(index, 0)
        timings.append(clock.time_frame(reported_time, (periods or {}).get(index, PERIOD), index * PERIOD / 1e9))
    return timings, [(notice.event, *notice.details.values()) for notice in notices]


@pytest.mark.parametrize("frame_count", [1, 40])
@pytest.mark.parametrize(
    ("fault", "value", "quantity"),
    [
        ("time_errors", YEAR, "display_time"),
        ("time_errors", 6 * 10**8, "display_time"),
        ("time_errors", -YEAR, "display_time"),
        ("conversion_errors", -3 * YEAR, "display_time"),
        ("periods", 59 * 10**15, "display_period"),
        ("periods", 0, "display_period"),
        ("periods", 1000, "display_period"),
    ],
)
def test_invalid_values_are_replaced_by_the_true_ones_and_logged_once(fault, value, quantity, frame_count):
    timings, notices = run_clock(range(100), **{fault: dict.fromkeys(range(10, 10 + frame_count), value)})

    assert [timing.time for timing in timings] == pytest.approx([0.02 + index / 100 for index in range(100)])
    assert [timing.display_time for timing in timings] == [EPOCH + index * PERIOD + LEAD for index in range(100)]
    assert {timing.missed for timing in timings} == {0}
    assert [notice[:2] for notice in notices] == [("timing_estimated", quantity), ("timing_restored", quantity)]
    assert notices[1][2] == frame_count


@pytest.mark.parametrize("time_error", [YEAR, -YEAR])
def test_an_invalid_first_display_time_affects_no_later_frame(time_error):
    timings, _ = run_clock(range(5), time_errors={0: time_error})

    assert [timing.time for timing in timings] == pytest.approx([0.01, 0.03, 0.04, 0.05, 0.06])
    assert [timing.display_time - EPOCH for timing in timings[1:]] == [3 * PERIOD, 4 * PERIOD, 5 * PERIOD, 6 * PERIOD]


def test_a_permanently_wrong_conversion_keeps_the_runtimes_own_times_and_counts_missed_refreshes():
    indexes = [0, 1, 2, 5, 6]
    timings, notices = run_clock(indexes, conversion_errors=dict.fromkeys(indexes, YEAR))

    assert [timing.time for timing in timings] == pytest.approx([0.01, 0.02, 0.03, 0.06, 0.07])
    assert [timing.display_time for timing in timings] == [EPOCH + index * PERIOD + LEAD for index in indexes]
    assert [timing.missed for timing in timings] == [0, 0, 0, 2, 0]
    assert len(notices) == 1


def test_without_any_valid_conversion_a_clock_step_is_followed_from_its_second_frame():
    timings, _ = run_clock(range(6), dict.fromkeys((3, 4, 5), YEAR), None, dict.fromkeys(range(6), YEAR))

    assert [timing.display_time > YEAR for timing in timings] == [False, False, False, False, True, True]
    assert {timing.missed for timing in timings} == {0}


@pytest.mark.parametrize("index", [0, 50])
def test_one_short_period_does_not_inflate_missed(index):
    timings, _ = run_clock(range(100), periods={index: PERIOD // 4})

    assert {timing.missed for timing in timings} == {0}


def test_a_drop_to_half_rate_counts_as_missed_for_as_long_as_it_lasts():
    half_rate = range(41, 400, 2)
    timings, _ = run_clock([*range(40), *half_rate], periods=dict.fromkeys(half_rate, 2 * PERIOD))

    assert [timing.missed for timing in timings] == [0] * 40 + [1] * len(half_rate)


def test_without_any_valid_period_the_display_intervals_are_used():
    indexes = [*range(10), 12]
    timings, _ = run_clock(indexes, periods=dict.fromkeys(indexes, 59 * 10**15))

    assert [timing.missed for timing in timings] == [0] * 10 + [2]
