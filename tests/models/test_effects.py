from dataclasses import replace

import numpy as np
import pytest

from cosmopolis import DataWarning, UserError
from cosmopolis.models.effects import Predictor, build_design
from cosmopolis.models.fitting import fit_walks
from tests.cohorts import make_walk, simulate_walks
from tests.studies import make_study


def get_group_row(fit, quantity, level, parameter="w"):
    return fit.group.set_index(["parameter", "quantity", "level"]).loc[parameter, quantity, level]


def get_factors(participant_index):
    return {"group": ("young", "old")[participant_index % 2], "age": 20 + 3 * participant_index}


def test_every_difference_between_two_levels_has_the_same_prior():
    codes = np.array([Predictor("sitting", True, tuple("1234")).encode_level(level) for level in "1234"])
    assert ((codes[:, None] - codes) ** 2).sum(axis=2) == pytest.approx(1 - np.eye(4))
    assert codes.sum(axis=0) == pytest.approx(0)


@pytest.mark.parametrize(
    "levels", [("control", "Old", "young"), ("0.25 mg", "0.5 mg", "5 mg", "10 mg"), ("2", "10", "day 2", "Day 10")]
)
def test_levels_are_in_natural_sort_order(levels):
    walks = simulate_walks(
        "paper", len(levels), factors=lambda participant_index: {"group": levels[::-1][participant_index]}
    )
    assert build_design(["group"], [[walk] for walk in walks]).factors[0].levels == levels


def test_differences_between_groups_and_conditions_and_their_interaction_are_found():
    def get_w(participant_index, trial):
        return 0.1 * np.exp(2 * (participant_index % 2) * (not trial.is_probe))

    fit = fit_walks(simulate_walks("paper", 40, w=get_w, factors=get_factors), "paper", by=["Condition", "group"])
    for quantity, level, true_value in [
        ("difference", "group young - old", -1),
        ("difference", "condition probe - landmark", -1),
        ("interaction", "(condition probe - landmark) by (group young - old)", 2),
    ]:
        row = get_group_row(fit, quantity, level)
        assert row["mean"] == pytest.approx(true_value, abs=2.5 * row["sd"])
        assert row["above_zero"] == pytest.approx(float(true_value > 0), abs=0.03)
    old = [walk for walk in fit.walks if walk.participant == "S002"]
    by_condition = {walk.trial.condition: fit.get_medians("paper", walk)["w"] for walk in old}
    assert by_condition["landmark"] > 2 * by_condition["probe"]


def test_no_difference_is_found_where_there_is_none():
    row = get_group_row(
        fit_walks(simulate_walks("paper", 20, factors=get_factors), "paper", by="group"),
        "difference",
        "group young - old",
    )
    assert row["low"] < 0 < row["high"]


def test_covariate_gets_a_slope_and_participants_without_it_are_dropped():
    walks = simulate_walks(
        "paper", 21, w=lambda participant_index, _: 0.02 * np.exp(0.05 * 3 * participant_index), factors=get_factors
    )
    walks[-8:] = [replace(walk, factors={"age": None}) for walk in walks[-8:]]
    with pytest.warns(DataWarning, match="8 of 168 trials are left out .* needs a value of age"):
        row = get_group_row(fit_walks(walks, "paper", by="age"), "slope", "age")
    assert 0 < row["low"] < 0.05 < row["high"]
    assert row["participants"] == 20


def test_single_participant_gets_a_difference_between_sittings():
    walks = [
        replace(walk, participant="P1", trial=replace(walk.trial, sitting=sitting))
        for sitting, w in ((2, 0.5), (10, 0.05))
        for walk in simulate_walks("paper", 3, w=w)
    ]
    rows = fit_walks(walks, "paper", by="sitting").parameters.set_index("level")
    assert list(rows.index) == ["sitting 2", "sitting 10", "sitting 10 - 2"]
    assert rows["low"].iloc[2] < np.log(0.1) < rows["high"].iloc[2] < 0


def test_a_difference_with_a_level_that_cannot_inform_the_parameter_is_marked():
    fit = fit_walks(simulate_walks("recognition", 4), "recognition", by="condition")
    marked = fit.group.loc[~fit.group["informed"]]
    assert set(marked["parameter"]) == {"r"}
    assert set(marked["level"]) == {"condition probe", "condition probe - landmark"}


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (3, {"by": "grup"}, "Did you mean 'group'"),
        (3, {"by": "sitting"}, "have only sitting 1"),
        (3, {"by": "group", "pooling": "none"}, "needs partial pooling"),
        (2, {"pooling": "partial"}, "needs 3 participants"),
        (2, {"pooling": "full"}, "Choose from: partial, none"),
        (2, {"models": "rat"}, "no likelihood"),
    ],
)
def test_invalid_fit_options_are_rejected(count, options, message):
    with pytest.raises(UserError, match=message):
        fit_walks(simulate_walks("paper", count, factors=get_factors), **options)


def test_sizes_above_the_limits_are_rejected():
    walks = simulate_walks("paper", 1)
    with pytest.raises(UserError, match="48 effects for each participant, and the limit is 24"):
        fit_walks([replace(w, trial=replace(w.trial, sitting=w.trial.number)) for w in walks], "full", by="sitting")
    with pytest.raises(UserError, match="at most 2,000 participants"):
        fit_walks([replace(walks[0], participant=str(number)) for number in range(2001)])


def test_note_on_an_unobserved_level_mentions_the_other_trials(tmp_path):
    study = make_study(tmp_path)
    walks = [make_walk(study, "east", "landmark"), replace(make_walk(study, "east", "probe"), participant="other")]
    walks.append(replace(make_walk(study, "west", "landmark", number=2), participant="other"))
    rows = fit_walks(walks, "paper", "none", "condition").parameters
    [unobserved] = rows[(rows["participant"] != "other") & (rows["level"] == "condition probe")].itertuples()
    assert unobserved.median < 0.08  # an exact Landmark walk lowers it from the prior's 0.1
    assert "other trials" in unobserved.note
