"""Deciding whose tracks the sheets of one file hold."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cosmopolis.errors import UserError
from cosmopolis.io.importers.import_log import ImportLog, format_list
from cosmopolis.io.importers.raw_table import normalize_title
from cosmopolis.io.importers.sheets import Sheet

MAX_STRAY_ROWS, MAX_STRAY_SHARE = 5, 0.02
"""An identity is stray if it has one row, or at most this many rows and this share of the largest identity's."""
_DEFAULT_IDENTITY = re.compile(r"(?i)(?:track|individual|ind|animal|subject|arena|[\d _-])*")
"""What a tracker calls an individual that the user has not named. In another file it is another animal."""


def assign_participants(sheets: Sequence[Sheet], file_stem: str, log: ImportLog) -> list[Sheet]:
    """Return the `sheets` of one file without stray identities, each with a column `participant`."""
    sheets = _drop_stray_identities(_drop_stray_identities(sheets, "individual", log), "participant", log)
    individuals = list(_count_rows(sheets, "individual"))
    if sheets and (tracker := sheets[0].options.tracker) and any(individuals):
        matches = [name for name in individuals if normalize_title(name) == normalize_title(tracker)]
        if not matches:
            raise UserError(f"{sheets[0].name} has no individual '{tracker}'. It has {format_list(individuals)}.")
        sheets, individuals = _keep_identities(sheets, "individual", matches), matches
    if len(individuals) > 1 and sheets[0].options.is_given("participant"):
        raise UserError(
            f"{sheets[0].name} has several individuals, with repeated times: {format_list(individuals)}. Choose "
            "one with `tracker=NAME`, or give no participant, so that each individual becomes one."
        )
    return [
        sheet if "participant" in sheet else _name_participants(sheet, file_stem, len(individuals) > 1, log)
        for sheet in sheets
    ]


def _count_rows(sheets: Sequence[Sheet], name: str) -> Counter[str]:
    """Return the rows of each label. A tracker lists individuals that it never saw, so theirs need a position."""
    counts = Counter[str]()
    for sheet in sheets:
        ids, labels = sheet.encode_labels(name)
        weights = None
        if name == "individual" and name in sheet:
            weights = pc.match_substring_regex(sheet.columns["x"], r"\d").to_numpy()
        label_counts = np.bincount(ids, weights, len(labels))
        counts.update({labels[index]: int(label_counts[index]) for index in np.flatnonzero(np.bincount(ids))})
    return counts


def _keep_identities(sheets: Sequence[Sheet], name: str, identities: Sequence[str]) -> list[Sheet]:
    kept_sheets = []
    for sheet in sheets:
        ids, labels = sheet.encode_labels(name)
        if (is_kept := np.isin(labels, identities)[ids]).any():
            kept_sheets.append(sheet.filter_rows(is_kept))
    return kept_sheets


def _drop_stray_identities(sheets: Sequence[Sheet], name: str, log: ImportLog) -> list[Sheet]:
    if not any(name in sheet for sheet in sheets):
        return list(sheets)
    counts = _count_rows(sheets, name)
    limit = min(max(1, MAX_STRAY_SHARE * max(counts.values())), MAX_STRAY_ROWS, max(counts.values()) - 1)
    if not (strays := [label for label, count in counts.items() if count <= limit]):
        return list(sheets)
    items = (f"{name} '{label}' in {sheets[0].name} ({counts[label]} of its rows)" for label in strays)
    log.add_warning("There are too few samples for {}, so it is passed over as a stray identity.", *items)
    return _keep_identities(sheets, name, [label for label in counts if counts[label] > limit])


def _name_participants(sheet: Sheet, file_stem: str, has_several: bool, log: ImportLog) -> Sheet:
    """Use the names of the individuals as codes, or else the name of the file."""
    ids, individuals = sheet.encode_labels("individual")
    codes = []
    for individual in individuals:
        if is_unnamed := _DEFAULT_IDENTITY.fullmatch(individual[:64]):
            individual = f"{file_stem[:40]}-{individual}" if has_several else file_stem
        codes.append(re.sub(r"[^\w -]+", "-", individual)[:64].strip("-_ "))
        if is_unnamed:
            log.add_warning(
                "Some files name no participant, so their codes come from the file names: {}. To choose them, give "
                "`values={'participant': ID}`, `name_pattern` or `columns={'participant': NAME}`.",
                codes[-1],
            )
    return replace(sheet, columns=sheet.columns | {"participant": pa.chunked_array([pa.array(codes).take(ids)])})
