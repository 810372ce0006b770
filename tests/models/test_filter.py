from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

import cosmopolis
from cosmopolis.measures.walk import Walk
from cosmopolis.models.effects import FactorDesign
from cosmopolis.models.family import MODELS
from cosmopolis.models.group_likelihood import build_likelihood
from cosmopolis.models.navigators import simulate_paths
from cosmopolis.models.prediction import predict_decisions, tabulate_prediction
from cosmopolis.world.route import Route, parse_route
from tests import reference_filter
from tests.cities import REFERENCE_TOWN, generate_paths
from tests.cohorts import load_template, make_walk
from tests.studies import make_study
from tests.walks import GRIDS_AND_TOWNS, draw_values, random_walks

FILTER = MODELS["filter"]
MIXTURE = FILTER.add_mixture_weight()
REFERENCE_VALUES = {"w": 0.1, "r": 0.9, "p": 0.8, "sigma": 0.2, "k": 2, "u": 0.5}
CHOSEN_VALUES = {"w": 0.002, "r": 0.98, "p": 0.85, "sigma": 0.025, "k": 4, "u": 0.2}


@pytest.fixture(scope="module")
def reference_study(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("study"), city=REFERENCE_TOWN, routes='[routes]\nonly = "A B C F"')


@st.composite
def generate_short_walks(draw, city):
    """Generate a walk of at most four moves that reproduces a route, or seeks a goal with or without a learned one."""
    walk = draw(random_walks(city))
    trial = replace(walk.trial, goal_point=None, end=draw(st.sampled_from(["button", "button", "arrival"])))
    path = draw(generate_paths(city, 4) | st.just(trial.route.path[:5]))
    if draw(st.booleans()):
        is_simple = len(set(trial.route.path)) == len(trial.route.path)
        trial = replace(trial, route=None, reference_route=trial.route if is_simple else None)
    return replace(walk, trial=trial, runs=(path,), timed_out=draw(st.sampled_from([False, False, True])))


@pytest.mark.parametrize(
    ("condition", "path", "expected", "log_likelihood"),
    [
        ("probe", "A B C F", [0.908826, 0.803127, 0.834711, 0.947233], -0.549724),
        ("probe", "A E C F", [0.090174, 0.595239, 0.514626, 0.893089], -3.702193),
        ("probe", "A B D C", [0.908826, 0.120235, 0.233960, 0.136603], -5.657194),
        ("landmark", "A B C F", [0.949114, 0.883793, 0.886922, 0.994105], -0.301669),
        ("landmark", "A E C F", [0.049886, 0.569561, 0.854901, 0.993047], -3.724660),
        ("landmark", "A B D C", [0.949114, 0.050284, 0.322562, 0.014560], -8.403203),
    ],
)
def test_the_reference_values_come_out_to_six_decimals(reference_study, condition, path, expected, log_likelihood):
    table = cosmopolis.predict_actions(reference_study, "only", condition, path, "filter", REFERENCE_VALUES)
    assert list(table["probability"]) == pytest.approx(expected, abs=5e-7)
    assert np.log(table["probability"]).sum() == pytest.approx(log_likelihood, abs=5e-7)
    assert list(table.iloc[-1][["step", "intersection", "action"]]) == [4, path[-1], "stop"]
    assert list(table[["up", "right", "down", "left", "stop"]].sum(axis=1)) == pytest.approx([1] * 4)


def test_the_belief_after_a_wrong_turn_has_the_reference_value(reference_study):
    beliefs = predict_decisions(FILTER, REFERENCE_VALUES, make_walk(reference_study, "only", "probe", "A E")).beliefs
    assert beliefs[1, reference_study.city.get_node_index("C")] == pytest.approx(0.017635, abs=5e-7)
    assert list(beliefs.sum(axis=1)) == pytest.approx([1, 1])


@settings(max_examples=60)
@given(st.data(), GRIDS_AND_TOWNS)
def test_the_forward_pass_matches_an_enumeration_of_hidden_sequences(data, city):
    walks = data.draw(st.lists(generate_short_walks(city), min_size=1, max_size=3))
    scaled, values = draw_values(data, MIXTURE)
    expected = [np.log(reference_filter.compute_likelihood(values, walk)) for walk in walks]
    predicted = [np.log(tabulate_prediction(MIXTURE, values, walk)["probability"]).sum() for walk in walks]
    assert predicted == pytest.approx(expected, rel=1e-8, abs=1e-8)

    likelihood = build_likelihood(MIXTURE, [[], walks], FactorDesign.without_factors(2))
    points = np.vstack([np.zeros((17, len(scaled))), scaled])
    assert likelihood.score_trials(1, points)[-1] == pytest.approx(expected, rel=1e-4, abs=1e-4)
    assert list(likelihood.compute_log_likelihood(np.array([points, points]))[:, -1]) == pytest.approx(
        [0, sum(expected)], rel=1e-4, abs=1e-4
    )


@given(st.data(), GRIDS_AND_TOWNS, st.floats(0.01, 2))
def test_the_special_case_equals_the_paper_model(data, city, w):
    walk = data.draw(random_walks(city))
    path = walk.trial.route.path
    path = path[: next((index for index, node in enumerate(path) if node in path[:index]), None)]
    trial = replace(walk.trial, route=Route.from_path(city, path), goal=path[-1], end="arrival")
    walk, values = replace(walk, trial=trial), {"w": w, "r": 1, "p": 0, "sigma": 1e6, "u": 1}
    expected = predict_decisions(MODELS["paper"], {"w": w}, walk).exit_probabilities
    assert predict_decisions(FILTER, values, walk).exit_probabilities == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("task", ["probe", "landmark", "arrival", "mixture", "no route"])
def test_simulated_path_frequencies_match_the_enumeration(reference_study, task):
    trial, count = make_walk(reference_study, "only", "landmark" if task == "landmark" else "probe").trial, 20_000
    trial = {
        "arrival": replace(trial, end="arrival"),
        "mixture": replace(trial, route=None, reference_route=parse_route(trial.city, "E A B D F")),
        "no route": replace(trial, route=None),
    }.get(task, trial)
    values = REFERENCE_VALUES | {"c": 0.3}
    frequent = Counter(simulate_paths(MIXTURE, [trial] * count, 2, values, np.random.default_rng(0))).most_common(6)
    observed = [path_count for _, path_count in frequent]
    expected = [
        count * reference_filter.compute_likelihood(values, Walk("", "", trial, (path,), 2)) for path, _ in frequent
    ]
    assert chisquare([*observed, count - sum(observed)], [*expected, count - sum(expected)]).pvalue > 1e-3


def test_it_stops_at_the_goal_in_equapolis_and_without_landmarks_mostly_by_variants():
    trials = cosmopolis.simulate(load_template("equapolis"), "filter", CHOSEN_VALUES, 1600)["trials"]
    rates = trials.query("trial == 1").groupby("condition")[["success", "exact"]].mean()
    assert rates.loc["landmark", "success"] >= 0.95 and rates.loc["probe", "success"] >= 0.9
    assert list(rates["exact"]) == pytest.approx([0.92, 0.22], abs=0.05)


@pytest.mark.parametrize(
    "values",
    [
        {"w": 1e-12, "r": 0, "p": 0, "sigma": 0, "k": 1e6, "u": 0},
        {"w": 1e6, "r": 1, "p": 1, "sigma": 1e6, "k": 0, "u": 1},
        {"w": 1e-12, "r": 1, "p": 1, "sigma": 0, "k": 0, "u": 0},
    ],
)
def test_boundary_parameter_values_give_normalized_probabilities(tmp_path, values):
    table = cosmopolis.predict_actions(make_study(tmp_path), "east", "landmark", "A1 D1 D3 A3 B3", "filter", values)
    assert table[["up", "right", "down", "left", "stop"]].sum(axis=1).to_numpy() == pytest.approx(1)


def test_a_carried_choice_excludes_the_way_back_and_starts_from_the_route_index(reference_study):
    walk = make_walk(reference_study, "only", "probe")
    a, b, c, d, e = map(reference_study.city.get_node_index, "ABCDE")
    walk = replace(walk, trial=replace(walk.trial, task="choose_turns"), runs=((b, c), (c, d)), arrivals=(a, e))
    for model in (MODELS["chance"], MODELS["turns"], FILTER):
        probabilities = predict_decisions(model, {}, walk).exit_probabilities
        assert list(probabilities[[0, 1], walk.trial.city.find_exits([b, c], [a, e])]) == [0, 0]
        assert list(probabilities.sum(axis=1)) == pytest.approx([1, 1])
    prediction = predict_decisions(FILTER, REFERENCE_VALUES | {"p": 1}, walk)
    assert prediction.stop_probabilities is None
    assert (prediction.beliefs[0, b], prediction.beliefs[1, -2]) == (1, 1)
    # At B the route's street has N + w, and each of the two others has w.
    assert prediction.exit_probabilities[0, walk.trial.city.get_exit(b, c)] == pytest.approx(2.1 / 2.3)


def test_walks_to_one_goal_keep_their_own_learned_routes(reference_study):
    walk = make_walk(reference_study, "only", "probe")
    routes = (parse_route(walk.trial.city, text) for text in ("A B C F", "A E C F"))
    walks = [replace(walk, trial=replace(walk.trial, route=None, reference_route=route)) for route in routes]
    values = MIXTURE.resolve_values({})
    point = [[prior.mean for prior in MIXTURE.priors.values()]]
    scores = build_likelihood(MIXTURE, [walks], FactorDesign.without_factors(1)).score_trials(0, np.array(point))[0]
    assert list(np.exp(scores)) == pytest.approx([reference_filter.compute_likelihood(values, w) for w in walks], 1e-4)
    weights = [predict_decisions(MIXTURE, values, w).route_weight for w in walks]
    assert weights[0] > 0.5 > weights[1]
