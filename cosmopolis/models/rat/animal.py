"""The rat navigator, after Barrera and Weitzenfeld: perception, action selection, movement and learning."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from cosmopolis.errors import UserError
from cosmopolis.models.rat.graph import UNEXPLORED, WorldGraph
from cosmopolis.models.rat.learning import ActorCritic, Hunger
from cosmopolis.models.rat.parameters import RatParameters, read_parameters
from cosmopolis.models.rat.perception import (
    Activity,
    LandmarkSensor,
    PathIntegrator,
    compute_exact_sightings,
    compute_max_distance,
    encode_landmarks,
    encode_offset,
    list_affordances,
)
from cosmopolis.models.rat.place_cells import PlaceCells
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import City

_PLASTIC_TRIAL_COUNT = 40
"""The number of trials in a city after which the Hebbian rate declines."""


class CognitiveMap:
    """The learned state of one rat in one city: place cells, path integrator, world graph and actor-critic."""

    def __init__(
        self, trial: Trial, parameters: RatParameters, sensor: LandmarkSensor, rng: np.random.Generator
    ) -> None:
        self._sensor, self._initial_rate, self._trial_count = sensor, parameters.hebbian_rate, 0
        self._max_distance = compute_max_distance(trial.city)
        self._anchor = trial.city.xy[trial.start]
        self._place_cells = PlaceCells(rng)
        self.integrator = PathIntegrator(trial.city)
        self.graph = WorldGraph(parameters.threshold)
        self.learner = ActorCritic(self.graph, parameters)

    def start_trial(self, city: City, node: int, direction: int) -> None:
        """Start a trial at `node`: relocalise the path integrator and clear the eligibility traces."""
        self.integrator.estimate_start_offset(partial(self._sensor, city, node), direction)
        self.learner.clear_traces()
        self._trial_count += 1

    @property
    def _hebbian_rate(self) -> float:
        """The rate has a finite sum over trials, so the place code settles and the stored views stay valid."""
        return self._initial_rate * min(1.0, _PLASTIC_TRIAL_COUNT / self._trial_count) ** 4

    def compute_place_code(self, city: City, node: int, direction: int) -> Activity:
        """Compute the place code at `node`, facing `direction`, and apply one Hebbian update."""
        landmarks = encode_landmarks(self._sensor(city, node, direction), self._max_distance)
        return self._place_cells.compute_place_code(
            encode_offset(*self.integrator.offset), landmarks, self._hebbian_rate
        )

    def measure_place_fields(self, city: City) -> Activity:
        """Compute the place cells' firing rates `[intersection, direction, cell]`, without learning."""
        offsets = ((city.xy - self._anchor) / self.integrator.step).tolist()
        return np.array(
            [
                [
                    self._place_cells.compute_place_code(
                        encode_offset(*offset), encode_landmarks(sightings, self._max_distance), 0.0
                    )
                    for sightings in map(partial(self._sensor, city, node), range(4))
                ]
                for node, offset in enumerate(offsets)
            ]
        )


class Rat:
    """One simulated rat, whose learned state persists across trials."""

    def __init__(
        self, parameters: Mapping[str, float], seed: int | Sequence[int], camera: LandmarkSensor | None = None
    ) -> None:
        self.parameters = read_parameters(parameters)
        if self.parameters.camera and camera is None:
            raise UserError(
                "camera = 1 needs rendered views, which only simulations and autopilot runs provide. Set camera = 0."
            )
        self._sensor = camera or compute_exact_sightings
        self._rng = np.random.default_rng(seed)
        self._hunger = Hunger()
        self._maps: dict[object, CognitiveMap] = {}
        self._route_viewings: Counter[str] = Counter()
        self.action_probabilities: list[NDArray[np.float64]] = []
        """The probability of each compass direction, for each move of the most recent walk."""

    def get_map(self, trial: Trial) -> CognitiveMap:
        """Return the cognitive map for the trial's city, creating it if necessary. Closed corridors are ignored."""
        if not (key := trial.city.grid):
            raise UserError(
                "The model 'rat' needs a city of `columns` and `rows`, because its place cells and actors have four "
                "compass directions. In this city, use another model."
            )
        if key not in self._maps:
            self._maps[key] = CognitiveMap(trial, self.parameters, self._sensor, self._rng)
        return self._maps[key]

    def generate_path(self, trial: Trial, viewings: int) -> Sequence[int]:
        """Return the visited intersections. Each new viewing of a route is first given as a guided, rewarded run."""
        limit, self.action_probabilities = self.parameters.move_limit, []
        if trial.route:
            for _ in range(viewings - self._route_viewings[trial.route_name]):
                list(self._run_trial(trial, trial.route.exits))
            self._route_viewings[trial.route_name] = viewings
            limit = len(trial.route.exits) if trial.end == "button" else limit
        return list(islice(self._run_trial(trial), limit + 1))

    def _run_trial(self, trial: Trial, guided_directions: Sequence[int] = ()) -> Iterator[int]:
        """Yield the intersections from the start to the goal, or to the end of `guided_directions` if given."""
        city, intersection, heading = trial.city, trial.start, round(trial.heading / 90) % 4
        if intersection is None:
            raise UserError(f"Trial {trial.number} has no start intersection, which the rat needs. Use another model.")
        cognitive_map = self.get_map(trial)
        graph, rewarded = cognitive_map.graph, trial.condition != "habituation"
        cognitive_map.start_trial(city, intersection, heading)
        place_code = cognitive_map.compute_place_code(city, intersection, heading)
        node = graph.record_arrival(place_code, heading, intersection)
        yield intersection

        move_count, arrived = 0, False
        while not arrived:
            affordances = list_affordances(city, intersection, heading if move_count else None)
            direction = (
                guided_directions[move_count]
                if guided_directions
                else self._select_direction(graph, node, affordances, heading, trial.condition)
            )
            if direction != heading:
                node = graph.record_turn(
                    node, cognitive_map.compute_place_code(city, intersection, direction), direction
                )
            next_intersection = city.neighbours.item(intersection, direction)
            cognitive_map.integrator.add_displacement(*(city.xy[next_intersection] - city.xy[intersection]).tolist())
            next_place_code = cognitive_map.compute_place_code(city, next_intersection, direction)
            next_node = graph.record_arrival(next_place_code, direction, next_intersection, source_node=node)

            move_count += 1
            arrived = move_count == len(guided_directions) if guided_directions else next_intersection == trial.goal
            reward = self._hunger.step(arrived and rewarded)
            if rewarded:
                cognitive_map.learner.update(node, direction, place_code, None if arrived else next_place_code, reward)
            intersection, heading, node, place_code = next_intersection, direction, next_node, next_place_code
            yield intersection

    def _select_direction(
        self, graph: WorldGraph, node: int, affordances: list[int], heading: int, condition: str
    ) -> int:
        """Select the direction with the largest sum of curiosity, expected reward and noise.

        The noise is added to one of the `affordances`, chosen uniformly at random.
        """
        probabilities = np.zeros(4)
        self.action_probabilities.append(probabilities)
        if len(affordances) == 1:
            probabilities[affordances] = 1
            return affordances[0]
        parameters = self.parameters
        noise, curiosity = {
            "habituation": (parameters.habituation_noise, parameters.curiosity),
            "training": (parameters.noise, parameters.curiosity),
        }.get(condition, (parameters.test_noise, parameters.test_curiosity))
        unexplored = graph.edges[node] == UNEXPLORED
        unexplored[(heading + 2) % 4] = False
        action_values = curiosity * unexplored + (0 if condition == "habituation" else graph.weights[node])
        # One row for each direction that can receive the noise. Tied directions share the row's probability equally.
        noisy_values = action_values[affordances] + noise * np.eye(len(affordances))
        is_best = noisy_values == noisy_values.max(axis=1, keepdims=True)
        probabilities[affordances] = (is_best / is_best.sum(axis=1, keepdims=True)).mean(axis=0)
        return int(self._rng.choice(4, p=probabilities))
