"""Where the relevant items of each query stand in a run: the one structure that every measure reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import lgamma

import numpy as np
from numpy.typing import ArrayLike, NDArray

from casmi_eval.support.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Rankings:
    """One entry per relevant item, sorted by query and then rank. `from_ranks` and `match` build it."""

    query_ids: list[str]
    n_retrieved: Integers  # per query
    n_items: int | None  # the size of the collection, if known
    queries: Integers  # index into query_ids
    ranks: Floats  # infinite if not retrieved; in a shuffled tie, the first rank of the tie
    tie_sizes: Integers  # how many items, relevant or not, are shuffled together; 1 for a fixed rank
    grades: Floats
    labels: Integers  # which judgement the entry is: the same item has the same label in every run

    @classmethod
    def from_ranks(
        cls, ranks: Sequence[float], *, grades: Sequence[float] | None = None, n_items: int | None = None
    ) -> "Rankings":
        """One query whose whole collection was ranked, but for relevant items given an infinite rank."""
        given = np.asarray(ranks, dtype=float)
        found = given[np.isfinite(given)]
        if not (given >= 1).all() or (found % 1).any() or len(set(found)) < len(found):
            raise InputError(f"ranks must be distinct whole numbers from 1, but are {list(ranks)}")
        n_retrieved = max(found.max(initial=0), (n_items or 0) - (len(given) - len(found)))
        order = np.argsort(given, kind="stable")
        ones = np.ones(len(given), dtype=np.int64)
        gains = np.asarray(ones if grades is None else grades, dtype=float)
        return cls(["query"], np.array([int(n_retrieved)]), n_items, 0 * ones, given[order], ones, gains[order], order)

    def __post_init__(self) -> None:
        if self.n_items is not None and (self.n_known > self.n_items).any():
            query = int(self.n_known.argmax())
            raise InputError(
                f"the collection is said to hold {self.n_items} items, but query {self.query_ids[query]!r} has "
                f"{self.n_known[query]} that are retrieved or relevant; give the full size"
            )

    @cached_property
    def n_relevant(self) -> Integers:
        return np.bincount(self.queries, minlength=len(self.query_ids))

    @cached_property
    def n_found(self) -> Integers:
        """Per query, the relevant items that were retrieved."""
        return np.bincount(self.queries[np.isfinite(self.ranks)], minlength=len(self.query_ids))

    @cached_property
    def n_known(self) -> Integers:
        """Per query, the items that are retrieved or relevant: the least that the collection can hold."""
        return self.n_retrieved + self.n_relevant - self.n_found

    @cached_property
    def levels(self) -> Integers:
        """Per entry, j: it is the j-th relevant item of its query."""
        starts = np.cumsum(self.n_relevant) - self.n_relevant
        return np.arange(1, len(self.queries) + 1) - starts[self.queries]

    @property
    def is_shuffled(self) -> bool:
        return bool((self.tie_sizes > 1).any())

    def total(self, terms: ArrayLike) -> Floats:
        """Sum a value of each entry by query."""
        weights = np.asarray(terms, dtype=float)
        return np.bincount(self.queries, weights, minlength=len(self.query_ids)).astype(float)

    def only(self, keep: Flags) -> "Rankings":
        """The same run, if just these entries were relevant."""
        columns = ("queries", "ranks", "tie_sizes", "grades", "labels")
        return replace(self, **{name: getattr(self, name)[keep] for name in columns})

    def completed(self) -> "Rankings":
        """Give u unretrieved relevant items the last u ranks. If the collection's size is unknown, they stay unseen."""
        if self.n_items is None:
            return self
        at_bottom = self.n_items - self.n_relevant[self.queries] + self.levels
        ranks = np.where(np.isfinite(self.ranks), self.ranks, at_bottom)
        return replace(self, ranks=ranks, n_retrieved=np.full_like(self.n_retrieved, self.n_items))

    def retrieved_ranks(self) -> list[list[int]]:
        """Per query, the ascending ranks of the retrieved relevant items."""
        self.require_fixed_order("a list of ranks")
        ranks = self.ranks[np.isfinite(self.ranks)].astype(np.int64).tolist()
        return [ranks[end - count : end] for end, count in zip(np.cumsum(self.n_found), self.n_found, strict=True)]

    def require_fixed_order(self, purpose: str) -> None:
        if self.is_shuffled:
            raise InputError(f"{purpose} needs one fixed order; break ties by 'trec', 'worst' or 'best'")

    def exposed(self, exposure: Callable[[Floats], ArrayLike], cutoff: float | NDArray = np.inf) -> Floats:
        """Per entry, e(pj), or its exact expectation in a shuffled tie; 0 past the cut-off, which may be per query."""
        cutoffs = np.broadcast_to(cutoff, len(self.query_ids))[self.queries]
        seen = np.isfinite(self.ranks) & (self.ranks <= cutoffs)
        values = np.zeros(len(self.ranks))
        fixed = seen & (self.tie_sizes == 1)
        values[fixed] = exposure(self.ranks[fixed])
        entries = np.flatnonzero(seen & ~fixed)
        if not len(entries):
            return values

        # Of a tie's other items, the number ahead of its t-th relevant one is negative hypergeometric.
        log_factorials = np.array([lgamma(n + 1) for n in range(self.tie_sizes.max() + 1)])

        def log_orders(first: Integers | int, second: Integers) -> Floats:
            return log_factorials[first + second] - log_factorials[first] - log_factorials[second]

        ties = self._ties
        counts = np.bincount(ties)
        relevant = counts[ties]
        before = np.arange(len(ties)) - (np.cumsum(counts) - counts)[ties]
        after, others = relevant - before - 1, self.tie_sizes - relevant
        log_all_orders = log_orders(relevant, others)
        for ahead in range(others[entries].max() + 1):
            ranks = self.ranks[entries] + before[entries] + ahead
            possible = (ahead <= others[entries]) & (ranks <= cutoffs[entries])
            entries, ranks = entries[possible], ranks[possible]
            if not len(entries):
                break
            log_ways = log_orders(ahead, before[entries]) + log_orders(others[entries] - ahead, after[entries])
            values[entries] += np.exp(log_ways - log_all_orders[entries]) * np.asarray(exposure(ranks))
        return values

    def shared_in_ties(self, values: Floats) -> Floats:
        """Per entry, the expected value of the item that ends up at its level."""
        return (np.bincount(self._ties, values) / np.bincount(self._ties))[self._ties]

    @cached_property
    def _ties(self) -> Integers:
        """Per entry, the number of its tie; an entry with a fixed rank has one to itself."""
        is_first = self.tie_sizes == 1
        is_first[:1] = True
        is_first[1:] |= (self.queries[1:] != self.queries[:-1]) | (self.ranks[1:] != self.ranks[:-1])
        return np.cumsum(is_first) - 1


def ratio(numerators: ArrayLike, denominators: ArrayLike) -> Floats:
    """Divide, giving 0 where there is nothing to divide by, as trec_eval does."""
    top, bottom = np.broadcast_arrays(np.asarray(numerators, dtype=float), np.asarray(denominators, dtype=float))
    return np.divide(top, bottom, out=np.zeros(top.shape), where=bottom != 0)
