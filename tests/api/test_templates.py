"""Every bundled template runs as written, from `new` to the export and the report."""

import re
import tomllib

import pandas as pd
import pytest

import cosmopolis
from cosmopolis.recording.reader import open_recording
from cosmopolis.study.templates import list_templates
from tests.screens import CHECKOUT

EXPECTED_REPORT_TEXTS = {
    "water-maze": ("goal_quadrant_share", "goal_crossings", "Trial 17"),
    "triangle-completion": ("angle_slope", "4 m, +90°, 3 m"),
    "object-location": ("boundary_influence", "hydrant2"),
}


@pytest.mark.parametrize("template", list_templates())
def test_a_template_runs_from_new_to_the_report(template, tmp_path):
    design = cosmopolis.check_study(cosmopolis.new_study(tmp_path, template))
    assert design.warnings == []
    settings = design.study.settings
    for number, group in enumerate(settings.groups or [None]):
        model = "survey" if settings.maze else "paper"
        sitting = cosmopolis.run(tmp_path, f"S{number}", group=group, autopilot=model, fast=True, frame_rate=10)
        # The estimate is for a person, who reads and hesitates. The autopilot does neither.
        assert sitting.finished and 0.2 < open_recording(sitting.path).duration / 60 / design.minutes[0] < 1.5

    cosmopolis.export(tmp_path, tmp_path / "export")
    tasks = pd.read_csv(tmp_path / "export" / "tasks.csv")
    assert set(tasks.status) == {"completed"}
    assert {block.name for block in settings.blocks} <= set(tasks.block)
    page = cosmopolis.write_report(tmp_path, models=[]).read_text(encoding="utf-8")
    assert settings.name in page and all(text in page for text in EXPECTED_REPORT_TEXTS.get(template, ()))
    for name, declaration in open_recording(sitting.path).header.tasks.items():
        if declaration.scores:
            assert set(pd.read_csv(tmp_path / "export" / "scores.csv").query("task == @name").score.unique())
            assert name in page


def test_the_manual_lists_every_template():
    page = (CHECKOUT / "docs" / "templates.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^\| `([\w-]+)` \|", page, re.M)) == list_templates()


def test_the_default_texts_can_be_uncommented_in_a_template_that_replaces_some(tmp_path):
    text = (cosmopolis.new_study(tmp_path, "fmri") / "study.toml").read_text(encoding="utf-8")
    texts = tomllib.loads(re.sub(r'^# (?=\w+ = "|\[text])', "", text, flags=re.M))["text"]
    assert (texts["confirm_desktop"], texts["confirm_headset"]) == ("button 4", "the trigger")
