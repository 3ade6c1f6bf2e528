"""Several runs of the same queries: as rivals under a measure or a preference, or as samples of one ranker.

A stochastic ranker that is given as tied scores is `match(..., ties="expected")`.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from casmi_eval.measures.catalogue import Measure
from casmi_eval.measures.preferences import PREFERENCES
from casmi_eval.measures.rankings import Floats, Integers, Rankings
from casmi_eval.measures.recall_level import RecallLevelMetric
from casmi_eval.measures.significance import PairedTest, holm

# From runs to their merits: a row per run, a column per query, and higher is better.
Criterion = Callable[[Sequence[Rankings]], Floats]
# Values that are equal on paper can differ by rounding. The bound is relative, as RBP and TSE can be tiny.
RELATIVE_TOLERANCE = 1e-12


def criteria(measures: Mapping[str, Measure], *, lexicographic: bool = True) -> dict[str, Criterion]:
    found: dict[str, Criterion] = {name: partial(_merits, measure) for name, measure in measures.items()}
    if lexicographic:
        found |= {name: partial(_win_rates, preference) for name, preference in PREFERENCES.items()}
    return found


def _merits(measure: Measure, runs: Sequence[Rankings]) -> Floats:
    return np.array([measure(run) for run in runs]) * (-1 if measure.lower_is_better else 1)


def _win_rates(preference: Callable[[list[int], list[int]], int], runs: Sequence[Rankings]) -> Floats:
    """The share of the other runs that each beats, a tie counting half. It orders runs as the preference does."""
    ranks = [run.retrieved_ranks() for run in runs]
    net_wins = np.zeros((len(runs), len(runs[0].query_ids)))
    for first, second in combinations(range(len(runs)), 2):
        outcomes = np.array(list(map(preference, ranks[first], ranks[second])))
        net_wins[first] += outcomes
        net_wins[second] -= outcomes
    return 0.5 + net_wins / (2 * max(1, len(runs) - 1))


def verdicts(merits: Floats) -> Integers:
    """+1, 0 or -1, with a row per pair of runs in the order of `itertools.combinations` and a column per query."""
    first, second = (merits[side] for side in np.triu_indices(len(merits), 1))
    tied = np.isclose(first, second, rtol=RELATIVE_TOLERANCE, atol=0)
    return np.where(tied, 0, np.sign(first - second)).astype(np.int64)


def compare_runs(runs: Mapping[str, Rankings], by: Mapping[str, Criterion]) -> list[dict[str, Any]]:
    """For each criterion and pair of runs, the first's wins, ties and losses, and a sign test."""
    rows = []
    for name, criterion in by.items():
        tests = [PairedTest(outcomes.astype(float)) for outcomes in verdicts(criterion(list(runs.values())))]
        corrected = holm([test.sign_p_value for test in tests])
        for (first, second), test, holm_p_value in zip(combinations(runs, 2), tests, corrected, strict=True):
            p_values = {"p_value": test.sign_p_value, "holm_p_value": holm_p_value}
            rows.append({"measure": name, "first": first, "second": second, **test.tally, **p_values})
    return rows


def expected_value(measure: Measure, samples: Sequence[Rankings]) -> Floats:
    """Per query, the mean over samples. For the worst-off user or provider, the least expected utility of any."""
    if not (measure.worst and isinstance(measure.formula, RecallLevelMetric)):
        return np.mean([measure(sample) for sample in samples], axis=0)
    metric = measure.formula
    rows = []
    for sample in samples:
        sample.require_fixed_order("a sampled ranking")
        complete = measure.relevant_part(sample).completed()
        exposures = complete.exposed(metric.exposure) * (sample.n_retrieved > 0)[complete.queries]
        rows.append(exposures[np.lexsort((complete.labels, complete.queries))])
    worst = np.zeros(len(complete.query_ids))
    for query, items in enumerate(np.split(np.array(rows), np.cumsum(complete.n_relevant)[:-1], axis=1)):
        if items.size:
            worst[query] = metric.worst_user_in_samples(items) if measure.worst == "user" else items.mean(axis=0).min()
    return worst


def worst_value(measure: Measure, samples: Sequence[Rankings]) -> Floats:
    """Per query, the value of its worst sample."""
    values = np.array([measure(sample) for sample in samples])
    return values.max(axis=0) if measure.lower_is_better else values.min(axis=0)
