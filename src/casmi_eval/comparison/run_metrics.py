"""Ranking measures of any runs against any judgements: the Python side of `casmi-eval metrics`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from casmi_eval.io.rankings.ranked_lists import Source, named_runs, read_qrels, read_run
from casmi_eval.io.rankings.trec import TrecRecords
from casmi_eval.measures import measure_quality as judging
from casmi_eval.measures.catalogue import Measure, as_measure
from casmi_eval.measures.comparison import compare_runs, criteria, expected_value, worst_value
from casmi_eval.measures.precision_recall import Curve
from casmi_eval.measures.rankings import Floats, Rankings
from casmi_eval.measures.recall_level import RecallLevelMetric
from casmi_eval.measures.records import Records
from casmi_eval.measures.relevant_ranks import Match, Pooling, Ties, match, pool_runs
from casmi_eval.support.errors import InputError

DEFAULT_MEASURES = ("map", "ndcg@10", "mrr")
Runs = Source | Sequence[Source] | Mapping[str, Source]


@dataclass(frozen=True, eq=False, repr=False)
class Metrics:
    """The measures of some runs. `notes` tells of queries that were left out, counted as 0 or decided by a tie."""

    notes: list[str]
    _runs: dict[str, Rankings]
    _measures: dict[str, Measure]
    _values: dict[str, dict[str, Floats]]

    @property
    def means(self) -> dict[str, dict[str, float]]:
        """By run, then by measure."""
        return {run: {name: float(v.mean()) for name, v in values.items()} for run, values in self._values.items()}

    def table(self) -> pd.DataFrame:
        """The means, a row per run."""
        return pd.DataFrame.from_dict(self.means, orient="index").rename_axis("run")

    def per_query(self) -> pd.DataFrame:
        """A row per run and judged query."""
        tables = {run: pd.DataFrame(values, self._first.query_ids) for run, values in self._values.items()}
        return pd.concat(tables, names=["run", "query_id"])

    def compare(self) -> pd.DataFrame:
        """Wins, ties, losses and a sign test for each pair of runs, by each measure, lexirecall and lexiprecision."""
        return pd.DataFrame(compare_runs(self._runs, self._criteria))

    def judge(self, *, seed: int = 0) -> pd.DataFrame:
        """A row per measure: how well it tells these runs apart, how steadily, and how far it agrees with the rest."""
        rows = judging.judge_measures(list(self._runs.values()), self._criteria, seed=seed)
        for row in rows:
            row["agreement"][row["measure"]] = None  # A lone measure must have its column too.
        table = pd.json_normalize([row | self._orientation(row["measure"]) for row in rows], sep=" ")
        agreements = [f"agreement {name}" for name in self._criteria]
        columns = ["measure", *table.columns.drop(["measure", *agreements]), *agreements]
        return table[columns].set_index("measure").astype(float)

    def curves(self) -> pd.DataFrame:
        """A row per run, query and rank: recall, precision (raw and interpolated) and, given `n_items`, fallout."""
        names = ("recall", "precision", "interpolated_precision", "fallout")
        tables = []
        for name, run in self._runs.items():
            sizes = zip(run.retrieved_ranks(), run.n_retrieved, run.n_relevant, strict=True)
            curves = [Curve.from_ranks(ranks, shown, relevant, run.n_items) for ranks, shown, relevant in sizes]
            ranks = [curve.n_accepted for curve in curves]
            query_ids = np.repeat(np.array(run.query_ids, dtype=object), list(map(len, ranks)))
            points = {column: np.concatenate([getattr(curve, column) for curve in curves]) for column in names}
            tables.append(pd.DataFrame({"run": name, "query_id": query_ids, "rank": np.concatenate(ranks), **points}))
        return pd.concat(tables, ignore_index=True)

    def as_samples(self) -> pd.DataFrame:
        """Take the runs as samples of one stochastic ranker: the means of each query's expected and worst value."""
        samples = list(self._runs.values())
        summaries = {"expected": expected_value, "worst": worst_value}
        rows = [[value(measure, samples).mean() for measure in self._measures.values()] for value in summaries.values()]
        return pd.DataFrame(rows, pd.Index(list(summaries), name="value"), list(self._measures))

    def __repr__(self) -> str:
        return "\n".join([self.table().to_string(float_format="{:.4f}".format), *self.notes])

    @property
    def _first(self) -> Rankings:
        return next(iter(self._runs.values()))

    @cached_property
    def _criteria(self) -> dict[str, Any]:
        if len(self._runs) < 2:
            raise InputError("comparing runs or judging measures takes at least two runs, but one was given")
        return criteria(self._measures, lexicographic=not any(run.is_shuffled for run in self._runs.values()))

    def _orientation(self, name: str) -> dict[str, float]:
        """For a query with the median number of relevant items."""
        n_items, counts = self._first.n_items, self._first.n_relevant
        if n_items is None or name not in self._measures or not counts.any():
            return {}
        n_relevant = int(np.median(counts[counts > 0]))
        measure = replace(self._measures[name], min_grade=0.0)
        return {
            "precision_orientation": judging.precision_orientation(measure, n_items, n_relevant),
            "recall_orientation": judging.recall_orientation(measure, n_items, n_relevant),
        }


def metrics(
    qrels: Source,
    runs: Runs,
    measures: str | Sequence[str] | Mapping[str, str | RecallLevelMetric] = DEFAULT_MEASURES,
    *,
    n_items: int | None = None,
    ties: Ties = "trec",
) -> Metrics:
    """Measure one run, a list of runs or runs by name.

    Judgements and runs are TREC files, ranx's JSON, tables such as CSV, DataFrames, or dicts
    `{query: {document: number}}`. `n_items` is the size of the collection. `ties` orders equal scores: as trec_eval
    does, in the `worst` or `best` order, or at random, which gives the exact `expected` value. Bad input raises
    `InputError`.
    """
    names = [measures] if isinstance(measures, str) else measures
    by_name = {str(name): as_measure(names[name] if isinstance(names, Mapping) else name) for name in names}
    if not by_name:
        raise InputError("no measure was given")
    judgements = read_qrels(qrels)
    notes = _comment_notes(judgements)
    matches = {}
    for name, run in named_runs(runs).items():
        results = read_run(run, name)
        notes += _comment_notes(results)
        matches[name] = match(judgements, results, n_items=n_items, ties=ties)
    rankings = {name: found.rankings for name, found in matches.items()}
    values = {run: {name: measure(rankings[run]) for name, measure in by_name.items()} for run in rankings}
    return Metrics([*notes, *_notes(matches, by_name, ties)], rankings, by_name, values)


def judgement_pool(runs: Runs, depth: int, method: Pooling = "union", *, seed: int = 0) -> dict[str, list[str]]:
    """The documents to judge for each query: the `union` or `intersection` of the runs' tops, or a random `sample`."""
    return pool_runs([read_run(run, name) for name, run in named_runs(runs).items()], depth, method, seed=seed)


def _comment_notes(records: Records) -> list[str]:
    if not isinstance(records, TrecRecords) or not records.commented_queries:
        return []
    return [_counted(f"{records.source}: lines that start with # are comments, not queries", records.commented_queries)]


def _counted(text: str, queries: Sequence[str]) -> str:
    return f"{text}: {len(queries)} ({', '.join(map(repr, queries[:3]))}{', ...' * (len(queries) > 3)})"


def _notes(matches: Mapping[str, Match], measures: Mapping[str, Measure], ties: Ties) -> list[str]:
    first = next(iter(matches.values())).rankings
    ids = np.array(first.query_ids, dtype=object)
    found = [("judged queries without a relevant document count as 0", list(ids[first.n_relevant == 0]))]
    uses_bottom = any(one.worst or getattr(one.formula, "unretrieved_at_bottom", False) for one in measures.values())
    for name, one in matches.items():
        run = one.rankings
        found.append((f"{name}: judged queries without results count as 0", list(ids[run.n_retrieved == 0])))
        found.append((f"{name}: queries without judgements are left out", one.unjudged_queries))
        if not run.n_found.any():
            answered = list(ids[(run.n_retrieved > 0) & (run.n_relevant > 0)])
            found.append((f"{name}: no query finds a relevant document, so check that the ids match", answered))
        if ties == "trec":
            found.append((f"{name}: document ids break ties of relevant items (see --ties)", one.tied_queries))
        if uses_bottom and run.n_items is None:
            incomplete = list(ids[run.n_found < run.n_relevant])
            found.append((f"{name}: without --n-items, missing a relevant item makes the worst case 0", incomplete))
    return [_counted(text, queries) for text, queries in found if queries]
