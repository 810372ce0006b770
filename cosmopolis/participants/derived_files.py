"""Finding the exports, fits, reports and videos that still hold a participant's data."""

import html
import mmap
from collections.abc import Collection, Iterable
from pathlib import Path

_SEARCHED_SUFFIXES = (".csv", ".parquet", ".html", ".mp4")


def find_derived_files(study_directory: Path, codes: Collection[str]) -> list[Path]:
    """List the output files under `study_directory` that name one of `codes`, and all videos, which cannot be searched.

    A BIDS data set is listed as its root directory.
    """
    paths = []
    for directory, subdirectory_names, file_names in study_directory.walk():
        subdirectory_names[:] = sorted(name for name in subdirectory_names if not name.startswith("."))
        if "participants.tsv" in file_names and _has_text(directory / "participants.tsv", "\t{}\t", codes):
            paths.append(directory)
            subdirectory_names.clear()
        candidates = (directory / name for name in sorted(file_names) if name.lower().endswith(_SEARCHED_SUFFIXES))
        paths += [path for path in candidates if _names_participant(path, codes)]
    return paths


def _names_participant(path: Path, codes: Collection[str]) -> bool:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet

    try:
        match path.suffix.lower():
            case ".csv":
                return _has_field(path, codes)
            case ".html":
                return _has_text(path, "<summary><b>{}</b>", map(html.escape, codes))
            case ".parquet":
                with path.open("rb") as file:
                    batches = pyarrow.parquet.ParquetFile(file).iter_batches(columns=["participant"])
                    return any(
                        pc.any(pc.is_in(column.cast(pa.string()), pa.array(list(codes)))).as_py()
                        for batch in batches
                        for column in batch.columns
                    )
    except OSError, pa.ArrowException:
        pass  # A file that cannot be searched is listed.
    return True


def _has_field(path: Path, codes: Collection[str]) -> bool:
    """Whether a CSV file with a `participant` column has one of `codes` as a quoted field."""
    with path.open("rb") as file:
        header = file.readline(100_000)
    return b'"participant"' in header and _has_text(path, '"{}"', codes)


def _has_text(path: Path, template: str, codes: Iterable[str]) -> bool:
    if not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return any(content.find(template.format(code).encode()) >= 0 for code in codes)
