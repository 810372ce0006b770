"""The tables `intersections` and `streets`."""

from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

from cosmopolis.world.city import City


def tabulate_city(city: City) -> dict[str, pd.DataFrame]:
    """Return one row for each intersection and each street, with lengths in metres."""
    names = pd.array(city.names, dtype="str")
    sources, targets = city.street_nodes.T
    streets = {"from": names[sources], "to": names[targets], "length": city.street_lengths}
    return {
        "intersections": pd.DataFrame({"name": names, "x": city.xy[:, 0], "y": city.xy[:, 1]}),
        "streets": pd.DataFrame(streets | {"width": pd.Series(city.widths, dtype=float)}),
    }


def tabulate_city_versions(cities_by_version: Mapping[str, City]) -> dict[str, pd.DataFrame]:
    """Return the distinct rows of all cities, each with the study versions that have it in `study_versions`."""
    versions_by_city: dict[City, list[str]] = defaultdict(list)
    for version, city in cities_by_version.items():
        versions_by_city[city].append(version)
    parts: dict[str, list[pd.DataFrame]] = {"intersections": [], "streets": []}
    for city, versions in versions_by_city.items():
        for name, table in tabulate_city(city).items():
            parts[name].append(table.assign(attribution=city.attribution, study_versions=" ".join(versions)))
    return {name: _merge_equal_rows(tables) for name, tables in parts.items()}


def _merge_equal_rows(tables: list[pd.DataFrame]) -> pd.DataFrame:
    if len(tables) < 2:
        return tables[0] if tables else pd.DataFrame()
    groups = pd.concat(tables).groupby(list(tables[0].columns[:-1]), sort=False, as_index=False)
    return groups.agg(study_versions=("study_versions", " ".join))
