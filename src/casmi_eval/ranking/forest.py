"""Apply LightGBM's trees in a kernel, with LightGBM's own results.

LightGBM walks each tree for one row at a time, and the processor guesses many of its turns wrong. Here a block of rows
passes each split together, without a branch.
"""

import re
from functools import partial
from typing import NamedTuple

import numpy as np

from casmi_eval.support.arrays import Array, offsets_of
from casmi_eval.support.compiled import kernel
from casmi_eval.support.parallel import map_threads

_ROWS_A_BLOCK, _ROWS_A_TASK = 512, 2**15
# The bits of a split's `decision_type`. The others mark categories and zeros as missing, which no ranker has.
_MISSING_GOES_LEFT, _KNOWS_MISSING = 2, 8


class Forest(NamedTuple):
    """Its trees lie end to end. A split's children are later splits of its tree, or its leaves from -1 down."""

    leaf_starts: Array  # by tree and one more. A tree has one split less than it has leaves.
    leaf_values: Array
    feature: Array
    threshold: Array  # the largest single-precision value that goes left
    missing_goes_left: Array
    left: Array
    right: Array

    @classmethod
    def read(cls, model: str) -> "Forest":
        """From the text that LightGBM saves."""

        def numbers(name: str, kind: type) -> Array:
            return np.array(" ".join(re.findall(f"\n{name}=(.*)", model)).split(), kind)

        decision, exact = numbers("decision_type", np.int32), numbers("threshold", float)
        if (decision & ~(_MISSING_GOES_LEFT | _KNOWS_MISSING)).any():
            raise ValueError("the trees have splits of another kind than a ranker's")
        with np.errstate(over="ignore"):
            rounded = exact.astype(np.float32)
        return cls(
            leaf_starts=offsets_of(numbers("num_leaves", np.int64)),
            leaf_values=numbers("leaf_value", float),
            feature=numbers("split_feature", np.int32),
            threshold=np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded),
            # A split that never met a missing value takes it for 0.
            missing_goes_left=np.where(decision & _KNOWS_MISSING, decision & _MISSING_GOES_LEFT > 0, exact >= 0),
            left=numbers("left_child", np.int32),
            right=numbers("right_child", np.int32),
        )

    def predict(self, features: Array, threads: int) -> Array:
        """The sum of the trees for each row of single-precision `features`."""
        if features.dtype != np.float32 or features.shape[1] <= self.feature.max(initial=-1):
            raise ValueError("the features are not those that the trees were trained on")
        tasks = np.array_split(features, len(features) // _ROWS_A_TASK + 1)
        return np.concatenate(list(map_threads(partial(_predict, self), tasks, threads, "Ranking")))


@kernel
def _add_trees(forest: Forest, by_feature: Array, sums: Array) -> None:
    at = np.empty(len(sums), np.int32)
    for tree in range(len(forest.leaf_starts) - 1):
        first_leaf = forest.leaf_starts[tree]
        n_splits = forest.leaf_starts[tree + 1] - first_leaf - 1
        for row in range(len(at)):
            at[row] = 0 if n_splits else -1
        for number in range(n_splits):
            split, own = first_leaf - tree + number, np.int32(number)
            values, threshold = by_feature[forest.feature[split]], forest.threshold[split]
            left, right, if_missing = forest.left[split], forest.right[split], forest.missing_goes_left[split]
            for row in range(len(at)):
                value, here = values[row], at[row]
                child = left if (value <= threshold) | (np.isnan(value) & if_missing) else right
                at[row] = child if here == own else here
        for row in range(len(at)):
            sums[row] += forest.leaf_values[np.uint64(first_leaf + ~at[row])]


def _predict(forest: Forest, features: Array) -> Array:
    sums = np.zeros(len(features))
    for start in range(0, len(features), _ROWS_A_BLOCK):
        block = slice(start, start + _ROWS_A_BLOCK)
        _add_trees(forest, features[block].T.copy(), sums[block])
    return sums
