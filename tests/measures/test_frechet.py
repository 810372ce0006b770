from functools import cache
from math import dist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmopolis import UserError, frechet

TRACKS = st.lists(st.tuples(st.floats(-100, 100), st.floats(-100, 100)), min_size=1, max_size=45)


def compute_reference_distance(a, b):
    @cache
    def compute_coupling(i, j):
        earlier = [compute_coupling(k, m) for k, m in ((i - 1, j), (i, j - 1), (i - 1, j - 1)) if min(k, m) >= 0]
        return max(dist(a[i], b[j]), min(earlier, default=0))

    return compute_coupling(len(a) - 1, len(b) - 1)


@given(TRACKS, TRACKS)
def test_the_distance_is_that_of_the_recursive_definition(a, b):
    assert frechet(a, b) == frechet(b, a) == pytest.approx(compute_reference_distance(a, b), rel=1e-12)


def test_order_matters_and_points_are_not_resampled():
    line = np.column_stack([np.arange(101), np.zeros(101, int)])
    assert frechet(line, line + np.array([0, 3])) == 3
    assert frechet(line, line[::-1]) == 100
    assert frechet(line, line[::100]) == 50


@pytest.mark.parametrize(
    ("points", "expected_message"),
    [([], "n × 2"), ([1, 2], "n × 2"), ([[1, 2, 3]], "n × 2"), ([[1, np.nan]], "missing"), ([["a", "b"]], "numbers")],
)
def test_an_invalid_array_is_refused(points, expected_message):
    with pytest.raises(UserError, match=f"second track .*{expected_message}"):
        frechet([[0, 0]], points)
