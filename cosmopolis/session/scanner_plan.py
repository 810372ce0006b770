"""Which tasks of a sitting take place within a scanner run."""

from collections.abc import Iterable

from cosmopolis.study.trial import TaskSpec, Trial

TRIGGER_TASK = "wait_for_trigger"
RUN_ENDING_TASKS = (TRIGGER_TASK, "break")


def map_scanned_tasks(trials: Iterable[Trial]) -> dict[tuple[int, int], TaskSpec]:
    """Return the `wait_for_trigger` that starts the run of each scanned task, by trial number and task index."""
    triggers: dict[tuple[int, int], TaskSpec] = {}
    trigger = None
    for trial in trials:
        for index, spec in enumerate(trial.tasks, 1):
            if spec.name in RUN_ENDING_TASKS:
                trigger = spec if spec.name == TRIGGER_TASK else None
            elif trigger:
                triggers[trial.number, index] = trigger
    return triggers
