import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def test_the_key_reference_is_up_to_date(tmp_path):
    subprocess.run([sys.executable, CHECKOUT / "analysis" / "key_reference.py", tmp_path], check=True)
    generated, committed = (directory / "keys.md" for directory in (tmp_path, CHECKOUT / "docs"))
    remedy = "Run: python analysis/key_reference.py docs"
    assert generated.read_text(encoding="utf-8") == committed.read_text(encoding="utf-8"), remedy
