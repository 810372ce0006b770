import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmopolis.measures.tracks import measure_frechet, measure_path_frechet
from cosmopolis.world.route import Route
from tests.cities import generate_cities, generate_paths


@given(st.data())
def test_a_navigators_frechet_distance_is_that_of_a_track_on_the_same_line(data):
    city = data.draw(generate_cities())
    route, path = Route.from_path(city, data.draw(generate_paths(city))), data.draw(generate_paths(city))
    fine = measure_frechet(city, route, city.xy[list(path)])
    assert measure_path_frechet(city, route, path) == pytest.approx(fine, abs=city.street_width / 4)
    assert measure_path_frechet(city, route, route.path) == 0
