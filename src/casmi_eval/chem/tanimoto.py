"""The Tanimoto similarity of packed fingerprints."""

import numpy as np

from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

_PAIRS, _FOURS, _BYTES, _SUM = (np.uint64(int(digits * 8, 16)) for digits in ("55", "33", "0f", "01"))


@kernel
def shared_bits(first: Array, second: Array) -> int:
    """How many bits are set in both of two packed fingerprints."""
    total = np.uint64(0)
    for word in range(len(first)):
        # The compiler knows this as the processor's count of set bits.
        bits = first[word] & second[word]
        bits -= bits >> np.uint64(1) & _PAIRS
        bits = (bits & _FOURS) + (bits >> np.uint64(2) & _FOURS)
        total += ((bits + (bits >> np.uint64(4))) & _BYTES) * _SUM >> np.uint64(56)
    return wide(total)


@kernel
def _fill(first: Array, second: Array, similarities: Array) -> None:
    sizes = np.zeros(len(second), np.int64)
    for column in range(len(second)):
        sizes[column] = shared_bits(second[column], second[column])
    for row in range(len(first)):
        size = shared_bits(first[row], first[row])
        for column in range(len(second)):
            shared = shared_bits(first[row], second[column])
            similarities[row, column] = np.float32(shared) / np.float32(max(1, size + sizes[column] - shared))


def tanimoto(first: Array, second: Array) -> Array:
    """Of each fingerprint in `first` to each in `second`."""
    similarities = np.zeros((len(first), len(second)), np.float32)
    _fill(np.ascontiguousarray(first), np.ascontiguousarray(second), similarities)
    return similarities
