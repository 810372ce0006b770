import re

import pandas as pd
import pytest
from matplotlib.patches import PathPatch
from matplotlib.text import Text

import cosmopolis
from cosmopolis.report.factors import Factor
from cosmopolis.report.parameter_effects import orient_effects
from cosmopolis.report.study_map import draw_study_map
from tests.report.pages import read_report, record_walks
from tests.studies import make_study, run_command

EAST, WEST = "A1 A2 C2 C3 D3", "D1 D3 B3 B2 A2"


def list_texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path)


@pytest.fixture(scope="module")
def group(tmp_path_factory):
    """Eight participants who are exact with landmarks. Without, two give up early and six take a variant."""
    study = make_study(tmp_path_factory.mktemp("group"), 'groups = ["young", "old"]')
    for number in range(8):
        if number % 2:
            walks = [("east", "landmark", EAST), ("west", "probe", "D1 D2" if number == 1 else "D1 D3 A3 A2")]
        else:
            walks = [("west", "landmark", WEST), ("east", "probe", "A1 A2" if number == 0 else "A1 A3 D3")]
        record_walks(study, f"P{number}", walks * 2, group="young" if number < 4 else "old")
    return read_report(study, models=["paper", "chance"])


def test_the_sections_come_in_order(group):
    assert list(group) == [
        "finding",
        "contrasts",
        "learning",
        "maps",
        "posteriors",
        "comparison",
        "checks",
        "participants",
        "quality",
        "methods",
    ]


def test_it_opens_with_the_rates_and_their_paired_difference(group):
    assert "8 participants completed 32 included trials on 2 routes." in group["finding"]
    assert "100% of landmark trials and 75% of probe trials (paired difference −25 points, 95%" in group["finding"]
    assert "simulated data" not in " ".join(group.values()).lower()


def test_groups_are_compared_and_crossed_with_conditions_in_measures_and_parameters(group):
    # Two of the four young participants fail their Probe Trials: the effects are 0, 0, −100, −100 and four times 0.
    assert "Goal reached (%) −50 [−142 to +42] 0 +50 [−42 to +142] 1.73 (3) .182 8" in group["contrasts"]
    assert "(condition probe − landmark) × (group old − young)" in group["contrasts"]


def test_a_parameter_effect_is_taken_in_the_same_direction_as_a_measure():
    levels = ["group young - old", "sitting 2 - 1", "(sitting 2 - 1) by (group young - old)"]
    rows = pd.DataFrame({"quantity": ["difference", "difference", "interaction"], "level": levels})
    factors = [Factor("group", "group", ("young", "old")), Factor("sitting", "sitting", (1, 2))]
    oriented = orient_effects(rows.assign(median=1, low=-1, high=2, above_zero=0.75), factors)
    assert oriented.iloc[:, 1:].to_numpy().tolist() == [
        ["group old − young", -1, -2, 1, 0.25],
        ["sitting 2 − 1", 1, -1, 2, 0.75],
        ["(sitting 2 − 1) × (group old − young)", -1, -2, 1, 0.25],
    ]


def test_giving_up_early_does_not_look_efficient(group):
    # The variants are 128 m of 128 m and 152 m of 104 m; the two short walks would pull the mean down to 0.98.
    assert re.search(r"Normalized length† 1\.23 \[.*?\] 1\.23 ", group["finding"].split("Table 1")[1])


def test_the_methods_come_from_the_recordings(study):
    record_walks(study, "P01", [("east", "probe", EAST)], display="headset")
    (study.directory / "study.toml").write_text("speed = oops", encoding="utf-8")
    methods = read_report(study.directory, models=[])["methods"]
    for fact in ("11 intersections", "in a headset", "2 m/s", "2 routes of 5 to 6 moves (128 to 152 m)", "2 viewings"):
        assert fact in methods


def test_a_poor_fit_is_said_in_the_finding_and_beside_the_parameters(study):
    for code in ("P1", "P2"):
        record_walks(study, code, [("east", "probe", EAST), ("west", "probe", WEST)] * 4)
    report = read_report(study, models="paper")
    for section in ("finding", "posteriors", "checks"):
        assert re.search(r"‘paper’ fails \d of 4 predictive checks: goal reached \(probe\)", report[section])
    assert "FAILED" in report["checks"]


def test_a_cut_across_a_block_to_a_point_goal_is_no_failure_in_the_checks(study):
    goal = {
        "route": None,
        "start": None,
        "end": "arrival",
        "goal": study.city.get_node_index("C2"),
        "goal_point": (36, 36),
    }
    by_street, across = ["D1", "C1", "C2", (48, 36), (40, 36)], ["A1", "A2", (36, 33)]
    record_walks(study, "P1", [("east", "probe", corners) for corners in (by_street, across)], goal, source="imported")
    trials = cosmopolis.read_tables(study)["trials"]
    assert trials["success"].all()
    assert trials["graph_normalized_length"].fillna(-1).tolist() == [1, -1]
    check = cosmopolis.fit(study, "survey").checks.query("measure == 'success'").iloc[0]
    assert (check["trials"], check["observed"]) == (1, 1)


def test_checks_that_cannot_fail_are_not_reported_as_a_good_fit(study):
    record_walks(study, "P1", [("east", "probe", EAST)] * 10, {"route": None, "end": "arrival"}, source="imported")
    assert "that says little: everybody arrived" in read_report(study, models="survey")["finding"]


def test_the_methods_are_not_those_of_a_participant_without_included_trials(study):
    record_walks(study, "A", [("east", "probe", "A1 A2")], reason=None)
    record_walks(make_study(study.directory, "speed = 3"), "B", [("east", "probe", EAST)])
    with pytest.warns(cosmopolis.DataWarning, match="They differ in: speed"):
        methods = read_report(study, models=[])["methods"]
    assert all(fact in methods for fact in ("those of B", "excluded by rule (no attempt left): 1", "3 m/s"))


def test_a_small_uneven_study_claims_no_more_than_it_shows(tmp_path):
    study = make_study(tmp_path, '[schedule]\nsittings = 2\nroutes = "all"')
    record_walks(study, "both", [("east", "landmark", EAST), ("west", "probe", "D1 D2")])
    record_walks(study, "one", [("east", "probe", EAST)], display="headset")
    with pytest.warns(cosmopolis.DataWarning, match="pools different displays"):
        report = read_report(study, models="paper")
    assert "50% of probe trials (paired difference −100 points in the 1 participant with both)" in report["finding"]
    assert "with 2 trials or fewer to a check, that says little" in report["finding"]
    assert "pool data that were collected in different ways" in report["finding"]
    assert "Each route was met in 2 trials" in report["methods"]


def test_every_figure_of_simulated_participants_says_so(study):
    record_walks(study, "S1", [("east", "landmark", EAST), ("east", "probe", "A1 A3 D3")], source="simulated")
    figures = cosmopolis.draw_figures(study, ["paper", "chance"])
    assert {"finding", "differences", "map east", "posteriors paper", "comparison", "participant S1"} <= set(figures)
    assert all("SIMULATED DATA" in list_texts(figure) for figure in figures.values())

    [maps] = figures["map east"].axes
    [marked] = [patch for patch in maps.findobj(PathPatch) if patch.get_zorder() == 0.1]
    [streets] = [patch for patch in maps.findobj(PathPatch) if patch.get_zorder() == 0.2]
    # All maps share coordinates. The probe's is the third of four, and its two shaded blocks are in the second row.
    shaded, all_maps = marked.get_path().get_extents(), streets.get_path().get_extents()
    scale = all_maps.height / (study.city.xy[:, 1].max() + study.city.street_width)
    assert 0.5 < shaded.x0 / 9 < 0.75
    expected = (24 + study.city.street_width / 2, 48, 24)
    assert (shaded.y0 - all_maps.y0, *shaded.size) == pytest.approx([scale * length for length in expected])


def test_participants_who_never_moved_or_never_began_get_a_report(study):
    record_walks(study, "still", [("east", "probe", "A1")])
    record_walks(study, "absent", [])
    report = read_report(study)
    assert "In 1 included trial, no decision was made." in report["quality"]
    assert "No trial was begun." in report["participants"]
    assert "No model was fitted." in report["methods"]


def test_a_participant_without_decisions_is_marked_as_uninformed(study):
    record_walks(study, "still", [("east", "landmark", "A1")])
    record_walks(study, "walker", [("east", "landmark", EAST)])
    assert "Not informed by their own data" in read_report(study, models="paper")["posteriors"]


def test_with_nothing_included_there_is_no_finding(study):
    record_walks(study, "P01", [("east", "probe", "A1 A2")], reason=None)
    report = read_report(study)
    assert "No attempt is included" in report["finding"]
    assert "Interrupted 1 1" in report["quality"]


@pytest.mark.parametrize("has_goal", [True, False])
def test_imported_tracks_need_no_route_and_no_goal(study, has_goal):
    changes = {"route": None, "route_name": "", "condition": "", "start": None} | ({} if has_goal else {"goal": None})
    walks = [("east", "probe", corners) for corners in (EAST, "A1 D1 D3", ["A2", "B3", "D3"])]
    record_walks(study, "rat", walks, changes, source="imported")
    report = read_report(study)
    assert ("The goal was reached in 100% of the trials." in report["finding"]) == has_goal
    assert ("survey" in report.get("comparison", "")) == has_goal
    assert "Gaps between visits 1 of 3" in report["quality"]
    assert "Path length (m)" in report["finding"]


def test_a_route_that_changed_between_versions_gets_a_map_for_each(study):
    record_walks(study, "P01", [("east", "probe", EAST)])
    city = "columns = [0, 20, 40, 60, 80]\nrows = [0, 20, 40, 60]"
    record_walks(
        make_study(study.directory, routes='[routes]\neast = "A4 E4"', city=city), "P02", [("east", "probe", "A4 E4")]
    )
    with pytest.warns(cosmopolis.DataWarning, match="versions of the study"):
        report = read_report(study, models="paper")
    assert "Route east (version 2), 1 included trial." in report["maps"]
    assert "pools different versions" in report["quality"]


def test_the_command_overwrites_only_on_request(study, capsys):
    assert run_command("report", study.directory) == 1
    assert "no participants yet" in capsys.readouterr().err
    record_walks(study, "P01", [("east", "probe", EAST)])
    out = study.directory / "report.html"
    out.write_bytes(b"mine")
    assert run_command("report", study.directory) == 1
    assert run_command("report", study.directory, "--overwrite", "--model", "papr") == 1
    assert "Did you mean 'paper'?" in capsys.readouterr().err
    assert out.read_bytes() == b"mine"
    assert run_command("report", study.directory, "--overwrite", "--model", "none") == 0
    assert out.read_bytes().startswith(b"<!DOCTYPE html>")
    assert not list(study.directory.glob(".*"))


def test_the_study_map_names_every_intersection_and_route(study):
    assert {*study.city.names, "east: A1 to D3", "west: D1 to A2"} <= set(list_texts(draw_study_map(study)))
