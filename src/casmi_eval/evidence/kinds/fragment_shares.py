"""Untrained fragment evidence: how much of the spectra one or two broken bonds explain."""

from typing import ClassVar

from casmi_eval.evidence.columns import ColumnRoles
from casmi_eval.evidence.kind import Case, Columns, Kind
from casmi_eval.fragments.matching import explained_shares


class FragmentShares(Kind):
    """Explain the peaks by one or two cuts."""

    columns: ClassVar[ColumnRoles] = {
        "fragment_score": "score",
        "fragment_one_cut": "score",
        "fragment_two_cuts": "score",
    }

    def score(self, case: Case) -> Columns:
        shares = explained_shares(case.candidates.descriptors.graphs, case.query, self.search.tolerance_da)
        # A peak that one cut explains counts twice.
        return {"fragment_score": shares.mean(1), "fragment_one_cut": shares[:, 0], "fragment_two_cuts": shares[:, 1]}
