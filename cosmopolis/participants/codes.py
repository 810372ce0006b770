"""Participant codes, and the names of the recording files that contain them."""

import re
from pathlib import Path

from cosmopolis.errors import UserError
from cosmopolis.labels import normalize_label, normalize_unicode

_WINDOWS_DEVICE_PATTERN = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_FILE_NAME_PATTERN = re.compile(r"\.?(.+)_sitting-\d+.*", re.IGNORECASE)


def clean_code(code: str) -> str:
    """Return `code` stripped and normalized, or raise UserError if it is not valid in a file name on every system."""
    code = normalize_unicode(code.strip())
    if not re.fullmatch(r"[^\W_]([\w .-]{0,62}[^\W_])?", code) or ".." in code:
        raise UserError(
            f"'{code}' cannot be a participant's code. Use up to 64 letters and digits, with - _ . or a space only "
            "between them, such as P01."
        )
    if _WINDOWS_DEVICE_PATTERN.fullmatch(code):
        raise UserError(f"'{code}' cannot be a participant's code: Windows reserves that name. Choose another.")
    return code


def format_file_name(code: str, sitting: int, suffix: str = "") -> str:
    return f"{code}_sitting-{sitting}{suffix}.sqlite"


def parse_code_key(path: Path) -> str | None:
    """Return the normalized code in the file name of `path`, or None. Use it only if the header cannot be read."""
    match = _FILE_NAME_PATTERN.fullmatch(path.name)
    return normalize_label(match[1]) if match else None
