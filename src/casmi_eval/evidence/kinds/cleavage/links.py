"""Sums of rows. Links are pairs of a row of the result and a row of the source that is added to it."""

import numpy as np

from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import compiler, kernel, wide

WIDTH = 32  # single-precision numbers in a row
TARGET, SOURCE = range(2)
# For work on one row, which takes less time than a call and its counting of references would. Loop over the matrix's
# own width: the compiler unrolls a loop over `WIDTH` and does not vectorise it, which takes four times as long.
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


@row_kernel
def _four_squares(row: Array, lane: int) -> float:
    """The sum of the squares of every eighth number of `row`, from `lane` on."""
    a, b, c, d = row[lane], row[lane + 8], row[lane + 16], row[lane + 24]
    return (a * a + c * c) + (b * b + d * d)


@row_kernel
def _squares_of(row: Array) -> float:
    """Their sum, by halves, so that it is the same on every processor."""
    even = (_four_squares(row, 0) + _four_squares(row, 4)) + (_four_squares(row, 2) + _four_squares(row, 6))
    odd = (_four_squares(row, 1) + _four_squares(row, 5)) + (_four_squares(row, 3) + _four_squares(row, 7))
    return even + odd


@kernel
def put_link(links: Array, count: int, target: int, source: int) -> int:
    """Write a link after the first `count` of `links`, and give the new count."""
    links[count, TARGET], links[count, SOURCE] = target, source
    return count + 1


@kernel
def linked_sums(rows: Array, links: Array, size: int, side: int) -> Array:
    """For each of `size` numbers on this side of the links, the sum of the rows that it is linked to."""
    sums = np.zeros((size, WIDTH), np.float32)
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
    sums = np.zeros((n_slots, WIDTH), np.float32)
    for link in range(len(links)):
        add_row(sums, wide(slot_of[links[link, SOURCE]]), gradients, wide(links[link, TARGET]))
    for slot in range(1, n_slots):
        squares[used[slot]] += _squares_of(sums[slot]) / np.float32(WIDTH)
    for slot in range(1, n_slots):
        row, factor = used[slot], np.float32(rate) / np.sqrt(squares[used[slot]])
        for lane in range(table.shape[1]):
            table[row, lane] += factor * sums[slot, lane]
