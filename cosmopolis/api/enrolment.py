"""Prepare a sitting: who is next, and whether what the operator has entered is valid."""

from collections.abc import Mapping
from typing import Any

from cosmopolis.errors import Problem, collect_errors
from cosmopolis.participants.registry import read_registry
from cosmopolis.participants.study_changes import describe_study_changes
from cosmopolis.session import enrolment_form
from cosmopolis.study.loading import StudyLike, find_study_directory, load_study
from cosmopolis.study.rig import Rig, read_rig


def describe_enrolment(study: StudyLike) -> dict[str, Any]:
    """Return what an operator needs in order to start a sitting. No plugin is executed.

    Parameters
    ----------
    study : str, path or Study
        The study directory. If the study is invalid, those who have begun it are still listed.

    Returns
    -------
    dict
        `next_code`; the rig's `display`; `groups`, with the number of people in each; `intake`, with each field's
        `name`, `kind` and `options`; `due`, with the `participant`, `group`, `state`, `sitting`, `display` and last
        start (`utc`) of each person who has not finished; `warnings` about the recordings and about edits since; and
        the `problems` that keep a new participant from starting, as a list of Problem.

    Raises
    ------
    UserError
        If `study` is not a study directory.
    """
    directory, rig = find_study_directory(study), Rig()
    registry = read_registry(directory)
    problems: list[Problem] = []
    warnings = [problem.message for problem in registry.problems]
    description: dict[str, Any] = {"groups": {}, "intake": [], "problems": problems, "warnings": warnings}
    with collect_errors(problems):
        rig = read_rig(directory)
    with collect_errors(problems):
        loaded = load_study(study)
        warnings += describe_study_changes(loaded, registry.participants)
        description["groups"] = enrolment_form.count_group_members(registry, loaded.settings)
        description["intake"] = [f.model_dump(include={"name", "kind", "options"}) for f in loaded.settings.intake]
    return description | {
        "next_code": enrolment_form.suggest_next_code(registry, rig),
        "display": rig.display,
        "due": list(enrolment_form.list_due_sittings(registry, warnings)),
    }


def validate_enrolment(
    study: StudyLike, participant: str, group: str | None = None, intake: Mapping[str, object] | None = None
) -> list[Problem]:
    """Validate a new participant's code, group and intake values, as `run` would. Nothing is written.

    Parameters
    ----------
    study : str, path or Study
        The study directory.
    participant : str
        The participant's code.
    group : str, optional
        The participant's group.
    intake : mapping, optional
        The values of the study's intake fields, by name. A field that is absent or blank is a missing value.

    Returns
    -------
    list of Problem
        The `key` of each is "participant", "group", or "intake." and a field's name.

    Raises
    ------
    UserError
        If the study is invalid.
    """
    loaded = load_study(study)
    registry = read_registry(loaded.directory)
    return enrolment_form.find_enrolment_problems(registry, loaded.settings, participant, group, intake or {})
