"""Choose the threshold, the pool's size and tolerance, and the calibration, all on the tuning panel."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from casmi_eval.evaluation.answers_file import read_answers, with_judgements
from casmi_eval.measures.significance import bootstrap_interval
from casmi_eval.ranking.confidence import fit_confidence
from casmi_eval.ranking.predict import POLICY_FILE, load_scored
from casmi_eval.ranking.routing import NEVER, Policy
from casmi_eval.retrieval.queries import QuerySet
from casmi_eval.settings import Pool
from casmi_eval.validation.curves import (
    Trials,
    choose_pool,
    class_weights,
    pool_curves,
    pool_trials,
    routed,
    threshold_curve,
)
from casmi_eval.validation.profiles import describe_molecules

UNTUNED_THRESHOLD = 0.75
_MIN_EACH_CLASS, _MIN_SLICE = 5, 20
_OTHER_MIXES = ((16, 45, 39), (16, 28, 55), (50, 40, 10), (80, 15, 5))


class _Panel:
    def __init__(self, queries: QuerySet, scored: Path, answers: Path, pool: Pool, k: int) -> None:
        profile = describe_molecules(queries, pool)
        self.instruments, self.classes = profile["instrument"], read_answers(answers)["novelty_class"][profile.index]
        self.trials = Trials(with_judgements(load_scored(scored, queries), answers), profile.index, k)

    def curves(
        self, name: str, policy: Policy, mix: tuple[float, ...], mixes: tuple[tuple[float, ...], ...]
    ) -> list[dict[str, Any]]:
        outcomes = self.trials.under(policy.pool_size, policy.tolerance_ppm)
        slices = [("all", self.classes, mix)]
        slices += [
            (f"instrument: {family}", classes, mix)
            for family, classes in self.classes.groupby(self.instruments)
            if len(classes) >= _MIN_SLICE
        ]
        slices += [("mix: " + "/".join(f"{share:g}" for share in other), self.classes, other) for other in mixes]
        weighted = ((label, class_weights(classes, shares)) for label, classes, shares in slices)
        return [
            {"set": name, "slice": label, **threshold_curve(outcomes.loc[weights.index], weights, policy.threshold)}
            for label, weights in weighted
            if weights.sum()
        ]


def _routing_gain(outcomes: pd.DataFrame, weights: pd.Series, threshold: float, seed: int) -> dict[str, Any]:
    """Over the better of the two routes alone."""
    gains = [(routed(outcomes, threshold) - outcomes[route]) * weights * len(weights) for route in ("class1", "class2")]
    least = min(gains, key=lambda gain: gain.mean()).to_numpy()
    return {"routing_gain": float(least.mean()), "routing_gains_nothing": bootstrap_interval(least, seed=seed)[0] <= 0}


def tune_policy(
    out: Path,
    *,
    panel: Path,
    scored: Path,
    answers: Path,
    pool: Pool,
    mix: tuple[float, ...],
    threshold: float | None,
    audit: Path,
    routing: bool,
    outside: bool,
    tune: bool,
    k: int,
    seed: int,
) -> None:
    """`audit` is taken only so that a leaking panel stops the run.

    An `outside` model may have been trained on the tuning panel. It is not scored there, and so not calibrated.
    """
    queries = QuerySet.load(panel)
    matched, whole = (_Panel(queries.for_purpose(name), scored, answers, pool, k) for name in ("tune", "unmatched"))
    weights = class_weights(matched.classes, mix)
    enough = tune and all((matched.classes == number).sum() >= _MIN_EACH_CLASS for number in (1, 2) if mix[number - 1])
    tuned = routing and threshold is None and enough
    used = NEVER if not routing else UNTUNED_THRESHOLD if threshold is None else threshold
    size, tolerance_ppm = max(pool.sizes), max(pool.tolerances_ppm)
    ranker = json.loads((scored / "ranker.json").read_text(encoding="utf-8"))
    findings: dict[str, Any] = {"warnings": ranker["warnings"]}
    fit: dict[str, Any] = {}
    calibration = None
    if enough:
        if tuned:
            used = threshold_curve(matched.trials.under(size, tolerance_ppm), weights)["chosen"]
        results = pool_trials(matched.trials, pool, used)
        tolerance_ppm, size = choose_pool(results, weights)
        outcomes = matched.trials.under(size, tolerance_ppm)
        if tuned:
            used = threshold_curve(outcomes, weights)["chosen"]
        policy = Policy(used, size, tolerance_ppm)
        findings["pool_curves"] = [{"set": "matched panel", **row} for row in pool_curves(results, weights)]
        if not outside:
            right_first = pd.Series(routed(outcomes, used) == 1, outcomes.index)
            calibration = fit_confidence(matched.trials.router.rank(policy), right_first, weights)
        if routing:
            fit = _routing_gain(outcomes, weights, used, seed)
            own = matched.curves("matched panel" if len(whole.classes) else "whole library", policy, mix, _OTHER_MIXES)
            others = whole.curves("whole library", policy, mix, ())
            findings["threshold_curves"] = own + others
            if others:
                at_theirs = threshold_curve(outcomes, weights, others[0]["chosen"])
                fit["wrong_threshold_cost"] = at_theirs["mrr_at_chosen"] - at_theirs["mrr_at_used"]
    elif tune:
        findings["warnings"].append(
            "The library is too small for a tuning panel of classes 1 and 2, so nothing was tuned: pools are uncut"
            + (f" and the threshold is {used:g}." if routing else ".")
        )
    findings["fit"] = fit | {
        "ranker": ranker["ranker"],
        "routing": routing,
        "threshold": used if routing else None,
        "threshold_source": "tuned" if tuned else "fixed",
        "pool_size": size,
        "tolerance_ppm": tolerance_ppm,
        "n_molecules": len(weights),
    }
    record = {"policy": asdict(Policy(used, size, tolerance_ppm)), "calibration": calibration, "findings": findings}
    (out / POLICY_FILE).write_text(json.dumps(record), encoding="utf-8")
