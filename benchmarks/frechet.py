"""Time the discrete Fréchet distance against traj-dist-rs (pip install traj-dist-rs), on two kinds of track pair."""

from timeit import Timer

import numpy as np
import traj_dist_rs

import cosmopolis


def time_call(function, *arguments) -> float:
    """Return the minimum of five timings, in seconds per call."""
    timer = Timer(lambda: function(*arguments))
    number, _ = timer.autorange()
    return min(timer.repeat(5, number)) / number


def main() -> None:
    rng = np.random.default_rng(1)
    for point_count in (500, 5000):
        track, independent_track = rng.normal(size=(2, point_count, 2)).cumsum(axis=1)
        for kind, other_track in (
            ("similar", track + rng.normal(0, 0.3, track.shape)),
            ("independent", independent_track),
        ):
            expected = traj_dist_rs.discret_frechet(track, other_track, "euclidean").distance
            assert np.isclose(cosmopolis.frechet(track, other_track), expected, rtol=1e-12)
            cosmopolis_seconds = time_call(cosmopolis.frechet, track, other_track)
            reference_seconds = time_call(traj_dist_rs.discret_frechet, track, other_track, "euclidean")
            print(
                f"{point_count:>5} points, {kind:<11}: {cosmopolis_seconds * 1e3:8.3f} ms; "
                f"traj-dist-rs {reference_seconds * 1e3:8.3f} ms; "
                f"{reference_seconds / cosmopolis_seconds:.1f} times faster (target 5)"
            )


if __name__ == "__main__":
    main()
