"""Withdraw, exclude or amend a study's participants."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from cosmopolis.errors import UserError
from cosmopolis.participants import decisions, erasure
from cosmopolis.participants.audit import Value
from cosmopolis.study.loading import StudyLike, find_study_directory


def withdraw(
    study: StudyLike,
    participant: str,
    *,
    erase: bool = False,
    undo: bool = False,
    recording: str | PathLike[str] | None = None,
) -> list[Path]:
    """Leave a participant who has withdrawn consent out of every output, and free their counterbalancing row.

    The withdrawal also holds for recordings that are copied in again and for tables that are imported again.

    Parameters
    ----------
    study : str, path or Study
        The study directory.
    participant : str
        The participant's code.
    erase : bool
        Whether to delete the participant's recordings and audit entries. Only salted hashes are kept.
    undo : bool
        Whether to reinstate a withdrawn participant, or to accept an erased participant's data again.
    recording : str or path, optional
        One of the participant's recordings. It is needed only if several people have the code.

    Returns
    -------
    list of Path
        The participant's recordings, or with `erase` the files that were deleted.

    Raises
    ------
    UserError
        If there is no such participant, they are being run, or a file cannot be written or deleted.
    """
    if erase and undo:
        raise UserError("Give either `erase=True` or `undo=True`.")
    study_directory = find_study_directory(study)
    if erase:
        return erasure.erase_participant(study_directory, participant, recording)
    with decisions.lock_registry(study_directory, participant) as registry:
        if undo and not registry.list_matches(participant) and erasure.lift_block(registry, participant):
            return []
        selected = registry.find_participant(participant, recording)
        if undo:
            decisions.reinstate_participant(registry, selected)
        else:
            decisions.withdraw_participant(registry, selected)
        return list(selected.paths)


def exclude(
    study: StudyLike, participant: str, *, trial: int | None = None, reason: str = "", undo: bool = False
) -> None:
    """Leave a participant or one of their trials out of fits and summaries, and record why.

    The data stay in the tables, with `included` false. Excluding a participant frees their counterbalancing row.

    Parameters
    ----------
    study : str, path or Study
        The study directory.
    participant : str
        The participant's code.
    trial : int, optional
        The trial whose attempts are excluded, numbered as in the table `trials`. By default, all trials.
    reason : str
        Why, for the audit log. It is required unless `undo` is true.
    undo : bool
        Whether to cancel the exclusion with the same `participant` and `trial`.

    Returns
    -------
    None

    Raises
    ------
    UserError
        If there is no such participant, trial or exclusion, `reason` is empty, or the participant has withdrawn or is
        being run.
    """
    with decisions.lock_registry(find_study_directory(study), participant) as registry:
        selected = registry.find_participant(participant)
        if undo:
            decisions.undo_exclusion(registry, selected, trial)
        else:
            decisions.exclude_participant(registry, selected, trial, reason)


def amend(
    study: StudyLike,
    participant: str,
    *,
    code: str | None = None,
    group: str | None = None,
    intake: Mapping[str, object] | None = None,
    reason: str = "",
    undo: bool = False,
    recording: str | PathLike[str] | None = None,
) -> dict[str, tuple[Value, Value]]:
    """Correct a participant's code, group or intake values in every output. The recorded values are kept.

    Parameters
    ----------
    study : str, path or Study
        The study directory.
    participant : str
        The participant's present code.
    code : str, optional
        The new code. The participant's files are renamed.
    group : str, optional
        The new group. The participant keeps their counterbalancing row.
    intake : mapping, optional
        From an intake field to its new value. None or an empty string makes the value missing.
    reason : str
        Why, for the audit log.
    undo : bool
        Whether to cancel the participant's latest amendment.
    recording : str or path, optional
        One of the participant's recordings. It is needed only if several people have the code.

    Returns
    -------
    dict
        From each changed field ("code", "group" or "intake.NAME") to its old and new value.

    Raises
    ------
    UserError
        If there is no such participant, a value is invalid, the new code is taken, there is nothing to undo, or the
        participant is being run.
    """
    if undo == (code is not None or group is not None or bool(intake)):
        raise UserError("Give either the corrected `code`, `group` or `intake`, or `undo=True`.")
    with decisions.lock_registry(find_study_directory(study), participant) as registry:
        selected = registry.find_participant(participant, recording)
        if undo:
            return decisions.undo_amendment(registry, selected)
        return decisions.amend_participant(registry, selected, code, group, intake or {}, reason)
