"""Whether a local score orders versions as the public leaderboard does."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from casmi_eval.comparison.verdict import ALPHA
from casmi_eval.history.tries import Tries
from casmi_eval.history.versions import Version

MIN_POINTS = 5  # With fewer, even a perfect order has a p-value, 2 / n!, above 0.05.
_LEAST_SHARE_TO_TRUST = 0.8  # of the pairs
TOO_FEW, NOT_SHOWN, ROUGH, TRUSTED, REVERSED = "too few", "not shown", "rough", "trusted", "reversed"


class Point(NamedTuple):
    version: Version
    local: float
    public: float


@dataclass(frozen=True)
class Agreement:
    """Of one kind of local score, on one set of molecules."""

    local_score: str  # such as "MRR@25 on panel 2"
    points: list[Point]
    n_untrusted: int  # versions with both scores that are left out
    n_distinct: int  # of the points
    n_pairs: int  # that the public score puts in an order
    n_agreeing: int
    p_value: float | None
    outcome: str


def _outcome(p_value: float, tau: float, share_agreeing: float) -> str:
    if p_value >= ALPHA:
        return NOT_SHOWN
    if tau < 0:
        return REVERSED
    return TRUSTED if share_agreeing >= _LEAST_SHARE_TO_TRUST else ROUGH


def agreement(local_score: str, points: list[Point]) -> Agreement:
    """By Kendall's test. A version that repeats both scores of another is no new evidence, and counts once."""
    trusted = [point for point in points if not point.version.doubts]
    distinct = sorted({(round(point.local, 9), point.public) for point in trusted})
    pairs = [(low, high) for low, high in combinations(distinct, 2) if low[1] != high[1]]
    n_agreeing = sum(low[0] < high[0] and low[1] < high[1] for low, high in pairs)
    p_value, outcome = None, TOO_FEW if len(distinct) < MIN_POINTS else NOT_SHOWN
    if len(distinct) >= MIN_POINTS and pairs and distinct[0][0] != distinct[-1][0]:
        from scipy.stats import kendalltau  # It takes most of a second to import.

        test = kendalltau(*zip(*distinct, strict=True))
        p_value = float(test.pvalue)
        outcome = _outcome(p_value, float(test.statistic), n_agreeing / len(pairs))
    n_untrusted = len(points) - len(trusted)
    return Agreement(local_score, trusted, n_untrusted, len(distinct), len(pairs), n_agreeing, p_value, outcome)


def _local_scores(version: Version, molecule_set: str | None) -> Iterator[tuple[str, float]]:
    measure = f"MRR@{version.run.get('k')}"
    if version.mrr is not None:
        yield f"{measure} on {molecule_set}", version.mrr
    if version.estimate_mrr is not None:
        yield f"{measure} on {molecule_set or 'panels that were not kept'}", version.estimate_mrr
    if version.forecast_mrr is not None:
        yield f"forecast of {measure}", version.forecast_mrr


def agreements(versions: list[Version], all_tries: list[Tries]) -> list[Agreement]:
    """Scores of different kinds, cut-offs, panels or solutions are never put in one order."""
    molecule_sets = {version: tries.name for tries in all_tries for version in tries.versions}
    points: dict[str, list[Point]] = {}
    for version in versions:
        if (public := version.public_score) is not None:
            for local_score, local in _local_scores(version, molecule_sets.get(version)):
                points.setdefault(local_score, []).append(Point(version, local, public))
    return [agreement(local_score, own) for local_score, own in points.items()]
