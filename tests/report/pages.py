"""Recording scripted walks, and reading the text of their report."""

import html
import re
from dataclasses import replace

import cosmopolis
from cosmopolis.study.schedule import plan_route_trial
from tests.recordings import RecordingBuilder, make_track


def record_walks(study, code, walks, changes=None, reason="button", **header):
    """`walks` has the route, condition and corners of each trial."""
    trials = [replace(plan_route_trial(study, *walk[:2], n), **changes or {}) for n, walk in enumerate(walks, 1)]
    builder = RecordingBuilder(study, trials, code, **header)
    for number, (*_, corners) in enumerate(walks, 1):
        builder.add_attempt(number, make_track(study.city, corners, rate=2), reason=reason)
    builder.write_recording()


def read_sections(path):
    """Return the text of each section of a report file, by key."""
    sections = re.findall(r'<section id="(.+?)">(.*?)</section>', path.read_text(encoding="utf-8"), re.DOTALL)
    return {key: " ".join(html.unescape(re.sub("<.*?>", " ", body, flags=re.DOTALL)).split()) for key, body in sections}


def read_report(study, **options):
    return read_sections(cosmopolis.write_report(study, **options))
