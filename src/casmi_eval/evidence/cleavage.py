"""Fragment evidence that learns from the library which bonds break, and which side keeps the charge."""

from typing import ClassVar

import numpy as np

from casmi_eval.evidence.columns import Readings
from casmi_eval.evidence.kernels.cleavage_likelihood import CLEAVAGE_SCORES, N_MODES, WEIGHT_ROWS, cleavage_likelihood
from casmi_eval.evidence.kernels.ions import ELEMENT_DA, needs_by_ion_type
from casmi_eval.evidence.kind import Case, Columns, Model
from casmi_eval.evidence.training import TrainedKind, Training
from casmi_eval.steps import Resources

_EPOCHS, _MAX_EXAMPLES = 6, 200_000
_BATCH, _SPECTRA_AN_EXAMPLE = 100, 2
_RATE, _DAMPING = 0.1, 0.02


class Cleavage(TrainedKind):
    """Score the peaks by learned cleavages."""

    columns: ClassVar[Readings] = dict.fromkeys(CLEAVAGE_SCORES, "score")
    training_summary = "Learn which bonds break."
    training_resources = Resources(per_library_mb=0.4, threads="half", minutes=240)

    def train(self, training: Training) -> Model:
        library = training.library
        weights = np.zeros((WEIGHT_ROWS, N_MODES), np.float32)
        squares = np.full((WEIGHT_ROWS, N_MODES), _DAMPING, np.float32)
        scores = np.zeros((1, len(CLEAVAGE_SCORES)))
        total = min(_MAX_EXAMPLES, _EPOCHS * training.n_structures)
        for structures, numbers in training.batches(total, _BATCH, _SPECTRA_AN_EXAMPLE):
            graphs = library.descriptors(structures).graphs
            spectra, adducts = library.peaks(numbers.ravel()), library.conditions(numbers.ravel()).adduct
            for example, rows in enumerate(np.arange(numbers.size).reshape(numbers.shape)):
                for needs in needs_by_ion_type(spectra, rows, adducts, self.search.tolerance_da):
                    cleavage_likelihood(graphs, np.array([example]), ELEMENT_DA, needs, weights, squares, _RATE, scores)
        return {"weights": weights}

    def score(self, case: Case) -> Columns:
        query, graphs, weights = case.query, case.candidates.descriptors.graphs, case.model["weights"]
        rows, scores = np.arange(len(case.candidates)), np.zeros((len(case.candidates), len(CLEAVAGE_SCORES)))
        for needs in needs_by_ion_type(query.spectra, query.usable, query.conditions.adduct, self.search.tolerance_da):
            cleavage_likelihood(graphs, rows, ELEMENT_DA, needs, weights, weights, 0.0, scores)
        return dict(zip(CLEAVAGE_SCORES, scores.T, strict=True))
