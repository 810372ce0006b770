"""Detect events during movement: landmark visibility changes, intersection entries and turn onsets."""

from math import cos, hypot, radians

import numpy as np

from cosmopolis.session.context import TaskContext
from cosmopolis.session.protocols import SceneDescription
from cosmopolis.world.landmarks import RECOGNITION_RANGE, compute_landmark_position
from cosmopolis.world.pose import Pose, compute_turn_angle, rotate_vector

MAX_PITCH = 50.0
TURN_ONSET_THRESHOLDS = {"passive": 1.0, "active": 30.0}
"""In degrees per second. A movie's heading has no noise, so its threshold is low."""
_TURN_RATE_TIME_CONSTANT = 0.1
_HYSTERESIS = 2.0
"""Degrees and metres by which a visible landmark may exceed the visibility limits before it counts as hidden."""
_CACHE_RADIUS = 4.0
"""Metres of movement after which the list of nearby landmarks is recomputed."""


class EventDetector:
    def __init__(self, context: TaskContext, field_of_view: float) -> None:
        self._context = context
        self._visibility_limits = [(margin, cos(radians(field_of_view / 2 + margin))) for margin in (0.0, _HYSTERESIS)]
        """The distance margin and minimum cosine for a hidden landmark, and for a visible one."""
        self._visible_indices: set[int] = set()
        self._last_phase_and_time = ("", 0.0)
        self._nearby_landmarks: list[tuple[int, float, float]] = []
        self._cache_key: tuple[SceneDescription | None, float, float] = (None, 0.0, 0.0)
        self._heading: float | None = None
        self._turn_rate, self._turn_sign = 0.0, 0

    def update(self, head: Pose, heading: float, faded_out: bool) -> None:
        """Log this frame's events. `head` and its `heading` are in city coordinates."""
        context, status = self._context, self._context.status
        if not status.motion or status.paused:
            self._heading, self._turn_rate, self._turn_sign = None, 0.0, 0
            self.hide_landmarks()
            return
        self._last_phase_and_time = (status.phase, status.phase_time)
        self._detect_intersection()
        self._detect_turn_onset()
        city_visible = context.in_phase and not faded_out and abs(head.pitch) < MAX_PITCH
        self._log_visibility_changes(self._find_visible_landmarks(head, heading) if city_visible else set())

    def hide_landmarks(self) -> None:
        """Log `landmark_hidden` for every visible landmark."""
        self._log_visibility_changes(set())

    def _detect_intersection(self) -> None:
        context, city = self._context, self._context.scene.city
        index = city.find_junction_node(context.walker.x, context.walker.y)
        if index is not None and not city.is_arena and context.visits[-1:] != [index]:
            context.visits.append(index)
            context.log_event("intersection", intersection=city.names[index], phase=context.status.phase)

    def _detect_turn_onset(self) -> None:
        context, walker, phase = self._context, self._context.walker, self._context.status.phase
        previous_heading, motion = self._heading, context.status.motion or "active"
        self._heading = walker.room.heading if motion == "passive" else walker.get_steering_heading(context.sample)
        if previous_heading is None or not context.dt or context.fade == 1:
            return
        rate = compute_turn_angle(previous_heading, self._heading) / context.dt
        self._turn_rate += (rate - self._turn_rate) * min(1.0, context.dt / _TURN_RATE_TIME_CONSTANT)
        if self._turn_rate * self._turn_sign < TURN_ONSET_THRESHOLDS[motion] / 3:
            self._turn_sign = 0
        if not self._turn_sign and abs(self._turn_rate) > TURN_ONSET_THRESHOLDS[motion]:
            self._turn_sign = 1 if self._turn_rate > 0 else -1
            context.log_event("turn_onset", direction="right" if self._turn_rate > 0 else "left", phase=phase)

    def _find_visible_landmarks(self, head: Pose, heading: float) -> set[int]:
        scene, walls = self._context.scene, self._context.walker.walls
        max_distance, x, y = RECOGNITION_RANGE * scene.city.haze, head.x, head.y
        if self._cache_key[0] is not scene or hypot(x - self._cache_key[1], y - self._cache_key[2]) > _CACHE_RADIUS:
            search_radius = max_distance + _HYSTERESIS + _CACHE_RADIUS + scene.city.street_width
            is_nearby = np.hypot(*(scene.city.site_xy - (x, y)).T) < search_radius
            self._cache_key = (scene, x, y)
            self._nearby_landmarks = [
                (index, *compute_landmark_position(scene.city, index, name))
                for index in np.flatnonzero(is_nearby).tolist()
                if (name := scene.landmarks[index])
            ]
        visible_indices, (forward_x, forward_y) = set(), rotate_vector(0.0, 1.0, heading)
        for index, east, north in self._nearby_landmarks:
            margin, min_cosine = self._visibility_limits[index in self._visible_indices]
            distance = hypot(east - x, north - y)
            if (
                distance < max_distance + margin
                and (east - x) * forward_x + (north - y) * forward_y > min_cosine * distance
                and walls.has_line_of_sight(x, y, east, north)
            ):
                visible_indices.add(index)
        return visible_indices

    def _log_visibility_changes(self, visible_indices: set[int]) -> None:
        if visible_indices == self._visible_indices:
            return
        scene, (phase, phase_time) = self._context.scene, self._last_phase_and_time
        for index in sorted(visible_indices ^ self._visible_indices):
            self._context.log_event(
                "landmark_shown" if index in visible_indices else "landmark_hidden",
                intersection=scene.city.site_names[index],
                landmark=scene.landmarks[index],
                phase=phase,
                phase_time=phase_time,
            )
        self._visible_indices = visible_indices
