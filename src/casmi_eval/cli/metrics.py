"""`casmi-eval metrics`: ranking measures of any runs."""

import argparse
import json
import sys
from typing import Any, get_args

import pandas as pd

from casmi_eval.comparison.run_metrics import DEFAULT_MEASURES, Metrics, metrics
from casmi_eval.measures.catalogue import NAMES
from casmi_eval.measures.relevant_ranks import Ties

_OUTPUTS = {
    "--per-query": (Metrics.per_query, "the value of each query"),
    "--compare": (
        Metrics.compare,
        "wins, ties, losses and a sign test between runs, with lexirecall and lexiprecision",
    ),
    "--judge": (Metrics.judge, "how well each measure tells the runs apart"),
    "--curves": (Metrics.curves, "the points of each query's PR and ROC curves"),
    "--as-samples": (Metrics.as_samples, "the expected and worst value, if the runs are samples of one ranker"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("qrels", metavar="QRELS", help="TREC qrels, ranx's JSON, or a table of query_id, doc_id, grade")
    parser.add_argument(
        "runs", metavar="RUN", nargs="+", help="a TREC run, ranx's JSON, or a table of query_id, doc_id, score"
    )
    parser.add_argument(
        "-m",
        "--measure",
        action="append",
        metavar="NAME",
        help=f"NAME[@K][:OPTION=VALUE] for {', '.join(NAMES)}; may be repeated (default: {' '.join(DEFAULT_MEASURES)})",
    )
    parser.add_argument("--n-items", type=int, metavar="N", help="the size of the collection, for tse, fallout and auc")
    parser.add_argument("--ties", choices=get_args(Ties), default="trec", help="how to order equal scores")
    parser.add_argument("--json", action="store_true", help="print JSON")
    outputs = parser.add_argument_group("in place of the means").add_mutually_exclusive_group()
    for flag, (output, summary) in _OUTPUTS.items():
        outputs.add_argument(flag, dest="output", action="store_const", const=output, help=summary)
    parser.set_defaults(output=Metrics.table)


def execute(arguments: argparse.Namespace) -> int:
    measures = arguments.measure or DEFAULT_MEASURES
    result = metrics(arguments.qrels, arguments.runs, measures, n_items=arguments.n_items, ties=arguments.ties)
    table = arguments.output(result)
    for note in result.notes:
        print(f"note: {note}", file=sys.stderr)
    if arguments.json:
        print(json.dumps(_as_json(table.astype(object).where(table.notna(), None)), indent=2))
    else:
        rows = table if table.index.names == [None] else table.reset_index()
        print(rows.to_string(index=False, float_format="{:.4f}".format, na_rep="-"))
    return 0


def _as_json(table: pd.DataFrame) -> Any:
    if table.index.nlevels > 1:
        return {run: rows.droplevel(0).to_dict() for run, rows in table.groupby(level=0, sort=False)}
    return table.to_dict("index" if table.index.name else "records")
