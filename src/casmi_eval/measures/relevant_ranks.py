"""Order a run to find its relevant items or its top, in batches of whole queries so that large runs stay fast."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.measures.rankings import Floats, Integers, Rankings
from casmi_eval.measures.records import Records
from casmi_eval.measures.significance import check_seed
from casmi_eval.support.errors import InputError

Ties = Literal["trec", "expected", "worst", "best"]
Pooling = Literal["union", "intersection", "sample"]  # of the items to judge, when not all can be
_ROWS_PER_BATCH = 30_000


@dataclass(frozen=True)
class Match:
    rankings: Rankings
    unjudged_queries: list[str]  # in the run alone, so not scored
    tied_queries: list[str]  # a relevant item has the score of another item


class _ByQuery:
    """The rows of each query, with the queries numbered as in `query_ids`."""

    def __init__(self, records: Records, query_ids: pa.Array) -> None:
        self.records = records
        self.queries = pc.index_in(records.query_ids, value_set=query_ids).to_numpy()
        self.starts = np.concatenate([[0], np.cumsum(np.bincount(self.queries, minlength=len(query_ids)))])
        self._order = np.argsort(self.queries, kind="stable")
        is_grouped = (self.queries[1:] >= self.queries[:-1]).all()
        self._doc_ids = records.doc_ids if is_grouped else records.doc_ids.take(self._order)

    def batch(self, first: int, stop: int) -> tuple[Integers, Integers, pa.Array]:
        """The row numbers, queries and documents of a range of queries."""
        span = slice(self.starts[first], self.starts[stop])
        rows = self._order[span]
        return rows, self.queries[rows].astype(np.int64), self._doc_ids[span].combine_chunks()

    def refuse_repeats(self, rows: Integers, keys: Integers) -> None:
        if (np.diff(np.sort(keys)) == 0).any():
            repeats = np.delete(rows, np.unique(keys, return_index=True)[1])
            raise self.records.error(repeats.min(), "the document is repeated; list it once for each query")


def match(qrels: Records, run: Records, *, n_items: int | None = None, ties: Ties = "trec") -> Match:
    """Rank by falling score. Every judged query is kept, in the order of the judgements."""
    if ties not in get_args(Ties):
        raise InputError(f"ties must be one of {', '.join(get_args(Ties))}, not {ties!r}")
    for row in np.flatnonzero(np.isinf(qrels.values))[:1]:
        raise qrels.error(row, "a grade must be finite")
    judged_ids = pc.unique(qrels.query_ids)
    all_ids = pc.unique(pa.concat_arrays([judged_ids, pc.unique(run.query_ids)]))
    judged, retrieved = _ByQuery(qrels, all_ids), _ByQuery(run, all_ids)

    ranks = np.full(len(qrels.values), np.inf)
    tie_sizes = np.ones(len(ranks), dtype=np.int64)
    for first, stop in _batches(judged.starts + retrieved.starts):
        labels, label_queries, label_docs = judged.batch(first, stop)
        rows, queries, docs = retrieved.batch(first, stop)
        codes = pa.concat_arrays([label_docs, docs]).dictionary_encode().indices.to_numpy()
        label_keys, keys = np.split(np.concatenate([label_queries, queries]) * len(codes) + codes, [len(labels)])
        judged.refuse_repeats(labels, label_keys)
        retrieved.refuse_repeats(rows, keys)

        relevant = qrels.values[labels] > 0
        found = pc.index_in(pa.array(keys), value_set=pa.array(label_keys[relevant])).fill_null(-1).to_numpy()
        row_labels = np.append(labels[relevant], -1)[found]
        grades = np.append(qrels.values[labels[relevant]], 0.0)[found]
        scores = _comparable(run, rows, ties)
        order = _order(queries, scores, docs, grades, ties)
        tie_starts, sizes = _ties(queries, scores[order])
        places = np.flatnonzero(row_labels[order] >= 0)
        query_starts = retrieved.starts[queries[places]] - retrieved.starts[first]
        ranks[row_labels[order[places]]] = (tie_starts[places] if ties == "expected" else places) - query_starts + 1
        tie_sizes[row_labels[order[places]]] = sizes[places]

    entries = np.flatnonzero(qrels.values > 0)
    entries = entries[np.lexsort((ranks[entries], judged.queries[entries]))]
    rankings = Rankings(
        query_ids=judged_ids.to_pylist(),
        n_retrieved=np.diff(retrieved.starts)[: len(judged_ids)],
        n_items=n_items,
        queries=judged.queries[entries].astype(np.int64),
        ranks=ranks[entries],
        tie_sizes=tie_sizes[entries] if ties == "expected" else np.ones_like(entries),
        grades=qrels.values[entries],
        labels=entries,
    )
    tied = [rankings.query_ids[query] for query in np.unique(judged.queries[tie_sizes > 1])]
    return Match(rankings, all_ids[len(judged_ids) :].to_pylist(), tied)


def pool_runs(runs: Sequence[Records], depth: int, method: Pooling = "union", *, seed: int = 0) -> dict[str, list[str]]:
    """Per query, sorted: the top `depth` of any run, that of every run, or `depth` drawn from all that any holds."""
    check_seed(seed)
    if method not in get_args(Pooling):
        raise InputError(f"a pool is made by {', '.join(get_args(Pooling))}, not by {method!r}")
    if depth < 1:
        raise InputError(f"a pool's depth must be at least 1, not {depth}")
    tops = [_top_documents(run, len(run.values) if method == "sample" else depth) for run in runs]
    generator = np.random.default_rng(seed)
    pools = {}
    for query_id in sorted({query_id for top in tops for query_id in top}):
        documents = [set(top.get(query_id, ())) for top in tops]
        pool = sorted(set.intersection(*documents) if method == "intersection" else set.union(*documents))
        if method == "sample" and len(pool) > depth:
            pool = [pool[index] for index in np.sort(generator.choice(len(pool), depth, replace=False))]
        pools[query_id] = pool
    return pools


def _top_documents(run: Records, depth: int) -> dict[str, list[str]]:
    """Per query, its first documents, best first."""
    query_ids = pc.unique(run.query_ids)
    retrieved = _ByQuery(run, query_ids)
    tops = {}
    for query, query_id in enumerate(query_ids.to_pylist()):
        rows, queries, docs = retrieved.batch(query, query + 1)
        retrieved.refuse_repeats(rows, docs.dictionary_encode().indices.to_numpy())
        order = _order(queries, _comparable(run, rows, "trec"), docs, np.zeros(len(rows)), "trec")
        tops[query_id] = docs.take(order[:depth]).to_pylist()
    return tops


def _batches(row_starts: Integers) -> Iterator[tuple[int, int]]:
    edges = np.searchsorted(row_starts, np.arange(0, row_starts[-1], _ROWS_PER_BATCH))
    return pairwise(np.unique([*edges, len(row_starts) - 1]).tolist())


def _comparable(run: Records, rows: Integers, ties: Ties) -> Floats:
    if not (run.is_trec_file and ties == "trec"):
        return run.values[rows]
    with np.errstate(over="ignore"):  # trec_eval keeps scores in single precision, so nearer ones tie.
        return run.values[rows].astype(np.float32).astype(np.float64)


def _order(queries: Integers, scores: Floats, docs: pa.Array, grades: Floats, ties: Ties) -> Integers:
    if ((scores[1:] < scores[:-1]) | (queries[1:] != queries[:-1])).all():
        return np.arange(len(scores))
    keys = [("query", "ascending"), ("score", "descending"), ("document", "descending")]
    if ties in ("worst", "best"):
        keys.insert(2, ("grade", "ascending" if ties == "worst" else "descending"))
    batch = pa.record_batch({"query": queries, "score": scores, "grade": grades, "document": docs})
    return pc.sort_indices(batch, sort_keys=keys).to_numpy().astype(np.int64)


def _ties(queries: Integers, scores: Floats) -> tuple[Integers, Integers]:
    """For each of the ordered rows, the first row of its tie and the tie's size."""
    is_first = np.ones(len(scores), dtype=bool)
    is_first[1:] = (scores[1:] != scores[:-1]) | (queries[1:] != queries[:-1])
    starts = np.flatnonzero(is_first)
    sizes = np.diff(starts, append=len(scores))
    return np.repeat(starts, sizes), np.repeat(sizes, sizes)
