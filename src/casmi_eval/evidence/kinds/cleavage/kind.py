"""Fragment evidence that learns from the library which bonds break, and which side keeps the charge."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np

from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.evidence.columns import ColumnRoles
from casmi_eval.evidence.kind import Case, Columns, Model
from casmi_eval.evidence.kinds.cleavage.inputs import Structure, structure_against
from casmi_eval.evidence.kinds.cleavage.likelihood import SCORES
from casmi_eval.evidence.kinds.cleavage.scoring import fit_scores
from casmi_eval.evidence.trained_kind import LearningKind, Training
from casmi_eval.fragments.annotation import annotate, distinct_formulas
from casmi_eval.fragments.ions import PooledPeaks, merged_peaks, telling_needs, telling_weights
from casmi_eval.library.conditions import Conditions
from casmi_eval.library.peaks import Spectra
from casmi_eval.support.arrays import Array
from casmi_eval.support.steps import Resources


def _explained(peaks: PooledPeaks, formulas: Array, tolerance_da: float) -> Array:
    """By formula and peak, whether a part of the formula has its mass."""
    mz, n_formulas = peaks.mz.astype(np.float32), len(formulas)
    spectrum = Spectra(np.array([0, len(mz)]), mz, mz, mz, np.zeros(1), np.array([peaks.polarity], np.int8))
    rows, metals_da = np.zeros(n_formulas, np.int64), np.full(n_formulas, peaks.metal_da)
    _, errors_da = annotate(spectrum, rows, formulas, metals_da, tolerance_da)
    return np.isfinite(errors_da).reshape(n_formulas, -1)


def credible_weights(peaks: PooledPeaks, formulas: Array, tolerance_da: float) -> tuple[Array, Array]:
    """By formula, the weight of each merged peak, and the number of peaks that this amounts to.

    A peak counts only if a part of the formula has its mass. Some noise has such a part by chance. So take all peaks
    that are at least as strong as this one, and the share of them that is explained. The peak counts by that share
    squared, times its `telling_weights`. The weights then sum to the root of the explained intensity.
    """
    is_explained = _explained(peaks, formulas, tolerance_da)
    strongest_first = np.argsort(-peaks.weight, kind="stable")
    n_as_strong = np.searchsorted(-peaks.weight[strongest_first], -peaks.weight, side="right")
    explained_share = is_explained[:, strongest_first].cumsum(1)[:, n_as_strong - 1] / n_as_strong
    credibility = is_explained * explained_share**2
    weights = credibility * telling_weights(peaks)
    # Unexplained intensity still counts against a formula, by the root of what is left.
    total = np.sqrt((is_explained * peaks.weight).sum(1) * peaks.weight.sum())
    return weights * (total / weights.sum(1).clip(1e-12))[:, None], credibility.sum(1)


class Cleavage(LearningKind):
    """Score the peaks by learned cleavages."""

    columns: ClassVar[ColumnRoles] = dict.fromkeys((*SCORES, "cleavage_total"), "score")
    feature_version = 2
    training_resources = Resources(1500, per_library_mb=0.4, threads="half", minutes=240)
    epochs, spectra_an_example = 4, 3
    widths: ClassVar[Mapping[int, int]] = {0: 32, 16_000: 64}  # See benchmarks/learning_curve.py.

    def example(self, structure: Descriptors, spectra: Spectra, conditions: Conditions) -> list[Structure]:
        """The structure once for each type of ion."""
        rows, tolerance_da = np.arange(len(spectra.polarity)), self.search.tolerance_da
        ion_types = merged_peaks(spectra, rows, conditions.adduct, tolerance_da)
        all_needs = [telling_needs(peaks, tolerance_da) for peaks in ion_types]
        return [structure_against(structure.graphs, 0, needs) for needs in all_needs]

    def train(self, training: Training) -> Iterator[Model]:
        from casmi_eval.evidence.kinds.cleavage.learning import IonLearner  # A bundle lacks autograd.

        learner = IonLearner(training.width, training.rng)
        for examples, share_done in training.examples():
            learner.learn(examples, share_done)
            yield learner.model()

    def score(self, case: Case) -> Columns:
        query, descriptors, tolerance_da = case.query, case.candidates.descriptors, self.search.tolerance_da
        formulas, formula_of = distinct_formulas(descriptors.formulas)
        shares, totals = np.zeros((len(descriptors), len(SCORES))), np.zeros(len(descriptors))
        for peaks in merged_peaks(query.spectra, query.usable, query.conditions.adduct, tolerance_da):
            needs = telling_needs(peaks, tolerance_da)
            weights, n_credible = credible_weights(peaks, formulas, tolerance_da)
            own = fit_scores(case.model, descriptors.graphs, needs, weights[formula_of])
            shares += own
            # A good fit to many peaks says more than one to few, so the total grows with the log of their number.
            totals += own[:, SCORES.index("cleavage_score")] * np.log1p(n_credible[formula_of])
        return dict(zip(SCORES, shares.T, strict=True)) | {"cleavage_total": totals}
