"""What `filter` remembers in a trial, and the tables of what it perceives at each intersection."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cosmopolis.measures.strategy import find_learned_stretch
from cosmopolis.models.filter.equations import UNLOCALIZED, Memory, Sites, compute_path_variance
from cosmopolis.models.parameters import Array
from cosmopolis.models.streets import (
    Indices,
    compute_goal_cosines,
    compute_votes,
    locate_landmarks,
    subtract_open_maximum,
)
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import CLOSED
from cosmopolis.world.route import Route


@dataclass(frozen=True)
class FilterStrategy:
    """One filter for a trial: it follows `learned_route`, or it heads for the goal, which is then its only index."""

    trial: Trial
    learned_route: Route | None
    follows_route: bool

    @property
    def path(self) -> tuple[int, ...]:
        """y_0…y_n."""
        assert self.trial.goal is not None
        return self.learned_route.path if self.learned_route and self.follows_route else (self.trial.goal,)

    @cached_property
    def _positions(self) -> Array:
        city = self.trial.city
        return (city.xy - city.xy[self.trial.goal]) / city.street_lengths.mean()

    @cached_property
    def _route_variance(self) -> float:
        return compute_path_variance(self._positions[list(self.learned_route.path)]) if self.learned_route else 0.0

    def get_memory(self, viewings: int, can_stop: bool) -> Memory:
        """`can_stop` is false for h = 0."""
        return Memory(len(self.path) - 1, float(viewings if self.learned_route else 1), self._route_variance, can_stop)

    def get_initial_index(self, node: int) -> int:
        """Return the route index that has the belief p in a walk that begins at `node`, or UNLOCALIZED."""
        return 0 if self.follows_route and node == self.path[0] else UNLOCALIZED

    def tabulate_sites(self, nodes: Indices, excluded_exits: Indices | int = CLOSED) -> Sites:
        """Return one site for each of `nodes`, without its entry of `excluded_exits`."""
        trial, path, city = self.trial, list(self.path), self.trial.city
        positions, neighbours = self._positions[nodes], city.neighbours[nodes]
        is_open = (neighbours != CLOSED) & (np.arange(city.exit_count) != np.reshape(excluded_exits, (-1, 1)))
        votes = np.zeros((*neighbours.shape, len(path)))
        if self.learned_route and self.follows_route:
            votes[:, :, :-1] = compute_votes(city, self.learned_route, nodes) * is_open[..., None]
        has_landmark, memorized_nodes = locate_landmarks(trial)
        return Sites(
            positions=positions,
            goal_distances=((city.xy[nodes] - trial.target) ** 2).sum(axis=1) / city.street_lengths.mean() ** 2,
            route_distances=((positions[:, None] - self._positions[path]) ** 2).sum(axis=2),
            neighbour_distances=np.where(is_open, (self._positions[neighbours] ** 2).sum(axis=2), -1.0),
            cosines=subtract_open_maximum(compute_goal_cosines(trial, nodes), is_open),
            votes=votes,
            vote_totals=votes.sum(axis=1),
            mean_votes=votes.sum(axis=2) / max(len(path) - 1, 1),
            has_landmark=has_landmark[nodes],
            landmark_visits=memorized_nodes[nodes, None] == path,
        )


def list_strategies(trial: Trial) -> list[FilterStrategy]:
    """Return the trial's one strategy, or the two of a mixture: the route, whose weight is c, and the direct way."""
    if trial.route:
        return [FilterStrategy(trial, trial.route, True)]
    if stretch := find_learned_stretch(trial):
        return [FilterStrategy(trial, stretch, follows_route) for follows_route in (True, False)]
    return [FilterStrategy(trial, None, False)]
