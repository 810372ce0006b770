"""Random walks and parameter values for the property tests of the models."""

from dataclasses import replace
from functools import cache

import numpy as np
from hypothesis import strategies as st

from cosmopolis.measures.walk import Walk
from cosmopolis.study.trial import Trial
from cosmopolis.world.route import Route
from tests.cities import generate_cities, generate_paths, make_random_town


@cache
def get_town(seed):
    return make_random_town(seed, size=3)


GRIDS_AND_TOWNS = generate_cities(4) | st.integers(0, 5).map(get_town)


@st.composite
def random_walks(draw, city):
    """Generate a walk with gaps, on a route that may loop, with landmarks kept, removed, moved or duplicated."""
    route, nodes = Route.from_path(city, draw(generate_paths(city))), range(city.node_count)
    assigned, absent = tuple(f"landmark {node}" for node in nodes), (None,) * len(nodes)
    moved = tuple(draw(st.sampled_from([landmark, landmark, None, *assigned[:2]])) for landmark in assigned)
    memorization, reproduction = draw(
        st.sampled_from([(assigned, assigned), (assigned, moved), (assigned, absent), (absent, assigned)])
    )
    trial = Trial(1, "r", "c", city, route, route.path[0], 0, route.path[-1], memorization, reproduction)
    trial = replace(trial, goal_point=draw(st.sampled_from([None, None, (3.3, 7.7)])))
    runs = draw(st.lists(generate_paths(city, 10) | st.just(route.path) | st.just((0,)), min_size=1, max_size=3))
    return Walk("P", "human", trial, tuple(runs), draw(st.integers(0, 5)))


def draw_values(data, model):
    scaled = np.array([data.draw(st.floats(-4, 1.5)) for _ in model.free])
    return scaled, {name: float(value) for name, value in model.to_values(scaled).items()}
