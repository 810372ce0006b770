"""The count of route viewings, for recorded and for simulated participants."""

from collections import Counter
from collections.abc import Iterable

from cosmopolis.study.trial import Trial


class ViewingCounter:
    """One participant's completed viewings. They accumulate by route, across attempts, repetitions and sittings."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def get_count(self, trial: Trial) -> int:
        return self._counts[trial.route_name]

    def add_viewings(self, trial: Trial, route_names: Iterable[str]) -> int:
        """Add one viewing for each of `route_names`, and return the total for the route of `trial`."""
        self._counts.update(route_names)
        return self.get_count(trial)
