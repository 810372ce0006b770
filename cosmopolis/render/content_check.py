"""Validate the parts of a study whose checks need the tasks, the renderer or the models."""

from cosmopolis.errors import Problem, collect_errors
from cosmopolis.models.family import find_prior_problems
from cosmopolis.study.loading import (
    STUDY_FILE_NAME,
    Study,
)
from cosmopolis.tasks.catalog import load_tasks


def find_content_problems(study: Study) -> list[Problem]:
    """Return the problems of the tasks, images, glTF models, font and priors. Panda3D is imported only by this call."""
    from cosmopolis.render.problems import find_stage_problems

    problems = find_prior_problems(study.settings.priors, STUDY_FILE_NAME)
    with collect_errors(problems):
        catalog = load_tasks(study)
        return find_stage_problems(catalog.study, catalog.texts, catalog.pictures) + problems
    return find_stage_problems(study, {}, {}) + problems
