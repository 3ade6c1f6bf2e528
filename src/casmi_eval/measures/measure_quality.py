"""How good a measure is: what it responds to, and how well and how steadily it tells runs apart."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from casmi_eval.measures.comparison import Criterion, verdicts
from casmi_eval.measures.rankings import Flags, Floats, Integers, Rankings
from casmi_eval.measures.significance import Groups, check_seed, group_totals, has_too_few_groups

SIGNIFICANCE_LEVEL = 0.05
LABEL_FRACTIONS = (0.75, 0.5, 0.25)
N_LABEL_DRAWS = 10


def recall_orientation(measure: Callable[[Rankings], Floats], n_items: int, n_relevant: int) -> float:
    """The loss when the last relevant item of an ideal ranking falls to the bottom."""
    top = list(range(1, n_relevant))
    return _loss(measure, [*top, n_relevant], [*top, n_items], n_items)


def precision_orientation(measure: Callable[[Rankings], Floats], n_items: int, n_relevant: int) -> float:
    """The loss when the first relevant item falls from the top to join the others at the bottom."""
    bottom = list(range(n_items - n_relevant + 1, n_items + 1))
    return _loss(measure, [1, *bottom[1:]], bottom, n_items)


def _loss(measure: Callable[[Rankings], Floats], before: list[int], after: list[int], n_items: int) -> float:
    old, new = (measure(Rankings.from_ranks(ranks, n_items=n_items))[0] for ranks in (before, after))
    return float(abs(old - new))


def tie_rate(outcomes: Integers) -> float:
    """The share of comparisons, a query and a pair of runs each, that are ties."""
    return float((outcomes == 0).mean())


def agreement(first: Integers, second: Integers) -> float | None:
    """Of the comparisons that either measure decides, the share that both decide the same way."""
    decided = (first != 0) | (second != 0)
    return float((first == second)[decided].mean()) if decided.any() else None


def stability(criterion: Criterion, runs: Sequence[Rankings], fraction: float, *, seed: int = 0) -> float | None:
    """Of the comparisons decided with all labels, the share decided the same way with this fraction of them."""
    full = verdicts(criterion(runs))
    if not full.any():
        return None
    generator = np.random.default_rng(seed)
    unchanged = []
    for _ in range(N_LABEL_DRAWS):
        kept = _kept_labels(runs[0], fraction, generator)
        thinned = verdicts(criterion([run.only(kept[run.labels]) for run in runs]))
        unchanged.append((thinned == full)[full != 0].mean())
    return float(np.mean(unchanged))


def _kept_labels(run: Rankings, fraction: float, generator: np.random.Generator) -> Flags:
    """By label: a random part of each query's relevant items, rounded up so that none is left without."""
    lots = generator.random(run.labels.max() + 1)
    shuffled = run.labels[np.lexsort((lots[run.labels], run.queries))]
    kept = np.zeros(len(lots), dtype=bool)
    kept[shuffled] = run.levels <= np.ceil(fraction * run.n_relevant[run.queries])
    return kept


def tukey_hsd(merits: Floats) -> Flags:
    """For each pair of runs (rows), whether their means differ under Tukey's HSD with queries (columns) as blocks."""
    n_runs, n_queries = merits.shape
    means = merits.mean(axis=1)
    residuals = merits - means[:, None] - merits.mean(axis=0) + means.mean()
    degrees_of_freedom = (n_runs - 1) * (n_queries - 1)
    standard_error = np.sqrt((residuals**2).sum() / degrees_of_freedom / n_queries)
    first, second = np.triu_indices(n_runs, 1)
    exceeds = np.abs(means[first] - means[second]) > _critical_range(n_runs, degrees_of_freedom) * standard_error
    return exceeds & (verdicts(means[:, None])[:, 0] != 0)


@cache
def _critical_range(n_runs: int, degrees_of_freedom: int) -> float:
    from scipy.stats import studentized_range

    return float(studentized_range.isf(SIGNIFICANCE_LEVEL, n_runs, degrees_of_freedom))


def discriminative_power(merits: Floats, groups: Groups | None = None) -> float | None:
    """The share of pairs of runs that differ significantly. A group of queries is one block.

    None with one query, which shows no spread, or with too few groups.
    """
    blocks = np.array([group_totals(row, groups) for row in merits])
    if blocks.shape[1] < 2 or has_too_few_groups(merits.shape[1], blocks.shape[1]):
        return None
    return float(tukey_hsd(blocks).mean())


def judge_measures(
    runs: Sequence[Rankings], by: Mapping[str, Criterion], *, seed: int = 0, groups: Groups | None = None
) -> list[dict[str, Any]]:
    """Judge each criterion on two or more runs of the same queries."""
    check_seed(seed)
    merits = {name: criterion(runs) for name, criterion in by.items()}
    outcomes = {name: verdicts(values) for name, values in merits.items()}
    return [
        {
            "measure": name,
            "discriminative_power": discriminative_power(merits[name], groups),
            "tie_rate": tie_rate(outcomes[name]),
            "stability": {str(kept): stability(criterion, runs, kept, seed=seed) for kept in LABEL_FRACTIONS},
            "agreement": {other: agreement(outcomes[name], outcomes[other]) for other in by if other != name},
        }
        for name, criterion in by.items()
    ]
