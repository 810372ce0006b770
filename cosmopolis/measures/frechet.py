"""The discrete Fréchet distance (Eiter and Mannila, 1994)."""

from math import sqrt

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from cosmopolis.errors import UserError

_Floats = NDArray[np.float64]


def frechet(a: ArrayLike, b: ArrayLike) -> float:
    """Compute the exact discrete Fréchet distance between two sequences of points, without resampling.

    It is the minimum, over all order-preserving couplings of the sequences, of the largest distance between coupled
    points. Time grows with the product of the lengths, and memory with their sum.

    Parameters
    ----------
    a, b : array_like
        Arrays of shape (n, 2) and (m, 2) with finite x and y coordinates, in the same unit.

    Returns
    -------
    float
        The distance, in the unit of the coordinates.

    Raises
    ------
    UserError
        If an array is empty, has another shape, or has a missing or infinite value.
    """
    first, second = sorted((_validate_points(a, "first"), _validate_points(b, "second")), key=len)
    return sqrt(_compute_squared_distance(first.T.copy(), second[::-1].T.copy()))


def _validate_points(values: ArrayLike, ordinal: str) -> _Floats:
    try:
        points = np.asarray(values, dtype=np.float64)
    except TypeError, ValueError:
        raise UserError(f"The {ordinal} track is not an array of numbers.") from None
    if points.ndim != 2 or points.shape[1] != 2 or not len(points):
        raise UserError(f"The {ordinal} track must be n × 2, with at least one point; its shape is {points.shape}.")
    if not np.isfinite(points).all():
        raise UserError(f"The {ordinal} track has missing or infinite values. Drop those points first.")
    return points


@numba.njit(cache=True, nogil=True, fastmath={"nnan", "nsz"})
def _compute_squared_distance(a: _Floats, reversed_b: _Floats) -> float:
    """Evaluate c[i, j] = max(d(a_i, b_j), min(c[i - 1, j], c[i, j - 1], c[i - 1, j - 1])).

    The table is filled by anti-diagonals, whose cells do not depend on each other, so that the inner loop can be
    vectorized. Element i + 1 of a diagonal holds row i; b is reversed so that every array is read forwards.
    """
    n, m = a.shape[1], reversed_b.shape[1]
    diagonals = np.full((3, n + 1), np.inf)
    diagonals[1, 0] = 0.0
    for k in range(n + m - 1):
        low, high = max(0, k - m + 1), min(n, k + 1)
        new, last, before = diagonals[k % 3, low + 1 :], diagonals[(k + 2) % 3, low:], diagonals[(k + 1) % 3, low:]
        ax, ay, bx, by = a[0, low:], a[1, low:], reversed_b[0, m - 1 - k + low :], reversed_b[1, m - 1 - k + low :]
        for i in range(high - low):
            dx, dy = ax[i] - bx[i], ay[i] - by[i]
            new[i] = max(dx * dx + dy * dy, min(last[i], last[i + 1], before[i]))
        diagonals[1, 0] = np.inf
    return diagonals[(n + m - 2) % 3, n]
