"""Convert input samples into the participant's position and heading in the city."""

from math import copysign, hypot

from cosmopolis.session.protocols import EYE_HEIGHT, Sample
from cosmopolis.study.settings import Settings
from cosmopolis.world.pose import PlanarTransform, Pose, compute_turn_angle, rotate_vector, wrap_heading
from cosmopolis.world.walls import Walls

MAX_STEP_DURATION = 0.1
"""The most seconds of movement that one frame integrates, so that a late frame causes no jump in position."""
_STANDING_EYE_HEIGHT_RANGE = (0.9, 2.2)
_SNAP_THRESHOLD, _SNAP_RELEASE_THRESHOLD = 0.7, 0.3
_VIGNETTE_TIME_CONSTANT = 0.25


class Walker:
    """The body's position in the city, and the transform from the tracked room to the city.

    The head moves independently of the body, so head sway changes the view and no path length.
    """

    def __init__(self, settings: Settings, walls: Walls) -> None:
        self.walls = walls
        self.x = self.y = self.speed = 0.0
        self._settings, self._comfort = settings, settings.comfort
        self._yaw = self._height_offset = self._torso_offset = 0.0
        self._body_in_room = (0.0, 0.0)
        self._snap_latched = True
        self._motion_level = 0.0

    @property
    def room(self) -> PlanarTransform:
        """The transform from room coordinates to city coordinates."""
        east, north = rotate_vector(*self._body_in_room, self._yaw)
        return PlanarTransform(self.x - east, self.y - north, self._height_offset, self._yaw)

    def get_torso_heading(self, sample: Sample) -> float | None:
        return None if sample.torso is None else wrap_heading(self._yaw + sample.torso - self._torso_offset)

    def get_steering_heading(self, sample: Sample) -> float:
        """Return the heading in the city along which forward stick input moves the body."""
        torso_heading = self.get_torso_heading(sample) if self._settings.steering == "torso" else None
        return wrap_heading(self._yaw + sample.head.heading) if torso_heading is None else torso_heading

    def calibrate_eye_height(self, head: Pose) -> float:
        """Set and return the eye height in metres. A seated participant gets the default standing height."""
        minimum, maximum = _STANDING_EYE_HEIGHT_RANGE
        is_standing = self._comfort.turning == "body" and minimum <= head.z <= maximum
        height = self._comfort.eye_height or (head.z if is_standing else EYE_HEIGHT)
        self._height_offset, self._torso_offset = height - head.z, 0.0
        return height

    def set_pose(self, x: float, y: float, heading: float, sample: Sample) -> None:
        """Put the participant at (`x`, `y`) with `heading` in the city, whatever the room pose in `sample`."""
        self.x, self.y, self.speed, self._motion_level, self._snap_latched = x, y, 0.0, 0.0, True
        self._yaw = wrap_heading(self._yaw + heading - self.get_steering_heading(sample))
        self._body_in_room = sample.head[:2]

    def align_head(self, head: Pose, target: Pose) -> None:
        """Rotate and translate the room so that `head`, in the room, maps to `target`, in the city."""
        self._yaw = wrap_heading(target.heading - head.heading)
        right, forward = rotate_vector(target.x - self.x, target.y - self.y, -self._yaw)
        self._body_in_room = (head.x - right, head.y - forward)

    def compensate_recentring(self, before: Sample, after: Sample) -> None:
        """Cancel a change of the room's axes between two samples, so that it is neither shown nor measured."""
        torso_before = self.get_torso_heading(before)
        self.align_head(after.head, self.room.transform_pose(before.head))
        self._height_offset += before.head.z - after.head.z
        if torso_before is not None and (torso_after := self.get_torso_heading(after)) is not None:
            self._torso_offset += compute_turn_angle(torso_before, torso_after)

    def apply_turn_input(self, sample: Sample, dt: float) -> float:
        """Apply a seated participant's turn input. Return the angle of a snap turn in degrees, or 0."""
        snap_angle = 0.0
        if self._comfort.turning == "smooth":
            self._yaw = wrap_heading(self._yaw + sample.turn * self._comfort.smooth_rate * min(dt, MAX_STEP_DURATION))
        elif self._comfort.turning == "snap":
            if abs(sample.turn) > _SNAP_THRESHOLD and not self._snap_latched:
                snap_angle = copysign(self._comfort.snap_angle, sample.turn)
                self._yaw = wrap_heading(self._yaw + snap_angle)
            self._snap_latched = abs(sample.turn) > (_SNAP_RELEASE_THRESHOLD if self._snap_latched else _SNAP_THRESHOLD)
        return snap_angle

    def apply_walk_input(self, sample: Sample, dt: float) -> None:
        """Move the body for `dt` seconds, within the limits of speed and acceleration, and resolve collisions."""
        dt = min(dt, MAX_STEP_DURATION)
        target_speed = self._settings.speed * min(max(sample.stick_y, 0.0), 1.0)
        max_change, previous_speed = self._comfort.acceleration * dt, self.speed
        self.speed += min(max(target_speed - self.speed, -max_change), max_change)
        if distance := (previous_speed + self.speed) / 2 * dt:
            self.x, self.y = self.walls.resolve_movement(
                self.x, self.y, *rotate_vector(0.0, distance, self.get_steering_heading(sample))
            )
        turn_level = abs(sample.turn) if self._comfort.turning == "smooth" else 0.0
        self._update_vignette(max(self.speed / self._settings.speed, turn_level), dt)

    def apply_movie_motion(self, x: float, y: float, turn_angle: float, dt: float) -> None:
        """Move the body passively to (`x`, `y`) and rotate it by `turn_angle` degrees, over `dt` seconds."""
        if dt:
            speed = hypot(x - self.x, y - self.y) / dt
            self._update_vignette(max(speed / self._settings.speed, abs(turn_angle) / dt / self._comfort.turn_rate), dt)
        self.x, self.y, self._yaw = x, y, wrap_heading(self._yaw + turn_angle)

    def _update_vignette(self, motion_level: float, dt: float) -> None:
        self._motion_level += (min(motion_level, 1.0) - self._motion_level) * min(dt / _VIGNETTE_TIME_CONSTANT, 1.0)

    @property
    def vignette(self) -> float:
        return self._comfort.vignette * self._motion_level

    def compute_wall_fade(self, head: Pose) -> float:
        """Return a fade from 0 to 1 as `head` nears a wall or landmark. It reaches 1 before the eyes are inside."""
        fade_start, fade_end = 0.85 * self.walls.body_radius, 0.5 * self.walls.body_radius
        if hypot(head.x - self.x, head.y - self.y) < self.walls.body_radius - fade_start:
            return 0.0
        if not self.walls.has_line_of_sight(self.x, self.y, head.x, head.y):
            return 1.0
        return min(
            1.0, (fade_start - self.walls.compute_clearance(head.x, head.y, fade_start)) / (fade_start - fade_end)
        )
