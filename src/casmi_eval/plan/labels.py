"""The words before the hashes in a step's name, such as `default.queries` or `panel.shard2`."""

from casmi_eval.engine.rules import USER, maker_of
from casmi_eval.engine.store import Step

_OF_THE_LIBRARY = "library"
_SUBJECT_BY_RULE = {
    "example": "example",
    "example_run": "example",
    "download": "input",
    "hash_input": "inputs",
    "database": "structures",
    "wide_database": "structures",
    "priors": "structures",
    "read_queries": "queries",
    "read_solution": "solution",
    "panels": "panel",
    "train_ranker": "panel",
    "diff": "methods",
    "draw_sweep": "sweep",
    "adapt_model": "model",
}
# Methods usually share all other steps.
_OF_ONE_METHOD = {
    *("train_ranker", "weigh_scorers", "tune", "freeze", "outside_evidence", "score", "rank", "rank_outside"),
    *("assess", "assess_panel", "assess_outside", "annotate", "report", "train_outside", "adapt_model", "draw_sweep"),
    "assess_fit",
}


def _subject(step: Step) -> str:
    if step.fields.get("sealed"):
        return "sealed"
    if step.rule in _SUBJECT_BY_RULE:
        return _SUBJECT_BY_RULE[step.rule]
    query_sets = [
        source
        for name in ("queries", "panel", "library")
        for source in step.inputs(name)
        if isinstance(source, Step) and maker_of(source) != USER
    ]
    return _subject(query_sets[0]) if query_sets else _OF_THE_LIBRARY


def label_of(step: Step, method: str | None = None) -> str:
    words = [method] if method and step.rule in _OF_ONE_METHOD else []
    words.append(_subject(step))
    number, n_shards = step.fields.get("shard", (0, 1))
    if n_shards > 1:
        words.append(f"shard{number + 1}")
    return ".".join(words)
