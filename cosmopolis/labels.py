"""Comparison of user-defined labels: codes, and the names of routes, conditions, groups, landmarks and files."""

import unicodedata


def normalize_unicode(text: str) -> str:
    """Return `text` in Unicode normalization form C, the form in which labels are stored and displayed."""
    return unicodedata.normalize("NFC", text)


def normalize_label(label: str) -> str:
    """Return a comparison key that ignores surrounding whitespace, letter case and Unicode normalization."""
    # Canonical caseless matching (Unicode Standard, D145) decomposes before case folding.
    return normalize_unicode(unicodedata.normalize("NFD", label.strip()).casefold())
