"""Exporting headings so that due north is 0, whatever the reader's precision."""

import pyarrow as pa
import pyarrow.compute as pc

NORTH_TOLERANCE = 1e-4
"""In degrees. A heading closer than this to 360 could become 360 as a float32, or when printed with 7 digits."""


def snap_headings_to_north(table: pa.Table) -> pa.Table:
    """Replace values within NORTH_TOLERANCE of 360 by 0, in the columns named `heading` or `*_heading`."""
    for index, name in enumerate(table.column_names):
        if name.rpartition("_")[2] == "heading":
            is_north = pc.greater(table[name], 360 - NORTH_TOLERANCE)
            table = table.set_column(index, table.field(index), pc.if_else(is_north, 0.0, table[name]))
    return table
