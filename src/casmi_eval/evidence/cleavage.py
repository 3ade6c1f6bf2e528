"""Fragment evidence that learns from the library which bonds break, and which side keeps the charge."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.evidence.columns import Readings
from casmi_eval.evidence.kernels.cleavage_likelihood import (
    CLEAVAGE_SCORES,
    N_MODES,
    WEIGHT_ROWS,
    Ions,
    add_likelihood,
    cleavage_likelihood,
    ions_of,
)
from casmi_eval.evidence.kind import Case, Columns, Model
from casmi_eval.evidence.trained_kind import StreamingKind
from casmi_eval.fragments.fragmenter import Needs
from casmi_eval.fragments.ions import ELEMENT_DA, needs_by_ion_type
from casmi_eval.retrieval.conditions import Conditions
from casmi_eval.retrieval.peaks import Spectra
from casmi_eval.steps import Resources

_RATE, _DAMPING = 0.1, 0.02


Example = list[tuple[Ions, Needs]]  # a structure's ions and its spectra's needs, for each type of ion


class _Learner:
    def __init__(self) -> None:
        self._weights = np.zeros((WEIGHT_ROWS, N_MODES), np.float32)
        self._squares = np.full((WEIGHT_ROWS, N_MODES), _DAMPING, np.float32)

    def learn(self, examples: Sequence[Example]) -> None:
        scores = np.zeros(len(CLEAVAGE_SCORES))
        for example in examples:
            for ions, needs in example:
                add_likelihood(ions, needs, self._weights, self._squares, _RATE, scores)

    def model(self) -> Model:
        return {"weights": self._weights}


class Cleavage(StreamingKind):
    """Score the peaks by learned cleavages."""

    columns: ClassVar[Readings] = dict.fromkeys(CLEAVAGE_SCORES, "score")
    training_summary = "Learn which bonds break."
    training_resources = Resources(1500, per_library_mb=0.4, threads="half", minutes=240)
    epochs, max_examples, spectra_an_example = 6, 200_000, 2

    def example(self, structure: Descriptors, spectra: Spectra, conditions: Conditions) -> Example:
        rows = np.arange(len(spectra.polarity))
        all_needs = needs_by_ion_type(spectra, rows, conditions.adduct, self.search.tolerance_da)
        return [(ions_of(structure.graphs, 0, ELEMENT_DA, needs), needs) for needs in all_needs]

    def learner(self) -> _Learner:
        return _Learner()

    def score(self, case: Case) -> Columns:
        query, graphs, weights = case.query, case.candidates.descriptors.graphs, case.model["weights"]
        rows, scores = np.arange(len(case.candidates)), np.zeros((len(case.candidates), len(CLEAVAGE_SCORES)))
        for needs in needs_by_ion_type(query.spectra, query.usable, query.conditions.adduct, self.search.tolerance_da):
            cleavage_likelihood(graphs, rows, ELEMENT_DA, needs, weights, scores)
        return dict(zip(CLEAVAGE_SCORES, scores.T, strict=True))
