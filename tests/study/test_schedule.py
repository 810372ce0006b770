from collections import Counter
from itertools import pairwise

import pytest

import cosmopolis
from cosmopolis.study.schedule import count_rows, plan_route_trial, plan_trials
from cosmopolis.world.landmarks import list_catalogue_landmarks
from cosmopolis.world.route_design import compute_route_metrics
from tests.studies import CONDITIONS, make_study

THIRD_CONDITION = "[conditions.bare]\nlandmarks = []\n"


def make_route_study(directory, routes, settings="", conditions=CONDITIONS):
    listed = "[routes]\n" + "\n".join(f'r{n} = "A1 A3"' for n in range(routes))
    return make_study(directory, settings, routes=listed, conditions=conditions)


def plan_cycle(study):
    return [plan_trials(study, row) for row in range(1, count_rows(study) + 1)]


def is_balanced(pairs, cell_count):
    counts = Counter(pairs)
    return len(counts) == cell_count and len(set(counts.values())) == 1


@pytest.mark.parametrize(("routes", "sittings"), [(1, 1), (2, 1), (3, 1), (8, 1), (5, 1), (8, 2), (6, 3), (9, 3)])
@pytest.mark.parametrize("conditions", [2, 3])
def test_a_cycle_balances_routes_positions_and_conditions(tmp_path, routes, sittings, conditions):
    study = make_route_study(
        tmp_path, routes, f"[schedule]\nsittings = {sittings}", CONDITIONS + THIRD_CONDITION * (conditions - 2)
    )
    plans = plan_cycle(study)
    trials = [trial for plan in plans for trial in plan]
    assert is_balanced(((t.route_name, t.condition) for t in trials), routes * conditions)
    assert is_balanced(((t.number, t.condition) for t in trials), routes * conditions)
    assert is_balanced(((t.route_name, t.number) for t in trials), routes * routes)
    assert is_balanced(((t.route_name, t.sitting) for t in trials), routes * sittings)
    for plan in plans:
        assert sorted(t.route_name for t in plan) == sorted(study.routes)
        shares = Counter(t.condition for t in plan)
        assert max(shares.values()) - min(shares[name] for name in study.conditions) <= 1
    assert plan_trials(study, len(plans) + 1) == plans[0]


def test_each_route_follows_each_other_equally_often(tmp_path):
    steps = [
        (a.route_name, b.route_name) for plan in plan_cycle(make_route_study(tmp_path, 4)) for a, b in pairwise(plan)
    ]
    assert is_balanced(steps, 4 * 3)


def test_a_surprise_is_one_probe_trial_at_the_very_end(tmp_path):
    plans = plan_cycle(make_route_study(tmp_path, 4, '[schedule]\norder = "surprise"\nsittings = 2'))
    assert {tuple(t.condition for t in plan) for plan in plans} == {("landmark",) * 3 + ("probe",)}
    assert len({plan[-1].route_name for plan in plans}) == 4


@pytest.mark.parametrize("table", ["repetitions = 2", 'sittings = 2\nroutes = "all"'])
def test_a_route_that_is_repeated_uses_the_other_condition(tmp_path, table):
    for plan in plan_cycle(make_route_study(tmp_path, 3, f"[schedule]\n{table}")):
        assert is_balanced(((t.route_name, t.condition) for t in plan), 6)


def test_listed_order_is_the_same_for_all(tmp_path):
    (plan,) = plan_cycle(make_route_study(tmp_path, 3, '[schedule]\norder = "listed"'))
    assert [(t.route_name, t.condition) for t in plan] == [("r0", "landmark"), ("r1", "probe"), ("r2", "landmark")]


def test_landmarks_are_removed_swapped_and_duplicated_for_reproduction_only(tmp_path):
    changes = '[conditions.odd]\nremove = ["B2"]\nswap = [["A2", "C2"]]\nduplicate = [["A2", "C3"]]'
    study = make_study(tmp_path, conditions=changes)
    trial = plan_route_trial(study, "east", "odd")
    memorized, reproduced = (
        dict(zip(study.city.names, layout, strict=True)) for layout in (trial.memorization, trial.reproduction)
    )
    assert all(memorized.values())
    assert reproduced == memorized | {"B2": None, "A2": memorized["C2"], "C2": memorized["A2"], "C3": memorized["A2"]}


def test_the_bundled_routes_are_matched_and_have_nameable_landmarks_that_are_distinct(tmp_path):
    study = cosmopolis.load_study(cosmopolis.new_study(tmp_path))
    facts = compute_route_metrics(study.city, study.routes)
    assert len(facts) == 8
    assert len({(fact.moves, fact.length, fact.turns, fact.detour) for fact in facts}) == 1
    route_landmarks = [study.layouts[name][node] for name, route in study.routes.items() for node in route.path]
    assert len(set(route_landmarks)) == len(route_landmarks)
    assert {name for layout in study.layouts.values() for name in layout} <= set(list_catalogue_landmarks())
