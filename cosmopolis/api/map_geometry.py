"""A city's shapes as plain data, from which a program can draw a map."""

from typing import Any

from cosmopolis.study.loading import StudyLike, load_study_city
from cosmopolis.world.city import City
from cosmopolis.world.map_geometry import describe_city


def describe_map(study: StudyLike | City) -> dict[str, Any]:
    """Return the geometry of a city's map, in metres, as values that JSON can hold.

    Parameters
    ----------
    study : str, path, Study or city
        The study directory, of which only the city has to be valid, or a city such as `load_study(...).city`.

    Returns
    -------
    dict
        `bounds` (west, south, east, north); `walkable` and `buildings`, each a list of closed rings of [x, y] to fill
        by the even-odd rule; `intersections` (`name`, `point`); `streets` (`from`, `to`, `width`, `points`); and the
        `attribution` that the map must show.

    Raises
    ------
    UserError
        If the city is missing or invalid.
    """
    return describe_city(study if isinstance(study, City) else load_study_city(study))
