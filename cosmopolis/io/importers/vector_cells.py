"""Unity's vectors, such as (0.0, 1.7, 0.4), in text files that have one title for the whole vector."""

import csv
import re
from collections.abc import Sequence

_NUMBER = r"(?:-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|NaN)"
_VECTOR = rf"\( ?({_NUMBER}(?:, ?{_NUMBER}){{1,3}}) ?\)"
_MARKER = "\x1f"


def expand_vector_cells(content: bytes, head_lines: Sequence[str]) -> bytes | None:
    """Return `content` with a column for each coordinate, titled as in `position x`, or None if none is needed."""
    vector_lines = (index for index, line in enumerate(head_lines) if re.search(_VECTOR, line))
    row_index = next(vector_lines, 0)
    header_index = next((index for index in reversed(range(row_index)) if head_lines[index].strip()), None)
    if header_index is None:
        return None
    # One marker for each coordinate, so that the vector is a single cell under any delimiter.
    row = re.sub(_VECTOR, lambda match: _MARKER * (match[1].count(",") + 1), head_lines[row_index])
    for delimiter in "\t;|,":
        titles, cells = csv.reader([head_lines[header_index], row], delimiter=delimiter, skipinitialspace=True)
        if len(titles) == len(cells) > 1:
            break
    else:
        return None
    expanded_titles = [
        f'"{title.strip()} {axis}"'
        for title, cell in zip(titles, cells, strict=True)
        for axis in "xyzw"[: cell.count(_MARKER)] or [""]
    ]
    *title_lines, _, body = re.split(rb"\r\n|\r|\n", content, maxsplit=header_index + 1)
    body = re.sub(f'"?{_VECTOR}"?'.encode(), lambda match: match[1].replace(b",", delimiter.encode()), body)
    return b"\n".join([*title_lines, delimiter.join(expanded_titles).encode(), body])
