"""Selecting the rows of an imported table that belong to the walk, by its `phase` column."""

import numpy as np
from numpy.typing import NDArray

from cosmopolis.errors import UserError
from cosmopolis.io.importers.import_log import ImportLog, format_list
from cosmopolis.io.importers.sheets import Sheet
from cosmopolis.labels import normalize_label

_REMEDY = "Write 'reproduction' in the rows of each walk, or take every row with `columns={'phase': ''}`."


def select_reproduction_rows(sheet: Sheet, log: ImportLog) -> Sheet:
    """Return the rows whose phase is `reproduction`, or all rows if there are none.

    Raises UserError if a participant would lose every row. Warns if a trial would, or if a row has no phase.
    """
    phase_ids, phases = sheet.encode_labels("phase")
    is_selected = np.array([normalize_label(phase) == "reproduction" for phase in phases])[phase_ids]
    if not is_selected.any():
        if len(np.unique(phase_ids)) > 1:
            listed = _format_labels(phase_ids, phases)
            log.add_warning(f"{sheet.name} has several phases ({listed}). All count as the walk.")
        return sheet

    participant_ids, codes = sheet.encode_labels("participant")
    trial_ids, trials = sheet.encode_labels("trial")
    in_trial = np.array(list(map(bool, trials)))[trial_ids] | ("trial" not in sheet)
    if (rows := np.flatnonzero(in_trial & ~np.isin(participant_ids, participant_ids[is_selected]))).size:
        raise UserError(
            f"{sheet.name}, line {sheet.lines[rows[0]]}: no row of {_format_labels(participant_ids[rows], codes)} has "
            f"the phase 'reproduction', although other participants' rows do. Their phases are "
            f"{_format_labels(phase_ids[rows], phases)}. If the rows are not a track, delete them. {_REMEDY}"
        )

    sitting_ids, sittings = sheet.encode_labels("sitting")
    trial_keys = (participant_ids * len(sittings) + sitting_ids) * len(trials) + trial_ids
    is_trial_dropped = in_trial & ~np.isin(trial_keys, trial_keys[is_selected])
    if (rows := np.flatnonzero(is_trial_dropped)).size:
        first_rows = rows[np.unique(trial_keys[rows], return_index=True)[1]]
        names = [f"trial {trials[trial_ids[row]]} of {codes[participant_ids[row]]}" for row in first_rows]
        log.add_warning(
            f"{sheet.name}: trials without the phase 'reproduction' are not imported ({len(names)}): "
            f"{_format_labels(np.arange(len(names)), names)}. {_REMEDY}",
        )
    has_no_phase = np.array([not phase for phase in phases])[phase_ids]
    if (rows := np.flatnonzero(has_no_phase & in_trial & ~is_trial_dropped)).size:
        log.add_warning(
            f"{sheet.name}: rows without a phase are not imported ({rows.size}, from line {sheet.lines[rows[0]]}). "
            f"{_REMEDY}",
        )
    return sheet.filter_rows(is_selected)


def _format_labels(indices: NDArray[np.int64], labels: list[str]) -> str:
    return format_list(labels[index] or "(empty)" for index in np.unique(indices))
