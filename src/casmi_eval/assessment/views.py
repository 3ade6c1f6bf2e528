"""Three views of a result as a ranking problem: structures, reference spectra and analogs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from casmi_eval.io.rankings.trec import write_qrels, write_run
from casmi_eval.measures.catalogue import Measure, measure_named
from casmi_eval.measures.comparison import criteria
from casmi_eval.measures.measure_quality import judge_measures
from casmi_eval.measures.rankings import Rankings
from casmi_eval.measures.records import Records, as_ids
from casmi_eval.measures.relevant_ranks import match

REFERENCE_VIEW = "reference spectra"
# One answer needs only its rank; many references call for recall and the worst case; analogs are graded.
_MEASURES = {
    "structures": ("mrr@{k}", "hit@1", "hit@5", "hit@{k}", "recall", "ndcg@{k}"),
    REFERENCE_VIEW: ("mrr", "precision@5", "recall@{k}", "recall", "r-precision", "map", "ndcg", "rbp", "tse"),
    "analogs": ("ndcg@1", "ndcg@5", "ndcg@{k}", "ndcg@{k}:gain=exponential", "hit@{k}:min_grade=3"),
}


@dataclass(frozen=True, eq=False)
class View:
    qrels: pd.DataFrame  # query_id, doc_id, grade; exactly these queries are scored
    run: pd.DataFrame  # query_id, doc_id, rank: 1, 2, 3, ... in each query
    n_items: int  # the size of the collection, for TSE


def summarise_views(views: Mapping[str, View], k: int) -> dict[str, Any]:
    """For each view, its number of judged queries and the mean of each measure that suits it."""
    summary = {}
    for name, view in views.items():
        rankings = _rankings(view)
        measures = _measures(name, k) if rankings.query_ids else {}
        means = {label: float(measure(rankings).mean()) for label, measure in measures.items()}
        summary[name] = {"n_queries": len(rankings.query_ids), "measures": means}
    return summary


def write_views(views: Mapping[str, View], folder: Path) -> None:
    """Write each view as TREC qrels and run files."""
    for name, view in views.items():
        stem = name.replace(" ", "_")
        write_qrels(view.qrels, folder / f"{stem}.qrels")
        write_run(_checked_run(view), folder / f"{stem}.run", tag=stem)


def relevant_ranks(view: View) -> dict[str, dict[str, Any]]:
    """By query that has relevant items: their number, and the ranks of those that were found."""
    found = _rankings(view)
    queries = zip(found.query_ids, found.retrieved_ranks(), found.n_relevant, strict=True)
    return {name: {"ranks": ranks, "n_relevant": int(n_relevant)} for name, ranks, n_relevant in queries if n_relevant}


def compare_settings(
    views_by_setting: Mapping[str, Mapping[str, View]], k: int, answer_group_by_query: Mapping[str, int] | None = None
) -> dict[str, Any]:
    """Which measures tell the settings apart, in each view that they all have.

    The mean of a lexicographic preference is the share of the other settings beaten, a tie counting half.
    """
    settings = list(views_by_setting)
    rows = []
    for name in _MEASURES:
        views = [views[name] for views in views_by_setting.values() if name in views]
        if len(views) < max(2, len(settings)):
            continue
        # Each setting may have judged only its own candidates; a fair comparison holds all to the same labels.
        labels = pd.concat([view.qrels[["query_id", "doc_id", "grade"]] for view in views]).drop_duplicates()
        if labels.empty:
            continue
        runs = [_rankings(replace(view, qrels=labels)) for view in views]
        n_items = max(run.n_items or 0 for run in runs)
        runs = [replace(run, n_items=n_items) for run in runs]
        by = criteria(_measures(name, k))
        groups = None
        if answer_group_by_query is not None:
            groups = np.array([answer_group_by_query[query_id] for query_id in runs[0].query_ids])
        for row in judge_measures(runs, by, groups=groups):
            means = by[row["measure"]](runs).mean(axis=1).tolist()
            rows.append({"view": name, **row, "means": dict(zip(settings, means, strict=True))})
    return {"settings": settings, "measures": rows}


def _measures(view_name: str, k: int) -> dict[str, Measure]:
    return {name: measure_named(name) for name in (template.format(k=k) for template in _MEASURES[view_name])}


def _checked_run(view: View) -> pd.DataFrame:
    """A TREC run keeps order alone, so a gap in the ranks would close and flatter what follows it."""
    run = view.run.sort_values(["query_id", "rank"], kind="stable")
    wrong = run["rank"].to_numpy(dtype=float) != run.groupby("query_id", observed=True).cumcount().to_numpy() + 1
    if wrong.any():
        raise ValueError(f"the ranks of query {run['query_id'].to_numpy()[wrong][0]!r} must be 1, 2, 3, ...")
    return run


def _rankings(view: View) -> Rankings:
    def records(source: str, table: pd.DataFrame, values: pd.Series) -> Records:
        return Records(source, as_ids(table["query_id"]), as_ids(table["doc_id"]), values.to_numpy(dtype=float))

    run = _checked_run(view)
    rankings = match(records("qrels", view.qrels, view.qrels["grade"]), records("run", run, -run["rank"])).rankings
    # An answer that no database holds still belongs to the collection.
    return replace(rankings, n_items=max(int(view.n_items), int(rankings.n_known.max(initial=0))))
