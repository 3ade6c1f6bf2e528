"""Untrained fragment evidence: how much of the spectra one or two broken bonds explain."""

from typing import ClassVar

import numpy as np

from casmi_eval.evidence.columns import ColumnRoles
from casmi_eval.evidence.kind import Case, Columns, Kind
from casmi_eval.fragments.explained_shares import explained_shares
from casmi_eval.fragments.ions import ELEMENT_DA, PLAIN_MODES, needs_by_ion_type


class FragmentShares(Kind):
    """Explain the peaks by one or two cuts."""

    columns: ClassVar[ColumnRoles] = {
        "fragment_score": "score",
        "fragment_one_cut": "score",
        "fragment_two_cuts": "score",
    }

    def score(self, case: Case) -> Columns:
        query, graphs = case.query, case.candidates.descriptors.graphs
        rows, shares = np.arange(len(case.candidates)), np.zeros((len(case.candidates), 2))
        for needs in needs_by_ion_type(
            query.spectra, query.usable, query.conditions.adduct, self.search.tolerance_da, PLAIN_MODES
        ):
            explained_shares(graphs, rows, ELEMENT_DA, needs, shares)
        # A peak that one cut explains counts twice.
        return {"fragment_score": shares.mean(1), "fragment_one_cut": shares[:, 0], "fragment_two_cuts": shares[:, 1]}
