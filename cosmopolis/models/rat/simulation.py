"""Simulate a cohort of rats, in worker processes where possible."""

from cosmopolis.measures.walk import Walk
from cosmopolis.models.cohort import SimulatedCohort
from cosmopolis.models.navigators import make_navigator
from cosmopolis.models.rat.perception import LandmarkSensor
from cosmopolis.progress import track_progress
from cosmopolis.study.loading import Study
from cosmopolis.workers import WorkerPool

_RATS_PER_JOB = 4


def simulate_rats(
    cohort: SimulatedCohort, parameters: dict[str, float], seed: int, workers: WorkerPool, camera: LandmarkSensor | None
) -> list[list[Walk]]:
    """Return each rat's walks. With a `camera` the rats run here, since a graphics context cannot change process."""
    rats = range(len(cohort.codes))
    if camera is not None:
        return [
            cohort.run_navigator(rat, make_navigator("rat", parameters, [seed, rat], camera))
            for rat in track_progress(rats, "Simulating")
        ]
    make_navigator("rat", parameters, seed)  # rejects invalid parameters before any worker starts
    calls = [(cohort.study, rats[first : first + _RATS_PER_JOB], parameters, seed) for first in rats[::_RATS_PER_JOB]]
    results = workers.run(_simulate_paths, calls, "Simulating", len(cohort.trials) / 1000)
    paths = {index: path for result in results for index, path in result.items()}
    return [cohort.build_walks(rat, paths.__getitem__) for rat in rats]


def _simulate_paths(study: Study, rats: range, parameters: dict[str, float], seed: int) -> dict[int, tuple[int, ...]]:
    """Return the paths of `rats`, by each trial's index among the planned trials of the whole cohort."""
    cohort = SimulatedCohort(study, len(rats), rats.start)
    trial_count, first_number = cohort.viewings.shape[1], cohort.trials[0].number
    return {
        rat * trial_count + walk.trial.number - first_number: walk.runs[0]
        for rat in rats
        for walk in cohort.run_navigator(rat - rats.start, make_navigator("rat", parameters, [seed, rat]))
    }
