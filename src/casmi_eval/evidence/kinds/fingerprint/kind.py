"""Evidence from a fingerprint predicted for the spectra."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np
import pandas as pd

from casmi_eval.evidence.columns import ColumnRoles
from casmi_eval.evidence.kind import Case, Columns, Model
from casmi_eval.evidence.kinds.fingerprint.network import Batch, predict_logits, sigmoid, train_network
from casmi_eval.evidence.kinds.fingerprint.spectrum_features import merged, spectrum_features
from casmi_eval.evidence.trained_kind import Features, LearningKind, Size, Training
from casmi_eval.fragments.annotation import distinct_formulas
from casmi_eval.library.conditions import Conditions
from casmi_eval.library.peaks import Spectra
from casmi_eval.support.arrays import Array
from casmi_eval.support.steps import Resources

_BATCH = 128
_SPECTRA_AN_EXAMPLE = 3
_AFFORDABLE_SPECTRA, _EXAMPLES_A_SPECTRUM = 300_000, 4
_MAX_FEATURES = 40_000
_BITS, _SURVEY = 1024, 40_000


def _cosines(first: Array, second: Array) -> Array:
    return (first * second).sum(1) / np.sqrt((first**2).sum(1) * (second**2).sum(1)).clip(1e-9)


class Fingerprint(LearningKind):
    """Compare each candidate with the predicted fingerprint."""

    columns: ClassVar[ColumnRoles] = {
        "fingerprint_score": "score",
        "fingerprint_rare_bits": "score",
        "fingerprint_likelihood": "score",
        "fingerprint_likelihood_ratio": "score",
    }
    resources = Resources(1500, per_library_mb=0.3, threads="quarter")
    epochs = 10
    widths: ClassVar[Mapping[int, int]] = {0: 256, 16_000: 512}  # See benchmarks/learning_curve.py.

    def most_spectra(self, size: Size) -> int:
        return max(_AFFORDABLE_SPECTRA, size.examples // _EXAMPLES_A_SPECTRUM)

    def features(self, spectra: Spectra, conditions: Conditions, formulas: Array) -> Features:
        rows = np.arange(len(formulas))
        return spectrum_features(spectra, rows, formulas, conditions.adduct, self.search.tolerance_da)

    def train(self, training: Training) -> Iterator[Model]:
        surveyed, examples = training.survey(_SURVEY)
        _, all_codes, _ = training.features(examples)
        codes, counts = np.unique(all_codes, return_counts=True)
        common = np.argsort(-counts, kind="stable")[:_MAX_FEATURES]
        vocabulary = pd.Index(np.sort(codes[common[counts[common] >= 2]]))
        frequency = (training.library.descriptors(surveyed).bits().sum(0) + 0.5) / (len(surveyed) + 1)
        bits = np.sort(np.argsort(np.abs(frequency - 0.5), kind="stable")[:_BITS])

        def batches() -> Iterator[Batch]:
            for structures, spectra in training.batches(training.n_examples, _BATCH, _SPECTRA_AN_EXAMPLE):
                groups = np.arange(spectra.size).reshape(spectra.shape)
                inputs = merged(training.features(spectra.ravel()), groups, vocabulary)
                own_bits = training.library.descriptors(structures).bits().take(bits, 1)
                yield Batch(inputs, own_bits, training.hashes_of(structures))

        n_steps = training.n_batches(training.n_examples, _BATCH)
        layers = train_network(
            batches(), n_steps, vocabulary.to_numpy(), training.width, bits, frequency[bits], training.draws
        )
        yield layers | {
            "vocabulary": vocabulary.to_numpy(),
            "bits": bits,
            "frequency": frequency[bits].astype(np.float32),
        }

    def _logits(self, case: Case, formulas: Array) -> Array:
        """Of each bit, under each formula."""
        query, rows = case.query, case.query.usable
        repeated = np.tile(rows, len(formulas))
        adducts = query.conditions.adduct[repeated]
        features = spectrum_features(
            query.spectra, repeated, formulas.repeat(len(rows), 0), adducts, self.search.tolerance_da
        )
        vocabulary = case.model["vocabulary"]
        places, polarity = np.arange(len(repeated)).reshape(len(formulas), -1), query.spectra.polarity[rows]
        # The network learns from one polarity at a time mostly, so each gets its own prediction.
        inputs = [merged(features, places[:, polarity == sign], vocabulary) for sign in np.unique(polarity)]
        return np.mean([predict_logits(each, case.model) for each in inputs], 0)

    def score(self, case: Case) -> Columns:
        descriptors = case.candidates.descriptors
        formulas, formula_of = distinct_formulas(descriptors.formulas)
        logits = self._logits(case, formulas)
        expected, usual = sigmoid(logits), case.model["frequency"]
        bits = descriptors.bits().take(case.model["bits"], 1).astype(np.float32)
        likelihood = (bits * logits[formula_of]).sum(1) - np.logaddexp(0, logits).sum(1)[formula_of]
        chance = (bits * np.log(usual / (1 - usual))).sum(1) + np.log1p(-usual).sum()
        spread = np.sqrt(usual * (1 - usual))
        return {
            "fingerprint_score": _cosines(bits - usual, (expected - usual)[formula_of]),
            "fingerprint_rare_bits": _cosines((bits - usual) / spread, ((expected - usual) / spread)[formula_of]),
            "fingerprint_likelihood": likelihood / 100,
            "fingerprint_likelihood_ratio": (likelihood - chance) / 100,
        }
