"""`casmi-eval score`: the contest's score of a submission."""

import argparse
import json
from pathlib import Path

from casmi_eval.assessment.summary import format_summary, summarise
from casmi_eval.cli.options import add_common_arguments, add_force_argument, add_near_miss_arguments, print_warning
from casmi_eval.contest.scorer import score_submission
from casmi_eval.contest.ties import ties_in_words

_JSON_FIELDS = ("mrr", "ranks", "missing", "unknown", "ties")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "submission",
        type=Path,
        metavar="SUBMISSION",
        help="molecule_id,smiles with guesses joined by ';', a table of scores, or another tool's results",
    )
    parser.add_argument("solution", type=Path, metavar="SOLUTION", help="molecule_id,smiles; answers joined by ','")
    parser.add_argument("--report", type=Path, metavar="F", help="write a page of failures and near misses")
    add_common_arguments(parser)
    add_near_miss_arguments(parser)
    add_force_argument(parser)


def _evaluate(arguments: argparse.Namespace) -> int:
    # The bare score starts sooner without these.
    from casmi_eval.report.result.evaluation import evaluate_ranking
    from casmi_eval.results.output_kinds import SCORE_PAGE
    from casmi_eval.results.overwriting import Output, check_outputs

    if arguments.report:
        inputs = [arguments.submission, arguments.solution]
        check_outputs([Output(arguments.report, SCORE_PAGE)], inputs, force=arguments.force)
    options = {name: getattr(arguments, name) for name in ("k", "identity", "mces", "threads")}
    evaluation = evaluate_ranking(arguments.submission, arguments.solution, **options, allow_longer=False)
    for warning in evaluation.warnings:
        print_warning(warning)
    if arguments.report:
        evaluation.write_report(arguments.report, threads=arguments.threads)
    if arguments.json:
        fields = {name: getattr(evaluation, name) for name in (*_JSON_FIELDS, "metrics")}
        print(json.dumps({"k": arguments.k, **fields}, indent=2))
    else:
        print(format_summary(evaluation.metrics))
    return 0


def execute(arguments: argparse.Namespace) -> int:
    if arguments.report or arguments.mces:
        return _evaluate(arguments)
    options = {name: getattr(arguments, name) for name in ("k", "identity", "threads")}
    score = score_submission(arguments.submission, arguments.solution, **options)
    for warning in score.warnings:
        print_warning(warning)
    if arguments.json:
        fields = {name: getattr(score, name) for name in _JSON_FIELDS}
        print(json.dumps({"k": arguments.k, **fields}, indent=2))
    else:
        print(format_summary(summarise(score.molecules, k=arguments.k, threshold=None, identity=arguments.identity)))
        if ties := ties_in_words(score.ties):
            print(f"  {ties}")
    return 0
