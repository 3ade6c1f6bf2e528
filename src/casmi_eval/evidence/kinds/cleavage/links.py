"""Sums and products of rows, whose width is a multiple of `N_LANES`.

Links are pairs of a row of the result and a row of the source that is added to it.
"""

import numpy as np

from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import compiler, kernel, wide
from casmi_eval.support.lanes import N_LANES, load, multiply_add, spread, store, sum_by_halves, where_above

TARGET, SOURCE = range(2)
_CACHE_LINE_BYTES, _NUMBER_BYTES = 64, 4
# For work on one row, which takes less time than a call and its counting of references would.
row_kernel = compiler(error_model="numpy", _nrt=False, forceinline=True)
# For work on many rows that allocates nothing.
layer_kernel = compiler(error_model="numpy", _nrt=False)


@kernel
def empty_rows(n_rows: int, width: int) -> Array:
    """Allocate rows that start where lines of the processor's cache do. Others take nearly twice as long to read."""
    room = np.empty(n_rows * width + _CACHE_LINE_BYTES // _NUMBER_BYTES, np.float32)
    first = -wide(room.ctypes.data) % _CACHE_LINE_BYTES // _NUMBER_BYTES
    return room[first : first + n_rows * width].reshape(n_rows, width)


@layer_kernel
def clear(rows: Array) -> None:
    """Set all of `rows` to 0."""
    for row in range(len(rows)):
        for block in range(rows.shape[1] // N_LANES):
            store(rows, row, block * N_LANES, spread(0))


@kernel
def zero_rows(n_rows: int, width: int) -> Array:
    """`empty_rows` that are filled with zeros."""
    rows = empty_rows(n_rows, width)
    clear(rows)
    return rows


@row_kernel
def add_row(target: Array, row: int, source: Array, other: int) -> None:
    """Add row `other` of `source` to `row` of `target`."""
    for block in range(target.shape[1] // N_LANES):
        lane = block * N_LANES
        store(target, row, lane, load(target, row, lane) + load(source, other, lane))


@row_kernel
def multiply_row(target: Array, row: int, source: Array, other: int) -> None:
    """Multiply `row` of `target` by row `other` of `source`."""
    for block in range(target.shape[1] // N_LANES):
        lane = block * N_LANES
        store(target, row, lane, load(target, row, lane) * load(source, other, lane))


@row_kernel
def put_link(links: Array, count: int, target: int, source: int) -> int:
    """Write a link after the first `count` of `links`, and give the new count."""
    links[np.uint64(count), TARGET], links[np.uint64(count), SOURCE] = target, source
    return count + 1


@layer_kernel
def add_linked(sums: Array, rows: Array, links: Array, side: int) -> None:
    """Add to each row of `sums`, which is on this side of the links, the `rows` that it is linked to."""
    for block in range(sums.shape[1] // N_LANES):
        lane = block * N_LANES
        for link in range(len(links)):
            own, other = links[link, side], links[link, 1 - side]
            store(sums, own, lane, load(sums, own, lane) + load(rows, other, lane))


@kernel
def linked_sums(rows: Array, links: Array, size: int, side: int) -> Array:
    """For each of `size` numbers on this side of the links, the sum of the rows that it is linked to."""
    sums = zero_rows(size, rows.shape[1])
    add_linked(sums, rows, links, side)
    return sums


@layer_kernel
def keep_where_active(rows: Array, activations: Array) -> None:
    """Set `rows` to 0 wherever `activations` are not above 0. To activate rows, give them as both."""
    zero = spread(0)
    for row in range(len(rows)):
        for block in range(rows.shape[1] // N_LANES):
            lane = block * N_LANES
            store(rows, row, lane, where_above(load(activations, row, lane), zero, load(rows, row, lane), zero))


@kernel
def activated_sums(own: Array, rows: Array, links: Array) -> Array:
    """Each row of `own` plus those of `rows` that it is linked to, and at least 0."""
    sums = zero_rows(len(own), own.shape[1])
    for row in range(len(own)):
        add_row(sums, row, own, row)
    add_linked(sums, rows, links, wide(TARGET))
    keep_where_active(sums, sums)
    return sums


@layer_kernel
def multiply_into(out: Array, rows: Array, matrix: Array) -> None:
    """Write `rows @ matrix` to `out`. Four rows at a time keep the processor busy; the last row may be done again."""
    last = len(rows) - 1
    for first in range(0, len(rows), 4):
        second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
        for block in range(matrix.shape[1] // N_LANES):
            lane = block * N_LANES
            a = b = c = d = spread(0)
            for unit in range(len(matrix)):
                weights = load(matrix, unit, lane)
                a = multiply_add(spread(rows[first, unit]), weights, a)
                b = multiply_add(spread(rows[second, unit]), weights, b)
                c = multiply_add(spread(rows[third, unit]), weights, c)
                d = multiply_add(spread(rows[fourth, unit]), weights, d)
            store(out, first, lane, a)
            store(out, second, lane, b)
            store(out, third, lane, c)
            store(out, fourth, lane, d)


@kernel
def product(rows: Array, matrix: Array) -> Array:
    """Return `rows @ matrix`. Numba's own would need SciPy, and is slower for one structure's few rows."""
    out = empty_rows(len(rows), matrix.shape[1])
    multiply_into(out, rows, matrix)
    return out


@kernel
def shift_links(links: Array, sizes: Array, target_starts: Array, source_starts: Array) -> None:
    """The links are those of several structures, end to end. Number their rows across all of them."""
    start = 0
    for structure in range(len(sizes)):
        own, target_start, source_start = links[start:], target_starts[structure], source_starts[structure]
        for link in range(sizes[structure]):
            own[link, TARGET] += target_start
            own[link, SOURCE] += source_start
        start += sizes[structure]


@row_kernel
def _mean_square(rows: Array, row: int) -> float:
    """Of one of `rows`."""
    squares = spread(0)
    for block in range(rows.shape[1] // N_LANES):
        values = load(rows, row, block * N_LANES)
        squares = squares + values * values
    mean: float = sum_by_halves(squares) / np.float32(rows.shape[1])
    return mean


@kernel
def step_table(table: Array, squares: Array, links: Array, gradients: Array, rate: float) -> None:
    """Adagrad with one accumulator a row, touching only the rows in use. `gradients` is by target."""
    slot_of, used = np.zeros(len(table), np.int32), np.empty(len(links) + 1, np.uint32)
    to_slots, n_slots = np.empty_like(links), wide(1)  # Slot 0 means none.
    for link in range(len(links)):
        row = used[n_slots] = np.uint32(links[link, SOURCE])
        is_new = slot_of[row] == 0
        slot_of[row] += is_new * n_slots  # A branch here would often be guessed wrong.
        n_slots += is_new
        put_link(to_slots, link, wide(links[link, TARGET]), wide(slot_of[row]))
    sums = linked_sums(gradients, to_slots, n_slots, wide(SOURCE))
    for slot in range(1, n_slots):
        squares[used[slot]] += _mean_square(sums, slot)
    for slot in range(1, n_slots):
        row = used[slot]
        factor = spread(np.float32(rate) / np.sqrt(squares[row]))
        for block in range(table.shape[1] // N_LANES):
            lane = block * N_LANES
            store(table, row, lane, load(table, row, lane) + factor * load(sums, slot, lane))
