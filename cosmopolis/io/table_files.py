"""CSV and Parquet files: written atomically, with the same bytes on every system."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from cosmopolis.atomic_write import (
    create_draft_directory,
    publish_drafts,
    remove_abandoned_drafts,
    validate_output_paths,
    write_atomically,
)

type Chunk = pd.DataFrame | pa.Table

PARQUET_ROW_GROUP_SIZE = 100_000
_FORMULA_PATTERN = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER_PATTERN = r"^[+-]?\d+(\.\d+)?$"


def write_csv(table: Chunk | Iterable[Chunk], path: Path, overwrite: bool = False) -> None:
    """Write a table, or its chunks in order, as UTF-8 with commas, decimal points and line feeds.

    Text, TRUE and FALSE are quoted, and a missing value is empty. Text that a spreadsheet would evaluate as a formula
    gets a leading apostrophe.
    """
    validate_output_paths([path], overwrite)
    chunks: Iterable[Chunk] = [table] if isinstance(table, pd.DataFrame | pa.Table) else table
    with write_atomically(path) as draft_path, draft_path.open("wb") as file:
        for index, chunk in enumerate(chunks):
            rows = pa.Table.from_pandas(chunk, preserve_index=False) if isinstance(chunk, pd.DataFrame) else chunk
            escaped_rows = pa.table([_escape_column(column) for column in rows.columns], names=rows.column_names)
            pyarrow.csv.write_csv(escaped_rows, file, pyarrow.csv.WriteOptions(include_header=index == 0))


def write_parquet(chunks: Iterable[pa.Table], path: Path) -> None:
    """Write the chunks of one table, in row groups of about PARQUET_ROW_GROUP_SIZE rows."""
    remaining_chunks = iter(chunks)
    row_group = next(remaining_chunks)
    schema = row_group.schema
    # Floating-point values rarely repeat, so dictionary encoding them only costs time.
    encoded_columns = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with path.open("wb") as file, pyarrow.parquet.ParquetWriter(file, schema, use_dictionary=encoded_columns) as writer:
        for chunk in remaining_chunks:
            if len(row_group) >= PARQUET_ROW_GROUP_SIZE:
                writer.write_table(row_group)
                row_group = schema.empty_table()
            row_group = pa.concat_tables([row_group, chunk])
        writer.write_table(row_group)


def refuse_existing_tables(names: Iterable[str], output_directory: str | PathLike[str] | None, overwrite: bool) -> None:
    """Raise the UserError that `write_tables` would, before the tables are computed. None is no output."""
    if output_directory is not None:
        validate_output_paths([Path(output_directory, f"{name}.csv") for name in names], overwrite)


def write_tables(tables: Mapping[str, pd.DataFrame], output_directory: Path, overwrite: bool = False) -> list[Path]:
    """Write each table as NAME.csv, all or none, and return the paths."""
    paths = [output_directory / f"{name}.csv" for name in tables]
    refuse_existing_tables(tables, output_directory, overwrite)
    remove_abandoned_drafts(output_directory)
    with create_draft_directory(output_directory) as draft_directory:
        for path, table in zip(paths, tables.values(), strict=True):
            write_csv(table, draft_directory / path.name)
        publish_drafts({draft_directory / path.name: path for path in paths}, draft_directory)
    return paths


def _escape_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_boolean(column.type):
        # R reads Arrow's "true" as text.
        return pc.if_else(column, "TRUE", "FALSE")
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return column
    # Most columns have few distinct values, so only those are searched.
    distinct_values = pc.unique(column)
    is_formula = pc.and_not(
        pc.match_substring_regex(distinct_values, _FORMULA_PATTERN),
        pc.match_substring_regex(distinct_values, _NUMBER_PATTERN),
    )
    if not pc.any(is_formula).as_py():
        return column
    prefixed_column = pc.utf8_replace_slice(column, 0, 0, "'")
    return pc.if_else(pc.is_in(column, distinct_values.filter(is_formula)), prefixed_column, column)
