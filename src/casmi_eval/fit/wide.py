"""Learn on panels how far to believe the wide database, and how many of its candidates to rank."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from casmi_eval.candidates.tables import WIDE_COLUMNS, WIDE_COUNT
from casmi_eval.fit.calibration import NO_LESSON, fit_logits, fit_softmax, outcomes_of, true_hypotheses
from casmi_eval.fit.trials import choose_pool, class_weights
from casmi_eval.panels.tables import WideStage
from casmi_eval.ranking.confidence.outcomes import CLASS2, FOREIGN, GENERATED, USUAL_WIDE_SHARE
from casmi_eval.ranking.confidence.probability import likelihoods_of
from casmi_eval.ranking.confidence.wide import wide_choice_features
from casmi_eval.ranking.merging import Merger
from casmi_eval.ranking.policy import N_OUTCOMES, Logits, Tuning, WideEffect, WideModel, WidePoint
from casmi_eval.ranking.query_facts import QueryFacts
from casmi_eval.ranking.routing import is_wide
from casmi_eval.ranking.table import answer_ranks, reciprocal
from casmi_eval.settings import Mix
from casmi_eval.support.arrays import Array

_LEAST_MOLECULES = 10  # with an answer among their wide candidates, and without one
_STAGES = {"mass": WideStage.CUT_BY_FORMULA, "formula": WideStage.CUT_FROM_SHORTLIST, "analogs": WideStage.SHORTLISTED}
_TOO_FEW = (
    "Too few panel molecules have candidates in the wide database to learn how far to believe it. Its structures "
    "follow the preferred ones, and get no probability."
)


def without_wide(scored: pd.DataFrame) -> pd.DataFrame:
    """The table as it would be without a wide database."""
    return scored[~is_wide(scored)].drop(columns=list(WIDE_COLUMNS), errors="ignore").reset_index(drop=True)


@dataclass(frozen=True)
class WideTrials:
    """Molecules that were searched in the wide database: their judged candidates, and their answers."""

    judged: pd.DataFrame
    facts: QueryFacts
    answers: pd.DataFrame
    k: int

    def merger(self, tuning: Tuning, size: int) -> Merger:
        judged = self.judged if size else without_wide(self.judged)
        return Merger(judged, self.facts, replace(tuning, policy=replace(tuning.policy, wide_pool_size=size)))

    def ranks(self, tuning: Tuning, size: int, mix: Mix | None) -> pd.Series:
        """Each answer's rank with a wide pool of this size, or for 0 without the wide database."""
        merger = self.merger(tuning, size)
        table = merger.rank(merger.batch_policy(mix))
        numbers, ranks, right = table["molecule"].to_numpy(), table["rank"].to_numpy(), table["right"].to_numpy(bool)
        return answer_ranks(numbers, ranks, right, self.answers.index)

    def effect(self, ranks: dict[int, pd.Series], size: int, weights: pd.Series, of: str) -> WideEffect:
        """Sum up the answers' `ranks` under each size, of which `size` is the one in use."""

        def point(own_size: int) -> WidePoint:
            recall = float(np.average(ranks[own_size].notna(), weights=weights))
            mrr = float(np.average(reciprocal(ranks[own_size], self.k), weights=weights))
            return WidePoint(
                pool_size=own_size, recall=recall, conditional_mrr=mrr / recall if recall else None, mrr=mrr
            )

        only_wide = self.answers[self.answers["is_only_wide"]]
        passed = {name: only_wide["wide_stage"] >= stage for name, stage in _STAGES.items()}
        passed["ranker"] = passed["analogs"] & ranks[size][only_wide.index].notna()
        counts = self.judged[is_wide(self.judged)].groupby("molecule")[WIDE_COUNT].max()
        return WideEffect(
            set=of,
            n=len(self.answers),
            n_only_wide=len(only_wide),
            stage_recalls={name: float(own.mean()) for name, own in passed.items() if len(own)},
            median_structures=float(counts.median()) if len(counts) else 0.0,
            pool_size=size,
            curve=[point(own_size) for own_size in sorted(ranks)],
        )


def _fit_choice(rows: pd.DataFrame) -> dict[str, float]:
    features = wide_choice_features(rows)
    weights, _ = fit_softmax(np.column_stack(list(features.values())), rows, [True] * len(features))
    return dict(zip(features, weights.tolist(), strict=True))


def _fit_recall(features: pd.DataFrame, is_found: Array) -> Logits:
    if min(is_found.sum(), (~is_found).sum()) < _LEAST_MOLECULES // 2:
        return Logits([float(np.log((is_found.sum() + 0.5) / ((~is_found).sum() + 0.5)))], {})
    both = fit_logits(features[["log_count", "mean_gain", "formula_fit"]], is_found.astype(int), 2, balanced=False)
    return Logits(both.intercepts[1:], {name: slopes[1:] for name, slopes in both.slopes.items()})


def _prior_log_odds(likelihoods: Array, shares: Array, only_wide_share: float) -> Array:
    """By hypothesis, those of an answer that only the wide database has, before any wide candidate is seen."""
    joint = likelihoods * shares
    only_wide = only_wide_share * joint[:, GENERATED:FOREIGN].sum(1)
    return np.log(only_wide.clip(1e-12) / (joint.sum(1) - only_wide).clip(1e-12))


def _fit_odds(features: pd.DataFrame, is_only_wide: Array, offsets: Array) -> dict[str, float]:
    """A logistic regression with offsets, as a softmax over two rows of which the second is all 0."""
    design = np.kron(features.to_numpy(), [[1], [0]])
    is_right = np.column_stack([is_only_wide, ~is_only_wide]).ravel()
    rows = pd.DataFrame({"molecule": np.arange(len(features)).repeat(2), "right": is_right})
    weights, _ = fit_softmax(design, rows, [False] * design.shape[1], np.kron(offsets, [1, 0]))
    return dict(zip(features.columns, weights.tolist(), strict=True))


def _fit_model(everyone: WideTrials, tuning: Tuning, size: int) -> WideModel | None:
    """The shares of the outcomes are those of `everyone`, of whom only the searched have wide candidates."""
    model, answers = tuning.probabilities, everyone.answers
    if model is None or not any(model.is_possible[GENERATED:FOREIGN]):
        return None
    judged, merger = everyone.judged, everyone.merger(replace(tuning, probabilities=None), size)
    outcome = outcomes_of(merger, judged, answers, true_hypotheses(merger, answers))
    is_lesson = (outcome != NO_LESSON) & np.array(model.is_possible)[outcome]
    is_absent = is_lesson & (outcome > CLASS2) & (outcome < FOREIGN)
    is_only_wide = is_absent & answers["is_only_wide"].to_numpy(bool)[merger.hypotheses["owner"]]
    has_wide, is_found = (
        np.bincount(merger.under[rows], minlength=len(outcome)) > 0
        for rows in (merger.is_wide, merger.is_wide & judged["right"].to_numpy(bool))
    )
    if min((is_only_wide & is_found).sum(), (is_lesson & has_wide & ~is_only_wide).sum()) < _LEAST_MOLECULES:
        return None
    choice = _fit_choice(judged[merger.is_wide & (is_only_wide & is_found)[merger.under]])
    features, used = merger.wide_features(choice), is_lesson & has_wide
    # The trees have learned these molecules by heart, and would leave the wide candidates nothing to tell.
    likelihoods = likelihoods_of(merger.features[used], replace(model, trees=None))
    shares = np.bincount(outcome[is_lesson], minlength=N_OUTCOMES)
    offsets = _prior_log_odds(likelihoods, shares, is_only_wide.sum() / is_absent.sum())
    recall = _fit_recall(features[used & is_only_wide], is_found[used & is_only_wide])
    return WideModel(_fit_odds(features[used], is_only_wide[used], offsets), choice, recall)


def _with_model(tuning: Tuning, wide: WideModel | None) -> Tuning:
    return replace(tuning, probabilities=tuning.probabilities and replace(tuning.probabilities, wide=wide))


def tune_wide(everyone: WideTrials, searched: WideTrials, tuning: Tuning, sizes: Sequence[int], mix: Mix) -> Tuning:
    """Add the model of the wide candidates, and the size of their pool."""
    widest = _fit_model(everyone, tuning, max(sizes))
    if widest is None:
        tuning.findings["warnings"].append(_TOO_FEW)
        return tuning
    ranks = {size: searched.ranks(_with_model(tuning, widest), size, mix) for size in (0, *sizes)}
    outcomes = searched.answers["novelty_class"].mask(searched.answers["is_only_wide"], len(mix) + 1)
    weights = class_weights(outcomes, (mix[0], (1 - USUAL_WIDE_SHARE) * mix[1], mix[2], USUAL_WIDE_SHARE * mix[1]))
    results = {(0.0, size): pd.DataFrame({"reciprocal_rank": reciprocal(ranks[size], searched.k)}) for size in sizes}
    _, size = choose_pool(results, weights)
    tuning.findings["wide"] = [searched.effect(ranks, size, weights, "tuning panel")]
    chosen = widest if size == max(sizes) else _fit_model(everyone, tuning, size) or widest
    return _with_model(replace(tuning, policy=replace(tuning.policy, wide_pool_size=size)), chosen)
