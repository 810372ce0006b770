"""The landmarks that a response task asks about, and their pictures."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from cosmopolis.errors import Problem, UserError, attribute_errors
from cosmopolis.session.board import PictureItem
from cosmopolis.study.landmarks import get_landmark_label
from cosmopolis.study.loading import Study
from cosmopolis.study.locations import Location, LocationValue, get_site_location
from cosmopolis.study.trial import Trial
from cosmopolis.study.walks import find_location, get_assigned_layout, resolve_route
from cosmopolis.world.landmarks import list_route_sites


def split_names(value: Any) -> Any:
    """Accept names that are separated by commas or semicolons in one text, as a cell of a trial table has them."""
    return [name.strip() for name in re.split("[,;]", value) if name.strip()] if isinstance(value, str) else value


LandmarkList = Annotated[
    tuple[str, ...] | None,
    BeforeValidator(split_names),
    Field(description="The landmarks, each by its name or its intersection's. By default they are those of `route`."),
]
OptionalRoute = Annotated[
    str | None, Field(description="The route whose landmarks are used. Without it or `landmarks`, all are used.")
]


def make_picture(study: Study, location: Location) -> PictureItem:
    assert location.landmark
    return PictureItem(location.landmark, get_landmark_label(study.settings.landmarks, location.landmark))


def locate_landmark(study: Study, trial: Trial, value: LocationValue, key: str) -> Location:
    """Return the location `value` of the parameter `key`. Raise UserError if it has no landmark to be shown."""
    with attribute_errors(key):
        location = find_location(study, trial, value)
        if not location.landmark:
            raise UserError(f"{location.name} has no landmark to show. Give it one in [landmarks.place].")
    return location


def list_route_landmarks(study: Study, trial: Trial, route_name: str) -> list[Location]:
    """Return the landmarks that a route passes, in the order of their first passage."""
    with attribute_errors("route"):
        route = resolve_route(study, study.city, route_name)[1]
    layout, sites = get_assigned_layout(study, trial), dict.fromkeys(list_route_sites(study.city, route))
    return [get_site_location(study.city, layout, site) for site in sites if layout[site]]


def select_landmarks(
    study: Study, trial: Trial, route_name: str | None, names: tuple[str, ...] | None
) -> list[Location]:
    """Return the landmarks `names`, or else those of the route, or else all. Raise UserError if one occurs twice."""
    if names is not None:
        locations = [locate_landmark(study, trial, name, "landmarks") for name in names]
    elif route_name is not None:
        locations = list_route_landmarks(study, trial, route_name)
    else:
        layout = get_assigned_layout(study, trial)
        locations = [get_site_location(study.city, layout, site) for site, name in enumerate(layout) if name]
    landmarks = [location.landmark for location in locations]
    if repeated := next((name for name in landmarks if landmarks.count(name) > 1), None):
        raise UserError(Problem("", "landmarks", f"the landmark '{repeated}' occurs twice. List each one once."))
    return locations


def check_landmark_count(locations: list[Location], minimum: int, maximum: int) -> None:
    if not minimum <= len(locations) <= maximum:
        message = f"the task needs {minimum} to {maximum} landmarks, got {len(locations)}. List them in `landmarks`."
        raise UserError(Problem("", "landmarks", message))


def find_picture(study: Study, trial: Trial, location: Location) -> PictureItem | None:
    """Return the picture of `location`, or None if it has no landmark or the trial's condition never shows it."""
    is_shown = location.landmark in (*trial.memorization, *trial.reproduction)
    return make_picture(study, location) if location.landmark and is_shown else None


def locate_target(study: Study, trial: Trial, value: LocationValue, text: str | None) -> Location:
    """Return the location `value`. Raise UserError unless its landmark, the walk's start or `text` identifies it."""
    with attribute_errors("target"):
        target = find_location(study, trial, value)
        is_start = trial.start is not None and target.point == trial.origin
        if not (find_picture(study, trial, target) or is_start or text):
            raise UserError(
                f"{target.name} has no landmark to show in this trial. Give it one in [landmarks.place], or describe "
                "it in the task's `text`."
            )
    return target
