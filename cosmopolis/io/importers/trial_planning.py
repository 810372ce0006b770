"""Determining the trial of which each track is an attempt: its task, route, start, goal and landmarks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import dist

from cosmopolis.errors import UserError, match_name
from cosmopolis.io.importers.block_matching import BlockMatcher, add_observed_start, list_track_values
from cosmopolis.io.importers.external_track import ExternalTrack
from cosmopolis.io.importers.import_log import ImportLog
from cosmopolis.labels import normalize_label
from cosmopolis.study.compilation import CompiledBlock
from cosmopolis.study.config_model import normalize_key
from cosmopolis.study.loading import Study
from cosmopolis.study.maze import MAZE_CONDITIONS, Maze
from cosmopolis.study.ordering import PlannedRow
from cosmopolis.study.schedule import plan_route_trial, plan_trials
from cosmopolis.study.trial import Trial
from cosmopolis.study.trial_building import build_trial
from cosmopolis.study.walks import SCORED_WALKS, find_location
from cosmopolis.world.landmarks import make_empty_layout

_GOAL_TOLERANCE = 0.01
"""The distance in metres within which goal coordinates denote an intersection."""
_DURATION_TOLERANCE = 0.05
"""The fraction by which the duration of a probe may differ from its time limit without a warning."""


def match_study_name(kind: str, name: str, known_names: Sequence[str]) -> str:
    """Return the study's spelling of `name`. `kind` is the noun for the error message, such as "route"."""
    return match_name(name, known_names, f"the study has no {kind} '{name}'.")


class TrialPlanner:
    def __init__(self, study: Study, factor_names: Sequence[str], log: ImportLog) -> None:
        self._study, self._factor_names, self._log = study, factor_names, log
        maze = study.settings.maze
        self._maze_trials = [trial for trial in plan_trials(study, 1) if not trial.practice] if maze else []
        self._condition_spellings = {normalize_label(name): name for name in study.conditions}
        self._block_matcher = BlockMatcher(study, log)
        self.missing_condition_count = 0
        """The number of tracks that need a condition and have none."""

    def plan_trials(self, numbered_tracks: Sequence[tuple[ExternalTrack, int]], group: str) -> Iterator[Trial]:
        """Yield the trial for each of one participant's tracks, which come in order with their trial numbers."""
        self._block_matcher.start_participant(group)
        for track, number in numbered_tracks:
            try:
                trial = self._block_matcher.match_trial(track, number) or self._plan_trial(track, number)
                values = list_track_values(track)
            except UserError as error:
                raise UserError(f"{track}: {error}") from None
            if trial.goal is not None and not trial.route:
                trial = replace(trial, goal_radius=values.get("radius", trial.goal_radius))
            self._check_probe_duration(track, trial)
            factors = {name: value for name, value in values.items() if name in self._factor_names}
            condition = trial.condition or self._resolve_condition(track.condition)
            yield replace(trial, number=number, condition=condition, time_limit=None, factors=factors | trial.factors)

    def _check_probe_duration(self, track: ExternalTrack, trial: Trial) -> None:
        duration = track.samples.time[-1] - track.samples.time[0]
        if trial.end == "time" and trial.time_limit and abs(duration / trial.time_limit - 1) > _DURATION_TOLERANCE:
            self._log.add_warning(
                f"The study's time_limit of {trial.time_limit:g} s is not the duration of {{}}. The whole track is "
                "measured, so its goal_crossings and path_length are not comparable with those of a sitting.",
                track.describe_trial(),
            )

    def _plan_trial(self, track: ExternalTrack, number: int) -> Trial:
        """Return the trial that the track's own labels describe."""
        if maze := self._study.settings.maze:
            trial = self._add_goal(
                self._plan_maze_trial(track, number if track.trial is None else track.trial, maze), track
            )
        elif track.extra_labels.keys() & {"task", "start"}:
            trial = self._plan_task_trial(track)
        else:
            trial = self._add_goal(
                self._plan_route_trial(track) if track.route else self._plan_free_trial(track), track
            )
        return replace(trial, block=track.block or trial.block)

    def _add_goal(self, trial: Trial, track: ExternalTrack) -> Trial:
        if value := track.goal or track.goal_point:
            goal = find_location(self._study, trial, value)
            if trial.route and goal.node != trial.goal:
                raise UserError(
                    f"its goal is not where route '{trial.route_name}' ends. Give a route or a goal or, to classify a "
                    "walk to the goal against the route, `values={'task': 'go_to'}`."
                )
            if not trial.route:
                is_off_intersection = dist(goal.point, trial.city.points[goal.node]) > _GOAL_TOLERANCE
                trial = replace(trial, goal=goal.node, goal_point=goal.point if is_off_intersection else None)
        return replace(trial, task="reproduce" if trial.route else "explore" if trial.goal is None else "go_to")

    def _plan_task_trial(self, track: ExternalTrack) -> Trial:
        """Return a trial of the walking task that the track names, with its columns as the task's parameters."""
        values = add_observed_start(list_track_values(track), track, self._study.city)
        default = "go_to" if "goal" in values else "reproduce" if "route" in values else "explore"
        name = normalize_key(str(values.get("task", default)))
        name = match_name(name, SCORED_WALKS, f"there is no walking task '{name}'.")
        parameters = {key: value for key, value in values.items() if key in SCORED_WALKS[name].model_fields}
        block = CompiledBlock(track.block, ({"task": name, **parameters},), has_factors=True)
        trial = build_trial(self._study, PlannedRow(block, {"condition": track.condition}), 0)
        return replace(trial, viewings=self._study.settings.viewings if trial.route_name else 0)

    def _plan_route_trial(self, track: ExternalTrack) -> Trial:
        study, conditions = self._study, list(self._study.conditions)
        route = match_study_name("route", track.route, list(study.routes))
        if track.condition or len(conditions) == 1:
            return plan_route_trial(
                study, route, match_study_name("condition", track.condition or conditions[0], conditions)
            )
        self.missing_condition_count += 1
        trial, layout = plan_route_trial(study, route, conditions[0]), study.layouts[route]
        return replace(trial, condition="", memorization=layout, reproduction=layout)

    def _resolve_condition(self, name: str) -> str:
        """Return the study's spelling of `name`, or else its first spelling in the import."""
        return self._condition_spellings.setdefault(normalize_label(name), name)

    def _plan_free_trial(self, track: ExternalTrack) -> Trial:
        """Return a trial without a route. Its condition is a label that the study need not define."""
        city = self._study.city
        condition = self._resolve_condition(track.condition)
        layout = make_empty_layout(city)
        return Trial(0, "", condition, city, None, None, 0.0, None, layout, layout, end=self._study.settings.end)

    def _plan_maze_trial(self, track: ExternalTrack, number: int, maze: Maze) -> Trial:
        """Copy a planned trial with the track's start and condition, preferring the one with the same number."""
        start = maze.resolve_start_name(track.route) if track.route else ""
        condition = match_study_name("condition", track.condition, MAZE_CONDITIONS) if track.condition else ""
        candidates = [*self._maze_trials[number - 1 : number], *self._maze_trials]
        candidates = [trial for trial in candidates if condition in ("", trial.condition)] or candidates
        trial = next((trial for trial in candidates if trial.route_name == start), candidates[0])
        self.missing_condition_count += not condition
        if not condition and not (start or trial.number == number):
            raise UserError(f"the study plans no trial {number}, so the table needs a column 'condition'.")
        trial = replace(trial, condition=condition or trial.condition, route_name=start, start=None)
        if start:
            return replace(
                trial, start=trial.city.get_node_index(maze.starts[start].at), heading=maze.starts[start].heading
            )
        return trial
