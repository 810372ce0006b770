"""The exported tables that are copied from recordings and not measured. They are read in chunks of bounded size."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from cosmopolis.io.dictionary import get_columns
from cosmopolis.recording import format_1
from cosmopolis.recording.bulk_reader import read_blocks
from cosmopolis.recording.reader import Recording
from cosmopolis.recording.schema import STREAMS

_BULK_STREAMS = tuple(name for name, stream in STREAMS.items() if stream.is_bulk)
STREAMED_TABLES = ("events", "markers", "marker_codes", *_BULK_STREAMS)
DETAILS_ENCODER = json.JSONEncoder(ensure_ascii=False)
"""Shared, because `json.dumps` with options creates an encoder for each event."""
_ARROW_TYPES = {"text": pa.string(), "integer": pa.int64(), "number": pa.float64(), "boolean": pa.bool_()}
_HEADER_COLUMNS = ("participant", "source", "sitting")


def make_schema(table: str, columns: Iterable[str]) -> pa.Schema:
    """Return the Arrow schema of `columns` of an exported table."""
    return pa.schema({name: _ARROW_TYPES[get_columns(table)[name].type] for name in columns})


def _list_columns(table: str) -> list[str]:
    """Return the columns of an exported table, in the order of the data dictionary."""
    documented_columns = list(get_columns(table))
    if table not in _BULK_STREAMS:
        return documented_columns
    return sorted([*_HEADER_COLUMNS, *STREAMS[table].column_types], key=documented_columns.index)


def _convert_to_arrow(rows: Sequence[tuple[Any, ...] | Mapping[str, Any]], schema: pa.Schema) -> pa.Table:
    return pa.Table.from_struct_array(pa.array(rows, pa.struct(schema)))


def _list_events(recording: Recording) -> list[dict[str, Any]]:
    return [
        event.details | event._asdict() | {"details": DETAILS_ENCODER.encode(event.details)}
        for event in recording.events
    ]


def _list_markers(recording: Recording) -> list[dict[str, Any]]:
    markers = {
        event.details["number"]: event.details | event._asdict() | {"lost": False}
        for event in recording.events
        if event.event == "marker"
    }
    for event in recording.events:
        if event.event == "marker_lost":
            markers[event.details["number"]]["lost"] = True
        elif event.event == "marker_written":
            marker = markers[event.details["number"]]
            marker["delay"], marker["write_time"] = event.details["delay"], marker["time"] + event.details["offset"]
        elif event.event == format_1.MARKER_DELAY_EVENT:
            markers[event.details["number"]]["delay"] = event.details["delay"]
    return list(markers.values())


_EVENT_TABLES = {"events": _list_events, "markers": _list_markers}


def stream_table(table: str, recordings: Iterable[Recording]) -> Iterator[pa.Table]:
    """Yield a table in chunks. The first chunk is empty, so that a table without rows still has its columns."""
    schema = make_schema(table, _list_columns(table))
    yield schema.empty_table()
    if table == "marker_codes":
        codes = {(code, label) for recording in recordings for label, code in recording.header.markers.items()}
        yield _convert_to_arrow(sorted(codes), schema)
        return
    row_schema = make_schema(table, schema.names[len(_HEADER_COLUMNS) :])
    blocks = (
        ((recording, _convert_to_arrow(_EVENT_TABLES[table](recording), row_schema)) for recording in recordings)
        if table in _EVENT_TABLES
        else read_blocks(recordings, table, row_schema)
    )
    for recording, block in blocks:
        header_columns = [pa.repeat(getattr(recording.header, name), len(block)) for name in _HEADER_COLUMNS]
        yield pa.table([*header_columns, *block.columns], schema=schema)
