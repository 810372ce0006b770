from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

import cosmopolis
from cosmopolis import Model, Parameter, UserError
from cosmopolis.models.family import MODELS
from cosmopolis.models.group_likelihood import GroupLikelihood
from cosmopolis.models.likelihood import gather_choices, score_trials
from cosmopolis.models.navigators import MOVE_LIMIT, make_navigator, simulate_paths
from cosmopolis.models.prediction import tabulate_prediction
from cosmopolis.world.route import Route
from tests import reference_model
from tests.cities import REFERENCE_TOWN, make_random_town
from tests.cohorts import load_template, make_walk
from tests.studies import make_study
from tests.walks import GRIDS_AND_TOWNS, draw_values, get_town, random_walks

ACTIONS = ["up", "right", "down", "left"]
FORMULA_MODELS = {name: model for name, model in MODELS.items() if name != "filter"}
FULL = {"w": 0.1, "r": 0.7, "g": 1, "s": 1, "k": 1, "u": 0.2}


def test_figure_3_the_table_at_the_fourth_intersection():
    fourth = cosmopolis.predict_actions(load_template("equapolis"), "paper", "landmark", parameters={"w": 0.1}).iloc[3]
    assert fourth["action"] == "right"
    assert list(fourth[ACTIONS]) == pytest.approx([1 / 24, 0.875, 1 / 24, 1 / 24])


def test_figure_4_the_probe_trial_distribution_is_the_same_everywhere():
    probabilities = cosmopolis.predict_actions(load_template("equapolis"), "paper", "probe", parameters={"w": 0.1})
    assert probabilities[ACTIONS].to_numpy() == pytest.approx(
        np.tile([0.517857, 0.319444, 0.081349, 0.081349], (21, 1)), abs=1e-6
    )


def test_a_route_and_a_condition_are_found_in_any_letter_case():
    mixed_case = cosmopolis.predict_actions(load_template("equapolis"), "PAPER", "Probe")
    assert mixed_case.equals(cosmopolis.predict_actions(load_template("equapolis"), "paper", "probe"))


def test_probability_of_the_exact_route_with_landmarks():
    probabilities = cosmopolis.predict_actions(load_template("equapolis"), "paper", "landmark")
    assert np.prod([row[row["action"]] for _, row in probabilities.iterrows()]) == pytest.approx(0.060558, abs=1e-6)


def test_simulations_reproduce_the_published_values():
    study, count, rng = load_template("equapolis"), 60_000, np.random.default_rng(0)
    landmark, probe = (make_walk(study, "paper", condition).trial for condition in ("landmark", "probe"))

    def simulate_trial(trial, choice, count=count):
        return np.array(simulate_paths(MODELS["paper"], [trial] * count, 2, {"w": 0.1}, rng, choice))

    for choice in ("likeliest", "published"):
        assert (simulate_trial(landmark, choice, 20) == landmark.route.path).all()
    assert (simulate_trial(landmark, "draw") == landmark.route.path).all(axis=1).mean() == pytest.approx(
        0.060558, abs=0.003
    )
    simulated_paths = simulate_trial(probe, "published")
    assert simulated_paths.shape[1] == 22
    blocks = np.array(study.city.grid.cells)[simulated_paths[:, -1]] - study.city.grid.cells[probe.start]
    assert blocks.mean(axis=0) == pytest.approx([5.0, 9.1667], abs=0.04)
    assert (blocks == (6, 11)).all(axis=1).mean() == pytest.approx(0.033583, abs=0.0023)


def test_the_extensions_give_the_reference_values(tmp_path):
    study = make_study(tmp_path)
    at_c2 = cosmopolis.predict_actions(study, "east", "landmark", model="full", parameters=FULL).iloc[3]
    at_c1 = cosmopolis.predict_actions(study, "east", "landmark", "A1 C1 D1", "full", FULL).iloc[1]
    assert (at_c2["intersection"], at_c1["intersection"]) == ("C2", "C1")
    assert list(at_c2[ACTIONS]) == pytest.approx([0.982428, 0, 0.015099, 0.002472], abs=1e-6)
    assert list(at_c1[ACTIONS]) == pytest.approx([0.491798, 0.491112, 0, 0.017090], abs=1e-6)


@given(st.data(), GRIDS_AND_TOWNS)
def test_every_model_matches_the_reference_model(data, city):
    walk = data.draw(random_walks(city))
    for name, model in FORMULA_MODELS.items():
        values = draw_values(data, model)[1]
        expected = np.reshape(reference_model.compute_walk_probabilities(name, values, walk), (-1, 5))
        table = tabulate_prediction(model, values, walk)
        assert table[[*ACTIONS, "probability"]].to_numpy() == pytest.approx(expected, rel=1e-9, abs=1e-14)


@settings(max_examples=15)
@given(st.data(), st.integers(0, 5), st.floats(0, 360), st.tuples(*[st.floats(-1e4, 1e4)] * 2))
def test_rotating_and_shifting_a_town_changes_no_probability(data, seed, rotation, shift):
    walk, moved_city = data.draw(random_walks(get_town(seed))), make_random_town(seed, rotation, shift, size=3)
    walk = replace(walk, trial=replace(walk.trial, goal_point=None))
    moved_trial = replace(walk.trial, city=moved_city, route=Route.from_path(moved_city, walk.trial.route.path))
    for model in MODELS.values():
        values = draw_values(data, model)[1]
        original, moved = (tabulate_prediction(model, values, w) for w in (walk, replace(walk, trial=moved_trial)))
        pd.testing.assert_frame_equal(original, moved, rtol=1e-6, atol=1e-12)


def test_a_remembered_move_votes_for_the_nearest_street_by_its_squared_cosine(tmp_path):
    study = make_study(tmp_path, city=REFERENCE_TOWN, routes='[routes]\nonly = "A B"')
    at_e = cosmopolis.predict_actions(study, "only", "probe", "A E C", parameters={"w": 0.1}).iloc[1]
    # The route heads north. Of the three streets at E, the nearest leads to C, along (-4, 12): cos² = 144 / 160.
    assert at_e["probability"] == pytest.approx((2 * 0.9 + 0.1) / (2 * 0.9 + 0.3))
    assert list(at_e[ACTIONS]) == pytest.approx([1.9 / 2.1, 0, 0, 0.2 / 2.1])


def test_the_rat_refuses_a_town_that_is_not_a_grid(tmp_path):
    study = make_study(tmp_path, city=REFERENCE_TOWN, routes='[routes]\nfirst = "A B C"\nsecond = "A E C"')
    with pytest.raises(UserError, match="'rat' needs a city of `columns` and `rows`"):
        cosmopolis.simulate(study, "rat")


@given(st.data(), GRIDS_AND_TOWNS, st.sampled_from(list(FORMULA_MODELS.values())[1:]))
def test_deduplication_and_padding_preserve_each_likelihood(data, city, model):
    walks_with_moves = random_walks(city).filter(lambda walk: len(walk.runs[0]) > 1)
    participant_walks = [data.draw(st.lists(walks_with_moves, min_size=size, max_size=size)) * 2 for size in (1, 0, 3)]
    scaled, values = draw_values(data, model)
    choices, identity_design = gather_choices(model, participant_walks), np.ones((1, 1))
    expected = [
        [reference_model.compute_log_likelihood(model.name, values, [walk]) for walk in walks]
        for walks in participant_walks
    ]
    for participant_choices, by_trial in zip(choices, expected, strict=True):
        assert score_trials(model, participant_choices, identity_design, scaled[None])[0] == pytest.approx(
            by_trial, rel=1e-4, abs=1e-4
        )
    group_scores = GroupLikelihood(model, choices, identity_design).compute_log_likelihood(np.tile(scaled, (3, 1, 1)))
    assert group_scores[:, 0] == pytest.approx([sum(by_trial) for by_trial in expected], rel=1e-4, abs=1e-4)


@pytest.mark.parametrize(("condition", "is_grid"), [("landmark", True), ("probe", False)])
@pytest.mark.parametrize("name", FORMULA_MODELS)
def test_simulated_path_frequencies_match_the_reference_model(tmp_path, name, condition, is_grid):
    town = {} if is_grid else {"city": REFERENCE_TOWN, "routes": '[routes]\nwest = "A B E C D F"'}
    walk, model, count = make_walk(make_study(tmp_path, **town), "west", condition), MODELS[name], 10_000
    values = model.resolve_values({"w": 0.4} if "w" in model.free else {})
    path_counts = Counter(simulate_paths(model, [walk.trial] * count, 2, values, np.random.default_rng(1)))
    sampled_paths = [path for path, _ in path_counts.most_common()][:30:2]
    expected = [
        count * np.exp(reference_model.compute_log_likelihood(name, values, [replace(walk, runs=(path,))]))
        for path in sampled_paths
    ]
    count_pairs = [
        (path_counts[path], expected_count)
        for path, expected_count in zip(sampled_paths, expected, strict=True)
        if expected_count > 15
    ]
    observed, expected = ([*column, count - sum(column)] for column in zip(*count_pairs, strict=True))
    assert len(count_pairs) >= 3
    assert chisquare(observed, expected).pvalue > 1e-4


def test_ties_between_likeliest_actions_break_by_seed(tmp_path):
    trial = make_walk(make_study(tmp_path), "east", "landmark").trial
    first, repeated, other = (
        simulate_paths(MODELS["chance"], [trial] * 20, 2, {}, np.random.default_rng(seed), "likeliest")
        for seed in (1, 1, 2)
    )
    assert first == repeated != other
    assert len(set(first)) > 1


def test_trial_ending_by_arrival_stops_at_the_goal_or_the_move_limit(tmp_path):
    trial = make_walk(make_study(tmp_path, 'end = "arrival"'), "east", "probe").trial
    simulated_paths = simulate_paths(MODELS["chance"], [trial] * 200, 2, {}, np.random.default_rng(0), move_limit=12)
    assert all(trial.goal not in path[:-1] and (path[-1] == trial.goal or len(path) == 13) for path in simulated_paths)
    assert {path[-1] == trial.goal for path in simulated_paths} == {True, False}
    assert len(make_navigator("chance", {}, 0).generate_path(replace(trial, goal=None), 2)) == MOVE_LIMIT + 1


@pytest.mark.parametrize(
    "values", [{"w": 1e-12, "u": 0, "r": 0, "g": 1e6, "s": 1e6, "k": 1e6}, {"w": 1e6, "u": 1, "r": 1, "g": 0}]
)
def test_boundary_parameter_values_give_normalized_probabilities(tmp_path, values):
    probabilities = cosmopolis.predict_actions(make_study(tmp_path), "east", "probe", "A1 D1 D3 A3 B3", "full", values)
    assert probabilities[ACTIONS].sum(axis=1).to_numpy() == pytest.approx(1)


@pytest.mark.parametrize(
    ("model", "values", "message"),
    [
        ("papre", {}, "Did you mean 'paper'"),
        ("paper", {"k": 1}, "has no parameter 'k'. Its parameters are w"),
        ("paper", {"w": 0}, "w must be between"),
        ("paper", {"w": float("nan")}, "w must be between"),
        ("forward", {"u": 1.5}, "u must be between 0 and 1"),
    ],
)
def test_invalid_model_or_value_is_named_in_the_error(model, values, message):
    with pytest.raises(UserError, match=message):
        make_navigator(model, values, 0)


def test_custom_rule_receives_the_cues_of_each_action(tmp_path):
    def go_straight(weights, cues, values):
        return weights * np.exp(values["h"] * (cues["turn"] == 0))

    model = Model("straight", ("h",), memory="none", parameters={"h": Parameter("linear")}, rule=go_straight)
    at_b2 = cosmopolis.predict_actions(
        make_study(tmp_path), "east", "probe", model=model, parameters={"h": np.log(3)}
    ).iloc[2]
    assert list(at_b2[ACTIONS]) == pytest.approx([0.2, 0.6, 0, 0.2])


def test_invalid_custom_model_is_named_in_the_error(tmp_path):
    with pytest.raises(UserError, match="'h' needs a prior"):
        Model("mine", ("w", "h"))
    with pytest.raises(UserError, match="must return finite weights"):
        model = Model("mine", ("w",), rule=lambda weights, cues, values: weights - 1)
        cosmopolis.predict_actions(make_study(tmp_path), "east", "probe", model=model)
