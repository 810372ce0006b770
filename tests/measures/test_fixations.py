import numpy as np
import pytest
from pymovements.events import idt

from cosmopolis.measures.fixations import detect_fixations
from cosmopolis.world.gaze import convert_to_vector


def detect_from_angles(angles):
    """Return the onsets and offsets in milliseconds, at 100 Hz, for 1° and 100 ms."""
    points = 10 * np.array([convert_to_vector(*pair) for pair in angles])
    return (10 * np.array(detect_fixations(points, np.zeros_like(points), 0.01, 1.0, 0.1))).tolist()


def test_three_steady_directions_give_three_fixations():
    angles = np.repeat([(0, 0), (10, 0), (25, 0)], 30, axis=0)
    assert [onset for onset, _ in detect_from_angles(angles)] == [0, 310, 610]


@pytest.mark.parametrize("seed", range(3))
def test_noisy_fixations_with_drift_agree_with_pymovements(seed):
    rng = np.random.default_rng(seed)
    # pymovements takes angles for plane coordinates, which holds only near the horizon.
    centres = rng.uniform((-30, -1), (30, 1), (40, 2))
    parts = [centre + rng.normal(0, 0.03, (rng.integers(5, 80), 2)).cumsum(axis=0) for centre in centres]
    angles = np.concatenate(parts)
    angles += rng.normal(0, 0.08, angles.shape)
    expected = idt(angles, 10 * np.arange(len(angles)), minimum_duration=100, dispersion_threshold=1.0).frame
    assert len(expected) > 30
    assert detect_from_angles(angles) == [list(row) for row in expected["onset", "offset"].rows()]
