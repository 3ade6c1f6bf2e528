"""Sums of rows. Links are pairs of a row of the result and a row of the source that is added to it."""

import numpy as np

from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import compiler, kernel, wide

TARGET, SOURCE = range(2)
# For work on one row, which takes less time than a call and its counting of references would. Loop over the matrix's
# own width: the compiler unrolls a loop of a fixed length and does not vectorise it, which takes four times as long.
row_kernel = compiler(error_model="numpy", _nrt=False, forceinline=True)


@row_kernel
def add_row(target: Array, row: int, source: Array, other: int) -> None:
    """Add row `other` of `source` to `row` of `target`."""
    for lane in range(target.shape[1]):
        target[row, lane] += source[other, lane]


@row_kernel
def multiply_row(target: Array, row: int, source: Array, other: int) -> None:
    """Multiply `row` of `target` by row `other` of `source`."""
    for lane in range(target.shape[1]):
        target[row, lane] *= source[other, lane]


@kernel
def _sums_of_squares(rows: Array) -> Array:
    """Of each row. They are added by halves, so that they are the same on every processor."""
    squares, n_left = np.empty((rows.shape[1], len(rows)), np.float32), rows.shape[1]
    for row in range(len(rows)):
        for lane in range(rows.shape[1]):
            squares[lane, row] = rows[row, lane] * rows[row, lane]
    while n_left > 1:
        half = (n_left + 1) // 2
        for lane in range(half, n_left):
            add_row(squares, lane - half, squares, lane)
        n_left = half
    return squares[0]


@kernel
def put_link(links: Array, count: int, target: int, source: int) -> int:
    """Write a link after the first `count` of `links`, and give the new count."""
    links[count, TARGET], links[count, SOURCE] = target, source
    return count + 1


@kernel
def linked_sums(rows: Array, links: Array, size: int, side: int) -> Array:
    """For each of `size` numbers on this side of the links, the sum of the rows that it is linked to."""
    sums = np.zeros((size, rows.shape[1]), np.float32)
    for link in range(len(links)):
        add_row(sums, wide(links[link, side]), rows, wide(links[link, 1 - side]))
    return sums


@kernel
def activated_sums(own: Array, rows: Array, links: Array) -> Array:
    """Each row of `own` plus those of `rows` that it is linked to, and at least 0. The largest layers take one pass."""
    sums = own.copy()
    for link in range(len(links)):
        add_row(sums, wide(links[link, TARGET]), rows, wide(links[link, SOURCE]))
    values = sums.reshape(-1)
    for place in range(len(values)):
        values[place] = values[place] if values[place] > 0 else np.float32(0)
    return sums


@kernel
def where_active(slopes: Array, activations: Array) -> Array:
    """Each of `slopes` where its activation is above 0, and else 0."""
    passed = np.empty(len(slopes), np.float32)
    for place in range(len(slopes)):
        slope = slopes[place]
        passed[place] = slope if activations[place] > 0 else np.float32(0)
    return passed


@kernel
def shift_links(links: Array, sizes: Array, target_starts: Array, source_starts: Array) -> None:
    """The links are those of several structures, end to end. Number their rows across all of them."""
    start = 0
    for structure in range(len(sizes)):
        for link in range(start, start + sizes[structure]):
            links[link, TARGET] += target_starts[structure]
            links[link, SOURCE] += source_starts[structure]
        start += sizes[structure]


@kernel
def step_table(table: Array, squares: Array, links: Array, gradients: Array, rate: float) -> None:
    """Adagrad with one accumulator a row, touching only the rows in use. `gradients` is by target."""
    slot_of, used = np.zeros(len(table), np.int32), np.empty(len(links) + 1, np.int32)
    n_slots = 1  # Slot 0 means none.
    for link in range(len(links)):
        row = links[link, SOURCE]
        if slot_of[row] == 0:
            slot_of[row], used[n_slots] = n_slots, row
            n_slots += 1
    sums = np.zeros((n_slots, table.shape[1]), np.float32)
    for link in range(len(links)):
        add_row(sums, wide(slot_of[links[link, SOURCE]]), gradients, wide(links[link, TARGET]))
    own_squares = _sums_of_squares(sums)
    for slot in range(1, n_slots):
        squares[used[slot]] += own_squares[slot] / np.float32(table.shape[1])
    for slot in range(1, n_slots):
        row, factor = used[slot], np.float32(rate) / np.sqrt(squares[used[slot]])
        for lane in range(table.shape[1]):
            table[row, lane] += factor * sums[slot, lane]
