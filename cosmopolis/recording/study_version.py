"""The fingerprint of a study's settings and city, which tables report as `study_version`."""

import json
from hashlib import sha256
from typing import Any

from pydantic import BaseModel

from cosmopolis.recording.city_json import encode_city
from cosmopolis.study.settings import Settings
from cosmopolis.world.city import City

_BASELINE_KEYS = {
    "": "name city seed viewings speed steering end time_limit groups routes conditions maze schedule landmarks "
    "comfort text practice breaks baseline pointing sickness questions questionnaires intake exclusions priors",
    ".conditions": "landmarks remove swap duplicate",
    ".maze": "goal starts blocks",
    ".maze.starts": "at facing",
    ".maze.blocks": "condition starts trials criterion closed new_sitting per_sitting",
    ".maze.blocks.criterion": "in_a_row length",
    ".schedule": "order sittings routes repetitions",
    ".landmarks": "deal place bare distal",
    ".comfort": "acceleration turn_rate vignette turning snap_angle smooth_rate eye_height fade",
    ".text": "font confirm_headset confirm_desktop walk_headset walk_seated walk_desktop choose_headset choose_desktop "
    "proceed welcome welcome_maze resumed calibration practice practice_again practice_button memorization "
    "reproduction_button reproduction_arrival habituation search time_up point_start point_goal rest baseline sickness "
    "sickness_low sickness_high paused stopped goodbye",
    ".practice": "successes max_attempts time_limit",
    ".breaks": "every seconds",
    ".baseline": "seconds when",
    ".pointing": "targets",
    ".sickness": "every stop_at",
    ".questions": "name text when options low high low_label high_label",
    ".questionnaires": "scale items low_label high_label when",
    ".intake": "name kind options",
    ".exclusions": "practice second_tries recentred max_pauses max_tracking_loss max_late_frames max_gaps",
    ".priors": "mean sd",
}
"""The keys of each table that always enter the fingerprint, in this order. Never extend it: any other key enters only
if it differs from its default, so that a new key leaves the fingerprints of existing studies unchanged."""


def compute_study_version(settings: Settings, city: City) -> str:
    """Return a short fingerprint that is equal for equal `settings` and `city`, whichever release stored them."""
    text = json.dumps(_normalize_setting(settings, ""), ensure_ascii=False) + encode_city(city)
    # The letter keeps R and spreadsheets from parsing a digest such as 53e53615 as a number.
    return "v" + sha256(text.encode()).hexdigest()[:8]


def _normalize_setting(value: Any, key_path: str) -> Any:
    match value:
        case BaseModel():
            baseline_keys = _BASELINE_KEYS.get(key_path, "").split()
            changed_keys = sorted(
                key
                for key, field in type(value).model_fields.items()
                if key not in baseline_keys and getattr(value, key) != field.get_default(call_default_factory=True)
            )
            keys = baseline_keys + changed_keys
            return {key: _normalize_setting(getattr(value, key), f"{key_path}.{key}") for key in keys}
        case dict():
            return {name: _normalize_setting(item, key_path) for name, item in value.items()}
        case tuple():
            return [_normalize_setting(item, key_path) for item in value]
    return value
