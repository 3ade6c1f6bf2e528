"""Which items to judge, when not all can be."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from casmi_eval.measures.records import Records
from casmi_eval.measures.relevant_ranks import top_documents
from casmi_eval.support.errors import InputError

Pooling = Literal["union", "intersection", "sample"]


def pool_runs(runs: Sequence[Records], depth: int, method: Pooling = "union", *, seed: int = 0) -> dict[str, list[str]]:
    """Per query, sorted: the top `depth` of any run, that of every run, or `depth` drawn from all that any holds."""
    if method not in get_args(Pooling):
        raise InputError(f"a pool is made by {', '.join(get_args(Pooling))}, not by {method!r}")
    if depth < 1:
        raise InputError(f"a pool's depth must be at least 1, not {depth}")
    tops = [top_documents(run, len(run.values) if method == "sample" else depth) for run in runs]
    generator = np.random.default_rng(seed)
    pools = {}
    for query_id in sorted({query_id for top in tops for query_id in top}):
        documents = [set(top.get(query_id, ())) for top in tops]
        pool = sorted(set.intersection(*documents) if method == "intersection" else set.union(*documents))
        if method == "sample" and len(pool) > depth:
            pool = [pool[index] for index in np.sort(generator.choice(len(pool), depth, replace=False))]
        pools[query_id] = pool
    return pools
