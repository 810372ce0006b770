"""The example plugin of docs/tasks.md."""

import re
from pathlib import Path

_PAGE = (Path(__file__).parents[2] / "docs" / "tasks.md").read_text(encoding="utf-8")
PLUGIN_SOURCE = re.search(r"```python\n(# shortcuts/my_tasks.py.*?)```", _PAGE, re.S)[1]
PLUGIN_EXAMPLE = '{ task = "familiarity", picture = "fountain", in_town = true }'
