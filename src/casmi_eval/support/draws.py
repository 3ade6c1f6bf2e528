"""Random draws that belong to things, not to their places in a table.

A generator's numbers go to whatever comes next, so one row more or less changes every later draw. Here each thing has a
hash, and its draw depends on that, the seed and the draw's purpose alone.
"""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
from numpy.typing import ArrayLike

from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel

# The constants of the SplitMix64 generator.
_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_FIRST_FACTOR, _SECOND_FACTOR = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_STEPS_A_DOUBLING = 16


def _scrambled(values: Array) -> Array:
    values = (values ^ values >> np.uint64(30)) * _FIRST_FACTOR
    values = (values ^ values >> np.uint64(27)) * _SECOND_FACTOR
    return values ^ values >> np.uint64(31)


_scrambled_in_a_kernel = kernel(_scrambled)


def _unsigned(hashes: ArrayLike) -> Array:
    return np.atleast_1d(hashes).astype(np.uint64)


def paired(first: ArrayLike, second: ArrayLike) -> Array:
    """Return a hash of each pair of hashes or whole numbers."""
    return _scrambled(_scrambled(_unsigned(first) + _STRIDE) + _unsigned(second))


@kernel
def _fill_rows(hashes: Array, table: Array) -> None:
    for row in range(len(hashes)):
        for column in range(table.shape[1]):
            bits = _scrambled_in_a_kernel(hashes[row] + np.uint64(column) * _STRIDE)
            table[row, column] = np.float32(bits >> np.uint64(40)) * np.float32(2.0**-24)


@dataclass(frozen=True)
class Draws:
    """`things` are hashes, or any whole numbers that stay with a thing when others come and go."""

    seed: int
    purpose: tuple[str | int, ...] = ()

    def about(self, *purpose: str | int) -> "Draws":
        """Return draws that are independent of these, and of those about anything else."""
        return Draws(self.seed, (*self.purpose, *purpose))

    def hashes(self, things: ArrayLike) -> Array:
        text = " ".join(map(str, (self.seed, *self.purpose)))
        salt = np.frombuffer(blake2b(text.encode(), digest_size=8).digest(), "<u8")
        return paired(salt, things)

    def order(self, things: ArrayLike) -> Array:
        """Return the places that shuffle them. Any two keep their order, whatever others there are."""
        return np.argsort(self.hashes(things), kind="stable")

    def uniform(self, things: ArrayLike, low: float = 0.0, high: float = 1.0) -> Array:
        return low + (high - low) * 2.0**-53 * (self.hashes(things) >> np.uint64(11))

    def below(self, things: ArrayLike, limits: ArrayLike) -> Array:
        """Draw for each thing a whole number from 0 to just below its limit."""
        return (self.hashes(things) % _unsigned(limits)).astype(np.int64)

    def uniform_rows(self, things: ArrayLike, n_columns: int) -> Array:
        """Draw for each thing a row of single-precision numbers from 0 to 1."""
        hashes = self.hashes(things)
        table = np.empty((len(hashes), n_columns), np.float32)
        _fill_rows(hashes, table)
        return table


def rounded_up(count: int) -> int:
    """Round up by at most a sixteenth, so that a size derived from a count seldom moves when the count does."""
    step = max(1, 2 ** (count.bit_length() - 1) // _STEPS_A_DOUBLING) if count else 1
    return -(-count // step) * step
