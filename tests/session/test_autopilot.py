from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cosmopolis
from cosmopolis.models.family import MODELS
from cosmopolis.models.navigators import make_navigator
from cosmopolis.participants.registry import find_participant
from cosmopolis.world.street_map import build_city
from tests.cities import format_city_toml, format_path, generate_city_arguments, generate_paths
from tests.studies import write_study


@given(data=st.data())
def test_the_decisions_read_back_are_those_that_the_navigator_made(tmp_path_factory, data):
    file = data.draw(generate_city_arguments(largest=4))
    city = build_city(**file)
    path = data.draw(generate_paths(city))
    end = "button" if path[-1] in path[:-1] else data.draw(st.sampled_from(["button", "arrival"]))
    speed, acceleration = data.draw(st.floats(3, 12)), data.draw(st.floats(1, 20))
    settings = (
        f'viewings = 1\nspeed = {speed}\nend = "{end}"\n[comfort]\nacceleration = {acceleration}\nturn_rate = 200'
    )
    routes = f'[routes]\nany = "{format_path(city, path)}"'
    study = write_study(tmp_path_factory.mktemp("study"), settings, routes, city=format_city_toml(file))
    model, rate = data.draw(st.sampled_from([*MODELS, "rat"])), data.draw(st.sampled_from([10, 25]))
    if data.draw(st.booleans()):  # This takes the Landmark row, so the next participant gets the Probe Trial.
        cosmopolis.run(study, "first", autopilot="survey", fast=True, frame_rate=10)

    cosmopolis.run(study, "pilot", autopilot=model, fast=True, frame_rate=rate)

    participant = find_participant(study, "pilot")
    expected_path = make_navigator(model, {}, participant.header.origin["seed"]).generate_path(
        participant.attempts[0].trial, 1
    )
    decisions = cosmopolis.read_tables(study)["decisions"].query("participant == 'pilot'")
    assert list(zip(decisions.intersection, decisions.next_intersection, strict=True)) == list(
        pairwise(city.names[n] for n in expected_path)
    )


def test_an_autopilot_runs_in_real_time_unless_it_is_fast(tmp_path):
    settings = "viewings = 0\nspeed = 20\n[comfort]\nacceleration = 100\nfade = 0.1"
    study = write_study(tmp_path, settings, '[routes]\na = "A1 A2"')
    with pytest.MonkeyPatch.context() as patch:
        sleep_durations = []
        patch.setattr("cosmopolis.session.clock.time", StubTimeModule(sleep_durations))
        cosmopolis.run(study, "slow", autopilot="paper", parameters={"w": 0.0001})
    assert sum(sleep_durations) == pytest.approx(find_participant(study, "slow").sittings[0].duration, abs=0.1)


class StubTimeModule:
    """A replacement for the `time` module whose clock advances only in `sleep`."""

    def __init__(self, sleep_durations):
        self.sleep = sleep_durations.append
        self.perf_counter = lambda: sum(sleep_durations)
