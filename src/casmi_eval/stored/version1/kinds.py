"""The first versions of the analog and cleavage evidence."""

from typing import ClassVar

import numpy as np

from casmi_eval.evidence.columns import ColumnRoles
from casmi_eval.evidence.kind import Case, Columns
from casmi_eval.evidence.kinds.analog import Analog
from casmi_eval.evidence.kinds.cleavage.kind import Cleavage
from casmi_eval.fragments.ions import ELEMENT_DA, needs_by_ion_type
from casmi_eval.stored.version1.linear_cleavage import add_scores
from casmi_eval.support.arrays import Array


class UnboundedAnalog(Analog):
    """It has more neighbours and no outlines. Its regression could be singular, or its weights explode."""

    columns: ClassVar[ColumnRoles] = {name: role for name, role in Analog.columns.items() if "_outline_" not in name}
    n_neighbours = 100

    def solve(self, gram: Array, targets: Array) -> Array:
        return np.linalg.solve(gram, targets)


class LinearCleavage(Cleavage):
    """A linear model of fewer ions."""

    columns: ClassVar[ColumnRoles] = dict.fromkeys(
        ("cleavage_score", "cleavage_strong_ions", "cleavage_unnormalised", "cleavage_overlap"), "score"
    )

    def score(self, case: Case) -> Columns:
        query, graphs = case.query, case.candidates.descriptors.graphs
        scores = np.zeros((len(case.candidates), len(self.columns)))
        for needs in needs_by_ion_type(query.spectra, query.usable, query.conditions.adduct, self.search.tolerance_da):
            add_scores(graphs, ELEMENT_DA, needs, case.model["weights"], scores)
        return dict(zip(self.columns, scores.T, strict=True))
