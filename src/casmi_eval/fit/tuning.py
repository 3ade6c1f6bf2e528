"""Choose the threshold, the pool's size and tolerance, and the calibration, all on the tuning panel."""

import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from casmi_eval.chem.describe import describe_batch
from casmi_eval.chem.identity.keys import quick_formula
from casmi_eval.fit.calibration import fit_probabilities
from casmi_eval.fit.threshold import TuningPanel, choose_policy, judge_routing, route_curves, untuned_policy
from casmi_eval.fit.trials import Trials
from casmi_eval.fit.weighing import DOUBTS_FILE
from casmi_eval.fit.wide import WideTrials, tune_wide, without_wide
from casmi_eval.measures.significance import bootstrap_interval
from casmi_eval.panels.profiles import describe_molecules
from casmi_eval.panels.tables import read_answers, with_judgements
from casmi_eval.queries.failures import read_failures
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.ranking.candidate_table import RANKER_NOTE_FILE, load_scored
from casmi_eval.ranking.fallbacks import errors_of
from casmi_eval.ranking.fusion import OutsideWeights
from casmi_eval.ranking.merging import Merger
from casmi_eval.ranking.policy import FitSummary, FusionSummary, Policy, Tuning, TuningFindings
from casmi_eval.ranking.query_facts import QueryFacts
from casmi_eval.ranking.ranked import Ranked
from casmi_eval.ranking.table import answer_ranks, reciprocal
from casmi_eval.ranking.threshold import NEVER, RouteCurves
from casmi_eval.settings import Mix, Peaks, Pool, Wide
from casmi_eval.support.arrays import Array
from casmi_eval.support.steps import Record, Resources, step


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
    wide: Wide | None = None

    @property
    def fixed_threshold(self) -> float | None:
        """None if the threshold is to be tuned."""
        return self.threshold if self.routing else NEVER


@dataclass(frozen=True)
class _ScoredPanels:
    """The folders of the panels' scores and of their answers."""

    scored: Path
    answers: Path
    settings: TuningSettings

    def _judged(self, queries: QuerySet) -> pd.DataFrame:
        return with_judgements(load_scored(self.scored, queries), self.answers)

    def for_tuning(self, queries: QuerySet) -> TuningPanel:
        profile = describe_molecules(queries, self.settings.pool)
        answers = read_answers(self.answers).loc[profile.index]
        trials = Trials(self._judged(queries), profile.index, self.settings.k)
        return TuningPanel(trials, answers["novelty_class"], profile["instrument"], answers["smiles"])

    def _answers(self, queries: QuerySet) -> pd.DataFrame:
        molecules = read_answers(self.answers).loc[queries.numbers]
        molecules["formula"] = molecules["smiles"].map(quick_formula)
        molecules["neutral_da"] = describe_batch(molecules["smiles"].tolist())[0].mass_da
        return molecules

    def _searched(self, everyone: WideTrials, queries: QuerySet) -> WideTrials:
        """Those of `everyone` that were searched in the wide database."""
        answers, judged = everyone.answers[everyone.answers["is_searched"]], everyone.judged
        facts = QueryFacts.load(self.scored, queries.among(answers.index), self.settings.peaks)
        judged = judged[judged["molecule"].isin(answers.index)].reset_index(drop=True)
        return WideTrials(judged, facts, answers, everyone.k)

    def calibrated(
        self, queries: QuerySet, tuning: Tuning, curves: RouteCurves | None, *, holds_for_queries: bool
    ) -> Tuning:
        """Add the model of probabilities, and what is learned of a wide database if there is one."""
        settings, answers, judged = self.settings, self._answers(queries), self._judged(queries)
        facts, preferred = QueryFacts.load(self.scored, queries, settings.peaks), without_wide(judged)
        model = fit_probabilities(Merger(preferred, facts, tuning), preferred, answers, settings.mix, curves)
        tuning = replace(tuning, probabilities=model and replace(model, holds_for_queries=holds_for_queries))
        if not settings.wide:
            return tuning
        everyone = WideTrials(judged, facts, answers, settings.k)
        return tune_wide(everyone, self._searched(everyone, queries), tuning, settings.wide.sizes, settings.mix)

    def reciprocal_ranks(self, queries: QuerySet, tuning: Tuning) -> Array:
        facts = QueryFacts.load(self.scored, queries, self.settings.peaks)
        table = Ranked(self._judged(queries), facts, tuning, self.settings.mix).table
        numbers, ranks, right = table["molecule"].to_numpy(), table["rank"].to_numpy(), table["right"].to_numpy(bool)
        return reciprocal(answer_ranks(numbers, ranks, right, facts.has_peaks.index), self.settings.k)


def _findings(panels: _ScoredPanels, queries: QuerySet, matched: TuningPanel, policy: Policy) -> TuningFindings:
    """Sum up the policy as a fixed one, with the warnings of the ranker and of the panel's errors."""
    ranker, routing = json.loads((panels.scored / RANKER_NOTE_FILE).read_bytes()), panels.settings.routing
    fit: FitSummary = {
        "ranker": ranker["ranker"],
        "routing": routing,
        "threshold": policy.threshold if routing else None,
        "threshold_source": "fixed",
        "pool_size": policy.pool_size,
        "tolerance_ppm": policy.tolerance_ppm,
        "n_molecules": len(matched.classes),
    }
    if errors := errors_of(read_failures(panels.scored), queries):
        ranker["warnings"].append(
            f"{len({error['molecule_id'] for error in errors})} panel molecules met an error, and were ranked by what "
            f"worked. First: {errors[0]['molecule_id']}, in the {errors[0]['part']}: {errors[0]['error']}"
        )
    return {"warnings": ranker["warnings"], "fit": fit}


def _tuned(panels: _ScoredPanels, queries: QuerySet, matched: TuningPanel) -> Tuning:
    settings = panels.settings
    policy, pool_curves = choose_policy(matched, settings.mix, settings.pool, settings.fixed_threshold)
    findings = _findings(panels, queries, matched, policy)
    findings["pool_curves"] = pool_curves
    if settings.fixed_threshold is None:
        findings["fit"]["threshold_source"] = "tuned"
    if settings.routing:
        whole = panels.for_tuning(queries.for_purpose("unmatched"))
        judge_routing(findings, matched, whole, policy, settings.mix, settings.seed)
    return Tuning(policy, findings)


def _untuned(panels: _ScoredPanels, queries: QuerySet, matched: TuningPanel) -> Tuning:
    settings = panels.settings
    policy = untuned_policy(settings.pool, settings.fixed_threshold)
    findings = _findings(panels, queries, matched, policy)
    if settings.tune:
        findings["warnings"].append(
            "The library is too small for a tuning panel of classes 1 and 2, so nothing was tuned: pools are uncut"
            + (f" and the threshold is {policy.threshold:g}." if settings.routing else ".")
        )
    return Tuning(policy, findings)


def _fusion_summary(
    panels: _ScoredPanels, reported: QuerySet, tuning: Tuning, fused: dict[str, Path], weighed: OutsideWeights
) -> FusionSummary:
    """Measure what fusing gains over the same method unfused, on `reported` molecules that the scorers never saw."""
    summary: FusionSummary = {
        "weights": weighed.weights,
        "is_tuned": weighed.is_tuned,
        "n_tuning_molecules": weighed.n_tuning_molecules,
        "n_reported_molecules": len(reported),
    }
    if len(reported):
        unfused = replace(panels, scored=fused["scored"]).reciprocal_ranks(reported, Tuning.load(fused["policy"]))
        gains = panels.reciprocal_ranks(reported, tuning) - unfused
        summary["gain"] = float(gains.mean())
        summary["gain_interval"] = list(bootstrap_interval(gains, seed=panels.settings.seed))
    return summary


@step("tune", Resources(2000))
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
    """Write the policy and the model of probabilities. `audit` is taken only so that a leaking panel stops the run.

    An `outside` model may have been trained on the tuning panel. It is not scored there, so nothing is claimed of it,
    unless `fused` has its `weights`. One that does not rank alone also has the unfused `scored` and `policy` there.
    """
    queries, panels = QuerySet.load(panel), _ScoredPanels(scored, answers, settings)
    weighed = OutsideWeights.load(fused["weights"]) if fused else None
    unseen = queries.among(weighed.unseen if weighed else [])
    matched = panels.for_tuning(queries.for_purpose("tune"))
    if settings.tune and matched.is_enough_for(settings.mix):
        tuning = _tuned(panels, queries, matched)
        has_fused_scores = weighed and weighed.unseen and any(weighed.weights.values())
        calibrating = (unseen if has_fused_scores else queries).for_purpose("tune", "calibrate")
        curves = route_curves(matched, tuning.policy) if settings.fixed_threshold is None else None
        holds = not settings.outside or len(unseen) > 0
        tuning = panels.calibrated(calibrating, tuning, curves, holds_for_queries=holds)
    else:
        tuning = _untuned(panels, queries, matched)
        if len(unseen) and not settings.tune:
            calibrating = unseen.for_purpose("tune", "calibrate")
            tuning = panels.calibrated(calibrating, tuning, None, holds_for_queries=True)
    if fused and weighed:
        if "policy" in fused:
            tuning.findings["fusion"] = _fusion_summary(panels, unseen.for_purpose("report"), tuning, fused, weighed)
        tuning.findings["warnings"] += weighed.warnings
        shutil.copyfile(fused["weights"] / DOUBTS_FILE, out / DOUBTS_FILE)
    tuning.save(out)
