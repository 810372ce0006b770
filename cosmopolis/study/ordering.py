"""Counterbalancing: the order of each participant's blocks and rows. It depends on the settings alone."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import lcm
from typing import NamedTuple

import numpy as np

from cosmopolis.labels import normalize_label
from cosmopolis.study.compilation import CompiledBlock, Table, compile_study
from cosmopolis.study.settings import Settings


class PlannedRow(NamedTuple):
    block: CompiledBlock
    values: Table
    sitting: int = 1
    repetition: int = 1


def count_cycle_rows(settings: Settings) -> int:
    """Return the length of a full counterbalancing cycle, in participants of one group."""
    return lcm(*(_count_block_cycle(settings, block) for block in compile_study(settings).blocks))


def _count_block_cycle(settings: Settings, block: CompiledBlock) -> int:
    if block.rows is None:
        return _count_schedule_cycle(settings)
    return _count_williams_rows(len(block.rows)) if block.order == "counterbalanced" else 1


def _count_schedule_cycle(settings: Settings) -> int:
    order = settings.schedule.order
    return (
        1 if order == "listed" else len(settings.routes) * (1 if order == "surprise" else len(settings.all_conditions))
    )


def order_rows(settings: Settings, row: int, group: str = "") -> Iterator[PlannedRow]:
    """Yield the row of each trial, over all sittings, for the 1-based counterbalancing `row` of `group`."""
    compiled = compile_study(settings)
    blocks_by_sitting: dict[int, list[CompiledBlock]] = defaultdict(list)
    for block in compiled.blocks:
        if not block.groups or normalize_label(group) in map(normalize_label, block.groups):
            for sitting in set(block.sittings) or range(1, compiled.sitting_count + 1):
                blocks_by_sitting[sitting].append(block)
    has_schedule = any(block.rows is None for block in compiled.blocks)
    schedule = _order_routes(settings, (row - 1) % _count_schedule_cycle(settings)) if has_schedule else []
    pass_counts: dict[str, int] = defaultdict(int)
    for sitting, blocks in sorted(blocks_by_sitting.items()):
        # A sitting beyond those of [schedule] repeats them from the first.
        scheduled_sitting = (sitting - 1) % settings.schedule.sittings + 1
        scheduled_rows = [values for number, values in schedule if number == scheduled_sitting]
        for block in blocks:
            rows = scheduled_rows if block.rows is None else block.rows
            for repetition in range(1, block.repetitions + 1):
                for index in _order_pass(settings, block, len(rows), row, pass_counts[block.name]):
                    yield PlannedRow(block, rows[index], sitting, repetition)
                pass_counts[block.name] += 1


def _order_pass(settings: Settings, block: CompiledBlock, size: int, row: int, pass_index: int) -> Sequence[int]:
    """Return the indices of a block's `size` rows in one pass through them."""
    if block.order == "shuffled":
        seed = [settings.seed, 3, zlib.crc32(block.name.encode()), row, pass_index]
        return [int(index) for index in np.random.default_rng(seed).permutation(size)]
    if block.order == "counterbalanced" and block.rows is not None:
        square_index, square_row = divmod((row - 1 + pass_index) % _count_williams_rows(size), size)
        return _compute_williams_row(size, square_row)[:: -1 if square_index else 1]
    return range(size)


def _count_williams_rows(size: int) -> int:
    """An odd `size` needs a second, mirrored square to balance carry-over."""
    return 2 * size if size % 2 and size > 1 else size


def _order_routes(settings: Settings, row: int) -> list[tuple[int, Table]]:
    """Return the sitting, and the route and condition, of each trial of `[schedule]` for the 0-based `row`.

    Each order of routes is given to as many consecutive rows as there are conditions, with the conditions rotated. So
    every such run of rows is already balanced, for route × condition and for position × condition.
    """
    schedule, routes, conditions = settings.schedule, list(settings.routes), list(settings.all_conditions)
    run_index, rotation = divmod(row, len(conditions)) if schedule.order == "counterbalanced" else (row, 0)
    set_count = schedule.sittings if schedule.routes == "split" else 1
    set_size = len(routes) // set_count
    rng = np.random.default_rng([settings.seed, 2, run_index])
    order = []
    for sitting in range(schedule.sittings):
        offset = (sitting + run_index) % set_count * set_size
        if sitting < set_count:
            # Shuffled, so that a participant cannot tell from the last trials whether the landmarks will stay.
            slots = np.arange(set_size) + sitting * set_size
            slots = slots if schedule.order == "listed" else rng.permutation(slots)
        for repetition in range(schedule.repetitions):
            repetition_index = sitting // set_count * schedule.repetitions + repetition
            williams_row = _compute_williams_row(set_size, run_index // set_count + repetition_index)
            for route_index in range(set_size) if schedule.order == "listed" else williams_row:
                condition = conditions[(slots[route_index] + rotation + repetition_index) % len(conditions)]
                order.append((sitting + 1, routes[offset + route_index], condition))
    if schedule.order == "surprise":
        standard, probe = sorted(conditions, key=lambda name: settings.all_conditions[name].is_probe)
        order = [(*trial[:2], standard if index < len(order) else probe) for index, trial in enumerate(order, 1)]
    return [(sitting, {"route": route, "condition": condition}) for sitting, route, condition in order]


def _compute_williams_row(size: int, row: int) -> list[int]:
    """Return a row of the Latin square that begins 0, 1, n − 1, 2, n − 2. It balances carry-over for even n."""
    return [(row + ((index + 1) // 2 if index % 2 else -index // 2)) % size for index in range(size)]


def list_distinct_rows(settings: Settings, block: CompiledBlock) -> Sequence[Table]:
    """Return every row that `block` can have for any participant."""
    if block.rows is not None:
        return block.rows
    return [{"route": route, "condition": name} for route in settings.routes for name in settings.all_conditions]
