"""Which of two rankings is better, without reducing either to a number. +1 favours the first, -1 the second."""

from collections.abc import Iterable
from math import inf


def lexirecall(first_ranks: Iterable[float], second_ranks: Iterable[float]) -> int:
    """More relevant items retrieved wins, else the smaller rank at the deepest level where the two differ."""
    first, second = sorted(first_ranks, reverse=True), sorted(second_ranks, reverse=True)
    return _smaller([-len(first), *first], [-len(second), *second])


def lexiprecision(first_ranks: Iterable[float], second_ranks: Iterable[float]) -> int:
    """The smaller rank at the shallowest level where the two differ wins; an unretrieved item loses to any."""
    return _smaller([*sorted(first_ranks), inf], [*sorted(second_ranks), inf])


PREFERENCES = {"lexirecall": lexirecall, "lexiprecision": lexiprecision}


def leximin(first_utilities: Iterable[float], second_utilities: Iterable[float]) -> int:
    """The higher worst utility wins; if they are equal the second worst decides, and so on."""
    first, second = sorted(first_utilities), sorted(second_utilities)
    if len(first) != len(second):
        raise ValueError(f"leximin needs as many utilities on each side, but got {len(first)} and {len(second)}")
    if any(utility != utility for utility in first + second):
        raise ValueError("leximin cannot order a utility of NaN")
    return _smaller(second, first)


def _smaller(first: list[float], second: list[float]) -> int:
    return int(first < second) - int(second < first)
