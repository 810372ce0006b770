"""Build what a sitting's cities need before its first frame."""

from collections.abc import Sequence

from cosmopolis.session.context import TaskContext
from cosmopolis.session.protocols import Loader
from cosmopolis.study.compilation import ROUTE_BLOCK
from cosmopolis.study.trial import Trial
from cosmopolis.world.walls import Walls


def preload_trials(context: TaskContext, trials: Sequence[Trial], loader: Loader) -> None:
    """Preload the scenes of `trials`, and make `context` wait for `loader` from now on."""
    scenes = dict.fromkeys(
        scene
        for trial in trials
        for scene in ((context.study.city, trial.memorization), (trial.city, trial.reproduction))
    )
    for city in {city for city, _ in scenes}:
        Walls(city)  # It builds the city's spatial indices, which are cached.
    descriptions = [context.describe_scene(*scene) for scene in scenes]
    loader.preload_scenes(descriptions, has_pictures=any(trial.block != ROUTE_BLOCK for trial in trials))
    context.loader = loader
