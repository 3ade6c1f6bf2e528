"""A stochastic ranker given as sampled rankings. One given as tied scores is `match(..., ties="expected")`."""

from collections.abc import Sequence

import numpy as np

from casmi_eval.measures.catalogue import Measure
from casmi_eval.measures.rankings import Floats, Rankings
from casmi_eval.measures.recall_level import RecallLevelMetric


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
