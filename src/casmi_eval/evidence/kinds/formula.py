"""Formula evidence: how much of the spectra a candidate's formula explains, and how exactly."""

from typing import ClassVar

import numpy as np

from casmi_eval.evidence.columns import ColumnRoles
from casmi_eval.evidence.kind import Case, Columns, Kind
from casmi_eval.fragments.annotation import N_ELEMENTS, distinct_formulas, errors_by_formula


class Formula(Kind):
    """Annotate the peaks under each candidate's formula."""

    columns: ClassVar[ColumnRoles] = {
        "formula_score": "score",
        "formula_exactness": "score",
        "formula_freedom": "context",
    }

    def score(self, case: Case) -> Columns:
        query, tolerance_da = case.query, self.search.tolerance_da
        formulas, formula_of = distinct_formulas(case.candidates.descriptors.formulas)
        errors_da = errors_by_formula(query, formulas, tolerance_da)
        weight = query.spectra.weight / len(query.usable)
        exactness = np.nan_to_num(np.exp(-((3 * errors_da / tolerance_da) ** 2) / 2))
        return {
            "formula_score": (np.isfinite(errors_da) * weight).sum(1)[formula_of],
            "formula_exactness": (exactness * weight).sum(1)[formula_of],
            # A formula of many elements explains more by chance.
            "formula_freedom": np.log1p(formulas[:, 2:N_ELEMENTS]).sum(1)[formula_of],
        }
