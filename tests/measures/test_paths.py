from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from cosmopolis.measures.enclosed_blocks import find_wrong_side
from cosmopolis.measures.paths import measure_paths, measure_walks
from cosmopolis.measures.shortest import measure_shortest
from cosmopolis.measures.tables import tabulate_walks
from cosmopolis.measures.walk import Walk
from cosmopolis.study.schedule import plan_route_trial
from cosmopolis.world.route import Route, parse_route
from cosmopolis.world.street_map import build_city
from tests.studies import make_study


@pytest.fixture(scope="module")
def east(tmp_path_factory):
    """A1 A2 B2 C2 C3 D3, which is 128 m and a shortest way."""
    return plan_route_trial(make_study(tmp_path_factory.mktemp("study")), "east", "probe")


def make_walk(trial, *runs):
    paths = (parse_route(trial.city, run).path if " " in run else (trial.city.get_node_index(run),) for run in runs)
    return Walk("S1", "simulated", trial, tuple(paths), 2)


def measure_runs(trial, *runs):
    measures = measure_walks([make_walk(trial, *runs)])
    return {name: None if np.isnan(values[0]) else values[0] for name, values in measures.items()}


def test_a_variant_is_measured_against_route_and_goal(east):
    assert measure_runs(east, "A1 A3 D3") == {
        "success": 1, "goal_visited": 1, "exact": 0, "end_error": 0, "moves": 5, "graph_length": 128,
        "graph_normalized_length": 1, "first_deviation": 2, "wrong_turns": 1, "edit_distance": 2,
        "wrong_side_blocks": 2, "revisits": 0,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("corners", "expected"),
    [
        ("A1 A2 C2 C3 D3", {"exact": 1, "first_deviation": None, "wrong_turns": 0, "edit_distance": 0}),
        ("A1 A2 C2", {"exact": 0, "success": 0, "end_error": 40, "first_deviation": None, "edit_distance": 2}),
        ("A1 A2 C2 C3 D3 D1", {"success": 0, "goal_visited": 1, "first_deviation": 6, "wrong_side_blocks": 0}),
        ("A1 A2 A1 A2 C2 C3 D3", {"revisits": 2, "wrong_turns": 1, "graph_normalized_length": 176 / 128}),
        ("A1", {"moves": 0, "success": 0, "graph_length": 0, "edit_distance": 5}),
    ],
)
def test_measures_of_walks_solved_by_hand(east, corners, expected):
    assert expected.items() <= measure_runs(east, corners).items()


@pytest.mark.parametrize(
    ("corners", "blocks"),
    [
        ("A1 C1 C3 D3", 1),  # two plots, but no street separates them
        ("A1 D1 D3", 2),
        ("A1 C1 C2 B2 B3 D3", 2),  # one on each side of the route
        ("A1 D1", 0),  # it never rejoins the route
        ("A1 A3 B3 B2 A2 C2 C3 D3", 1),  # a loop
    ],
)
def test_wrong_side_blocks_are_those_enclosed(east, corners, blocks):
    assert measure_runs(east, corners)["wrong_side_blocks"] == blocks


def test_measures_that_need_every_move_are_missing_after_a_gap(east):
    measures = measure_runs(east, "A1 A2", "C2 C3 D3")
    assert (measures["success"], measures["exact"], measures["moves"]) == (1, 0, 3)
    assert measures["graph_normalized_length"] is measures["edit_distance"] is measures["wrong_side_blocks"] is None


def test_without_a_route_a_wrong_turn_is_a_detour(east):
    measures = measure_runs(replace(east, route=None, end="arrival"), "A1 A3 B3 B2 C2 C3 D3 D1")
    assert (measures["success"], measures["wrong_turns"], measures["exact"]) == (1, 3, None)
    assert measure_runs(replace(east, route=None, goal=None), "A1 A3")["success"] is None


def test_a_point_goal_is_reached_from_any_of_its_nearest_streets(east):
    trial = replace(east, route=None, start=None, goal=east.city.get_node_index("B2"), goal_point=(36, 36))
    assert measure_runs(trial, "D3 C3")["success"] == 1
    assert measure_runs(trial, "A1 A3")["success"] == 0
    assert (measure_runs(trial, "D3 C3")["graph_normalized_length"], measure_runs(trial, "D3 C3")["wrong_turns"]) == (
        1,
        0,
    )
    assert measure_runs(trial, "D3 D1 C1 C2")["graph_normalized_length"] == (48 + 32 + 24) / 32
    assert measure_shortest(trial, (1, 10)) == 14 + 36
    assert measure_shortest(trial, (30, 24)) == 6


def test_many_walks_at_once_agree_with_reference_implementations(east):
    city, rng = build_city(6, range(0, 120, 20), range(0, 120, 20)), np.random.default_rng(3)
    route = parse_route(city, "A1 A3 D3 D5 F5 F6")
    trial = replace(east, city=city, route=route, start=route.path[0], goal=route.path[-1])
    paths = np.full((300, 16), -1)
    paths[:, 0] = 0
    for path in paths:
        for step in range(1, rng.integers(1, 17)):
            path[step] = rng.choice([n for n in city.neighbours[path[step - 1]][[0, 0, 0, 1, 1, 1, 2, 3]] if n >= 0])

    @cache
    def count_edits(a, b):
        if not (a and b):
            return len(a + b)
        return min(count_edits(a[1:], b) + 1, count_edits(a, b[1:]) + 1, count_edits(a[1:], b[1:]) + (a[0] != b[0]))

    def count_enclosed_blocks(path):
        last = max(index for index, node in enumerate(path) if node in route.path)
        curve = city.xy[[*path[:last], *route.path[route.path.index(path[last]) :: -1]]] @ [1, 1j]
        centres = city.xy @ [1, 1j] + 10 + 10j
        return sum(abs(sum(np.angle((b - c) / (a - c)) for a, b in pairwise(curve))) > 1 for c in centres)

    measures, walked = measure_paths(trial, paths), [tuple(path[path >= 0].tolist()) for path in paths]
    assert list(measures["edit_distance"]) == [count_edits(route.exits, Route.from_path(city, p).exits) for p in walked]
    assert list(measures["wrong_side_blocks"]) == [count_enclosed_blocks(path) for path in walked]
    assert [find_wrong_side(city, route, path).sum() for path in walked] == list(measures["wrong_side_blocks"])
    assert measures["wrong_side_blocks"].max() > 4


def test_simulated_walks_get_the_same_tables_as_participants(east):
    west = replace(east, number=2, route=parse_route(east.city, "D3 B3 B2"), heading=270)
    west = replace(west, start=west.route.path[0], goal=west.route.path[-1])
    tables = tabulate_walks([make_walk(east, "A1 A3 D3"), make_walk(west, "D3 C3 D3 D1")])
    trials, decisions = tables["trials"], tables["decisions"].query("trial == 2")
    assert trials["outcome"].tolist() == ["variant", "failed"]
    assert trials["probes_seen"].tolist() == [0, 1]
    assert (trials["path_length"][0], trials["frechet"][0]) == (128, 24)
    assert pd.isna(trials["latency"]).all()
    assert decisions[["step", "action", "turn", "on_route"]].to_numpy().tolist() == [
        [1, "up", "straight", True],
        [2, "down", "back", False],
        [3, "left", "right", False],
        [4, "left", "straight", False],
    ]
