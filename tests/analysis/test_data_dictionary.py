import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def test_the_manuals_dictionary_is_up_to_date(tmp_path):
    subprocess.run([sys.executable, CHECKOUT / "analysis" / "data_dictionary.py", tmp_path], check=True)
    generated, committed = (directory / "data-dictionary.md" for directory in (tmp_path, CHECKOUT / "docs"))
    remedy = "Run: python analysis/data_dictionary.py docs"
    assert generated.read_text(encoding="utf-8") == committed.read_text(encoding="utf-8"), remedy
