"""Choose the threshold, the pool's size and tolerance, and the calibration, all on the tuning panel."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.chem.identity.keys import quick_formula
from casmi_eval.fit.calibration import fit_probabilities
from casmi_eval.fit.tuning_curves import (
    Trials,
    choose_pool,
    class_weights,
    pool_curves,
    pool_trials,
    routed,
    threshold_curve,
)
from casmi_eval.fit.weighing import fusion_summary, reciprocal_ranks
from casmi_eval.measures.significance import bootstrap_interval
from casmi_eval.panels.profiles import describe_molecules
from casmi_eval.panels.tables import read_answers, with_judgements
from casmi_eval.queries.failures import read_failures
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.ranking.fallbacks import errors_of
from casmi_eval.ranking.fusion import OutsideWeights
from casmi_eval.ranking.policy import (
    NEVER,
    FitSummary,
    Policy,
    PoolPoint,
    RouteCurves,
    ThresholdCurve,
    Tuning,
    TuningFindings,
)
from casmi_eval.ranking.scored import RANKER_NOTE_FILE, load_scored
from casmi_eval.settings import Mix, Peaks, Pool
from casmi_eval.support.steps import Record, Resources, step

UNTUNED_THRESHOLD = 0.75
_MIN_EACH_CLASS, _MIN_SLICE = 5, 20
_OTHER_MIXES = ((16, 45, 39), (16, 28, 55), (50, 40, 10), (80, 15, 5))


class _Panel:
    def __init__(self, queries: QuerySet, scored: Path, answers: Path, pool: Pool, k: int) -> None:
        profile = describe_molecules(queries, pool)
        self.instruments, self.classes = profile["instrument"], read_answers(answers)["novelty_class"][profile.index]
        self.trials = Trials(with_judgements(load_scored(scored, queries), answers), profile.index, k)

    def route_curves(self, policy: Policy) -> RouteCurves:
        outcomes = self.trials.under(policy.pool_size, policy.tolerance_ppm)
        of_each = [self.classes == number for number in (1, 2)]
        curves = [threshold_curve(outcomes, is_own * 1.0 + 1e-12) for is_own in of_each]
        return RouteCurves(
            int(sum(is_own.sum() for is_own in of_each)),
            [curve["mrr"] for curve in curves],
            [curve["always_class1"] for curve in curves],
            [curve["always_class2"] for curve in curves],
            [curve["oracle"] for curve in curves],
        )

    def curves(
        self, name: str, policy: Policy, mix: tuple[float, ...], mixes: tuple[tuple[float, ...], ...]
    ) -> list[ThresholdCurve]:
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
            threshold_curve(outcomes.loc[weights.index], weights, policy.threshold, of=name, part=label)
            for label, weights in weighted
            if weights.sum()
        ]


def _chosen_policy(
    panel: _Panel, weights: pd.Series, pool: Pool, threshold: float | None
) -> tuple[Policy, list[PoolPoint]]:
    """A `threshold` of None is tuned: on the widest pools first, and again on those that are chosen."""

    def threshold_for(size: int, tolerance_ppm: float) -> float:
        if threshold is not None:
            return threshold
        return threshold_curve(panel.trials.under(size, tolerance_ppm), weights)["chosen"]

    results = pool_trials(panel.trials, pool, threshold_for(max(pool.sizes), max(pool.tolerances_ppm)))
    tolerance_ppm, size = choose_pool(results, weights)
    return Policy(threshold_for(size, tolerance_ppm), size, tolerance_ppm), pool_curves(
        results, weights, "matched panel"
    )


def _judge_routing(
    findings: TuningFindings, matched: _Panel, whole: _Panel, policy: Policy, mix: tuple[float, ...], seed: int
) -> None:
    """Add the threshold's curves, and what routing gains over the better of the two routes alone."""
    outcomes = matched.trials.under(policy.pool_size, policy.tolerance_ppm)
    weights, fit = class_weights(matched.classes, mix), findings["fit"]
    with_routing = routed(outcomes, policy.threshold)
    gains = [(with_routing - outcomes[route]) * weights * len(weights) for route in ("class1", "class2")]
    least = min(gains, key=lambda gain: gain.mean()).to_numpy()
    fit["routing_gain"] = float(least.mean())
    fit["routing_gains_nothing"] = bool(bootstrap_interval(least, seed=seed)[0] <= 0)
    own = matched.curves("matched panel" if len(whole.classes) else "whole library", policy, mix, _OTHER_MIXES)
    others = whole.curves("whole library", policy, mix, ())
    findings["threshold_curves"] = own + others
    if others:
        at_theirs = threshold_curve(outcomes, weights, others[0]["chosen"])
        fit["wrong_threshold_cost"] = at_theirs["mrr_at_chosen"] - at_theirs["mrr_at_used"]


class TuningSettings(Record):
    """What to choose among, and what is fixed."""

    pool: Pool
    peaks: Peaks
    mix: Mix
    threshold: float | None
    routing: bool
    outside: bool
    tune: bool
    k: int
    seed: int


@step("tune", "Choose the threshold, pool size and tolerance, and calibrate.", "fit", Resources(2000), group="ranking")
def tune_policy(
    out: Path,
    *,
    panel: Path,
    scored: Path,
    answers: Path,
    settings: TuningSettings,
    audit: Path,
    fused: dict[str, Path] | None,
) -> None:
    """`audit` is taken only so that a leaking panel stops the run.

    An `outside` model may have been trained on the tuning panel. It is not scored there, so nothing is claimed of it,
    unless it is `fused` on the panel. That has its `weights`, and the unfused `scored` and `policy`.
    """
    queries = QuerySet.load(panel)
    weighed = OutsideWeights.load(fused["weights"]) if fused else None
    unseen = queries.where(np.isin(queries.molecules["molecule"].to_numpy(), weighed.unseen if weighed else []))
    matched, whole = (
        _Panel(queries.for_purpose(name), scored, answers, settings.pool, settings.k) for name in ("tune", "unmatched")
    )
    weights = class_weights(matched.classes, settings.mix)
    enough = settings.tune and all(
        (matched.classes == number).sum() >= _MIN_EACH_CLASS for number in (1, 2) if settings.mix[number - 1]
    )
    fixed = settings.threshold if settings.routing else NEVER
    if enough:
        policy, points = _chosen_policy(matched, weights, settings.pool, fixed)
    else:
        policy = Policy(
            UNTUNED_THRESHOLD if fixed is None else fixed, max(settings.pool.sizes), max(settings.pool.tolerances_ppm)
        )
    ranker = json.loads((scored / RANKER_NOTE_FILE).read_bytes())
    fit: FitSummary = {
        "ranker": ranker["ranker"],
        "routing": settings.routing,
        "threshold": policy.threshold if settings.routing else None,
        "threshold_source": "tuned" if enough and fixed is None else "fixed",
        "pool_size": policy.pool_size,
        "tolerance_ppm": policy.tolerance_ppm,
        "n_molecules": len(weights),
    }
    findings: TuningFindings = {"warnings": ranker["warnings"], "fit": fit}
    if errors := errors_of(read_failures(scored), queries):
        findings["warnings"].append(
            f"{len({error['molecule_id'] for error in errors})} panel molecules met an error, and were ranked by what "
            f"worked. First: {errors[0]['molecule_id']}, in the {errors[0]['part']}: {errors[0]['error']}"
        )
    tuning = Tuning(policy, findings)
    if enough:
        findings["pool_curves"] = points
        if settings.routing:
            _judge_routing(findings, matched, whole, policy, settings.mix, settings.seed)
        has_fused_scores = weighed and weighed.unseen and any(weighed.weights.values())
        calibrating = (unseen if has_fused_scores else queries).for_purpose("tune", "calibrate")
        molecules = read_answers(answers).loc[calibrating.molecules["molecule"].to_numpy()]
        molecules = molecules.assign(
            has_peaks=calibrating.has_peaks(settings.peaks), formula=molecules["smiles"].map(quick_formula)
        )
        judged = with_judgements(load_scored(scored, calibrating), answers)
        curves = matched.route_curves(policy) if fixed is None else None
        holds = not settings.outside or len(unseen) > 0
        tuning = replace(
            tuning, chances=fit_probabilities(judged, molecules, tuning, settings.mix, curves, holds_for_queries=holds)
        )
    elif settings.tune:
        findings["warnings"].append(
            "The library is too small for a tuning panel of classes 1 and 2, so nothing was tuned: pools are uncut"
            + (f" and the threshold is {policy.threshold:g}." if settings.routing else ".")
        )
    if fused and weighed:
        reported, gains = unseen.for_purpose("report"), np.zeros(0)
        if len(reported):
            gains = reciprocal_ranks(reported, scored, tuning, answers, settings.peaks, settings.mix, settings.k)
            gains = gains - reciprocal_ranks(
                reported,
                fused["scored"],
                Tuning.load(fused["policy"]),
                answers,
                settings.peaks,
                settings.mix,
                settings.k,
            )
        findings["fusion"] = fusion_summary(weighed, gains, settings.seed)
        findings["warnings"] += weighed.warnings
    tuning.save(out)
