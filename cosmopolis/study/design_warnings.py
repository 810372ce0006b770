"""Warnings about settings that are valid but probably unintended."""

from collections.abc import Collection, Iterator, Sequence
from math import dist

from cosmopolis.study.city_warnings import list_city_warnings
from cosmopolis.study.loading import Study
from cosmopolis.study.schedule import plan_route_trial
from cosmopolis.study.settings import Settings
from cosmopolis.study.trial import Trial


def list_design_warnings(study: Study, trials: Sequence[Trial], task_text_keys: Collection[str]) -> list[str]:
    """Return one `key: message` line for each warning.

    `trials` are those of any one counterbalancing row, and `task_text_keys` the keys of `[text]` that its tasks show.
    """
    return [
        *list_city_warnings(study.city),
        *_check_viewings(study.settings),
        *_check_time_limit(trials, study.settings.speed),
        *_check_landmark_changes(study),
        *_check_phase_timing(study.settings, trials),
        *_check_untranslated_texts(study.settings, trials, task_text_keys),
    ]


def _check_viewings(settings: Settings) -> Iterator[str]:
    if settings.routes and not settings.blocks and settings.viewings == 0:
        yield "viewings: it is 0, so participants are asked to reproduce routes that they have never seen."


def _check_time_limit(trials: Sequence[Trial], speed: float) -> Iterator[str]:
    labels_by_route = {}
    for trial in trials:
        if trial.time_limit and (seconds := _compute_expected_length(trial) / speed) > trial.time_limit:
            name = f"trial {trial.number}" if trial.factors or not trial.route_name else trial.route_name
            labels_by_route[name] = f"{name} ({seconds:.0f} s)"
    if labels_by_route:
        yield f"time_limit: it is too short to walk {', '.join(labels_by_route.values())} at full speed."


def _compute_expected_length(trial: Trial) -> float:
    """Return the length in metres of the route or, without one, of the shortest path to the goal."""
    if trial.route:
        return trial.city.compute_path_length(trial.route.path)
    if trial.goal is None or trial.city.is_arena:
        return 0.0 if trial.goal is None else dist(trial.origin, trial.target)
    return float(trial.city.get_distances_to(trial.goal)[trial.start or 0])


def _check_landmark_changes(study: Study) -> Iterator[str]:
    for name, condition in study.conditions.items():
        if not (condition.remove or condition.swap or condition.duplicate):
            continue
        trials = {route: plan_route_trial(study, route, name) for route in study.routes}
        unchanged = [
            route
            for route, trial in trials.items()
            if all(trial.memorization[node] == trial.reproduction[node] for node in study.routes[route].path)
        ]
        if unchanged:
            yield f"conditions.{name}: it changes no landmark that stands on {', '.join(unchanged)}."


def _check_phase_timing(settings: Settings, trials: Sequence[Trial]) -> Iterator[str]:
    sittings = [trial.sitting for trial in trials if not trial.practice]
    max_trial_count = max(map(sittings.count, set(sittings)), default=0)
    if settings.sickness and settings.sickness.every > max_trial_count:
        yield f"sickness.every: no sitting has more than {max_trial_count} trials, so it is never asked."
    if settings.breaks and settings.breaks.every < max_trial_count:
        return
    if settings.breaks:
        yield f"breaks.every: no sitting has more than {max_trial_count} trials, so there is no break."
    timings = {f"questions.{question.name}": question.when for question in settings.questions}
    timings |= {"baseline": settings.baseline.when} if settings.baseline else {}
    yield from (f'{key}: when has "break", but there is no break.' for key, when in timings.items() if "break" in when)


def _check_untranslated_texts(settings: Settings, trials: Sequence[Trial], task_keys: Collection[str]) -> Iterator[str]:
    """If any text but the names of the controls is replaced, warn about the displayed texts that are not."""
    replaced, shown = settings.text.model_fields_set - {"font"}, {*task_keys, *_list_shown_texts(settings, trials)}
    is_translated = any(not key.endswith(("_desktop", "_headset", "_seated")) for key in replaced)
    if is_translated and (default_keys := [key for key, _ in settings.text if key in shown - replaced]):
        yield f"text: these can be shown, and keep their English wording: {', '.join(default_keys)}."


def _list_shown_texts(settings: Settings, trials: Sequence[Trial]) -> list[str]:
    """Return the keys of [text] that the sitting shows on either display, or that its compiled tasks are given."""
    conditions = {block.condition for block in settings.maze.blocks} if settings.maze else set()
    has_questions = settings.sickness or settings.questions or settings.questionnaires
    is_shown = {
        **dict.fromkeys(("confirm_headset", "confirm_desktop", "walk_desktop", "proceed"), True),
        **dict.fromkeys(("resumed", "calibration", "paused", "goodbye"), True),
        "walk_headset": settings.comfort.turning == "body",
        "walk_seated": settings.comfort.turning != "body",
        "welcome": not settings.maze,
        "welcome_maze": settings.maze,
        "practice_button": settings.practice and not settings.maze and settings.end == "button",
        "memorization": not (settings.maze or settings.blocks) and settings.viewings,
        "habituation": "habituation" in conditions,
        "search": conditions - {"habituation"},
        "time_up": any(trial.time_limit and trial.goal is not None for trial in trials),
        "rest": settings.breaks,
        "baseline": settings.baseline,
        **dict.fromkeys(("choose_headset", "choose_desktop"), has_questions),
        **dict.fromkeys(("practice", "practice_again"), settings.practice),
        **dict.fromkeys(("sickness", "sickness_low", "sickness_high", "stopped"), settings.sickness),
    }
    return [key for key, value in is_shown.items() if value]
