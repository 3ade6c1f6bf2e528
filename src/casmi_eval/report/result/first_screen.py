"""What a report says first: the warnings that bear on its lead, and examples of its failures."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from casmi_eval.assessment.findings import Findings
from casmi_eval.assessment.molecule_columns import numbers
from casmi_eval.assessment.summary import Metrics

_SHOWN_FAILURES = 3


class PlacedWarnings(NamedTuple):
    doubts: list[str]  # They stand above the score, which they undermine.
    general: list[str]
    of_panels: list[str]


def placed_warnings(run: Mapping[str, Any], findings: Findings) -> PlacedWarnings:
    """A panel's warnings go with its figures, which lead only if there are no queries."""
    warnings = findings.get("warnings", [])
    doubts = [warning for warning in warnings if warning.endswith(tuple(findings.get("doubts", [])))]
    of_panels = [] if run.get("scored_on") == "panel" else findings.get("panel_warnings", [])
    others = [warning for warning in warnings if warning not in doubts]
    return PlacedWarnings(
        doubts,
        [warning for warning in others if warning not in of_panels],
        [warning for warning in others if warning in of_panels],
    )


def failure_examples(molecules: pd.DataFrame, metrics: Metrics) -> dict[str, str]:
    """For the costliest categories, the id of the molecule whose wrong guess is the most confident."""
    ranked = molecules.assign(confidence=numbers(molecules, "confidence"))
    ranked = ranked.sort_values(["confidence", "reciprocal_rank"], ascending=[False, True], kind="stable")
    first_ids = ranked.groupby("category", observed=True)["molecule_id"].first()
    return {loss["category"]: first_ids[loss["category"]] for loss in metrics["lost_by_category"][:_SHOWN_FAILURES]}
