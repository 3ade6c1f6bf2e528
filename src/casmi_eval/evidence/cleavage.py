"""Fragment evidence that learns from the library which bonds break, and which side keeps the charge."""

from typing import ClassVar

import numpy as np

from casmi_eval.arrays import Array
from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.evidence.columns import Readings
from casmi_eval.evidence.ion_network.inputs import Structure, batch_of, structures_against
from casmi_eval.evidence.ion_network.layers import embedded, ion_logits
from casmi_eval.evidence.ion_network.likelihood import fit_scores
from casmi_eval.evidence.kernels import linear_cleavage
from casmi_eval.evidence.kind import Case, Columns
from casmi_eval.evidence.trained_kind import Learner, StreamingKind
from casmi_eval.fragments.ions import ELEMENT_DA, merged_needs, needs_by_ion_type
from casmi_eval.retrieval.conditions import Conditions
from casmi_eval.retrieval.peaks import Spectra
from casmi_eval.steps import Resources

_SCORES = ("cleavage_score", "cleavage_strong_ions", "cleavage_unnormalised", "cleavage_overlap")
_CANDIDATES_AT_ONCE = 16


class Cleavage(StreamingKind):
    """Score the peaks by learned cleavages."""

    columns: ClassVar[Readings] = dict.fromkeys(_SCORES, "score")
    feature_version = 2  # Version 1 is a linear model of fewer ions.
    training_summary = "Learn which bonds break."
    training_resources = Resources(1500, per_library_mb=0.4, threads="half", minutes=240)
    epochs, max_examples, spectra_an_example = 6, 200_000, 3

    def example(self, structure: Descriptors, spectra: Spectra, conditions: Conditions) -> list[Structure]:
        """The structure once for each type of ion."""
        all_needs = merged_needs(spectra, np.arange(len(spectra.polarity)), conditions.adduct, self.search.tolerance_da)
        return [own for needs in all_needs for own in structures_against(structure.graphs, range(1), needs)]

    def learner(self, rng: np.random.Generator) -> Learner:
        from casmi_eval.evidence.ion_network.learning import IonLearner  # A bundle lacks autograd.

        return IonLearner(rng)

    def score(self, case: Case) -> Columns:
        scores = self._linear_scores(case) if self.version == 1 else self._network_scores(case)
        return dict(zip(_SCORES, scores.T, strict=True))

    def _network_scores(self, case: Case) -> Array:
        query, graphs, size = case.query, case.candidates.descriptors.graphs, len(case.candidates)
        scores = np.zeros((size, len(_SCORES)))
        for needs in merged_needs(query.spectra, query.usable, query.conditions.adduct, self.search.tolerance_da):
            for start in range(0, size, _CANDIDATES_AT_ONCE):
                stop = min(size, start + _CANDIDATES_AT_ONCE)
                batch = batch_of(structures_against(graphs, range(start, stop), needs))
                logits = ion_logits({**case.model, **embedded(case.model, batch)}, batch)
                scores[start:stop] += fit_scores(logits, batch)
        return scores

    def _linear_scores(self, case: Case) -> Array:
        query, graphs = case.query, case.candidates.descriptors.graphs
        scores = np.zeros((len(case.candidates), len(_SCORES)))
        for needs in needs_by_ion_type(query.spectra, query.usable, query.conditions.adduct, self.search.tolerance_da):
            linear_cleavage.add_scores(graphs, ELEMENT_DA, needs, case.model["weights"], scores)
        return scores
