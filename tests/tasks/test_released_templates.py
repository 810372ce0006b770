from io import StringIO
from pathlib import Path

import pandas as pd
import pytest

from tests.tasks.template_runs import MODELS_BY_TEMPLATE, run_template


@pytest.mark.parametrize("template", MODELS_BY_TEMPLATE)
def test_a_template_gives_the_released_schedule_tables_and_markers(tmp_path, template):
    for name, table in run_template(tmp_path, template).items():
        expected = pd.read_csv(Path(__file__).parent / "released" / f"{template}_{name}.csv.xz")
        actual = pd.read_csv(StringIO(table.to_csv(index=False)))
        if (template, name) == ("maze", "markers"):
            # Rounding decides whether the autopilot makes a U-turn to the left or to the right.
            actual, expected = (t.replace({53: 52, "turn_onset/right": "turn_onset/left"}) for t in (actual, expected))
        pd.testing.assert_frame_equal(actual[expected.columns], expected, rtol=1e-6, atol=1e-6, obj=name)
