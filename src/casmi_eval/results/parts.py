"""What a result is made from: the plan's facts and the folders of its steps."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from casmi_eval.assessment.molecule_columns import HAS_ADDED_PEAKS
from casmi_eval.results import layout
from casmi_eval.results.assessing import MOLECULES_FILE
from casmi_eval.support.formats import MODEL_FILE
from casmi_eval.support.steps import Record


class RunFacts(Record):
    """What the plan knows of the run."""

    name: str
    config: dict[str, Any]
    purpose: str
    simulated: bool
    code: dict[str, str]
    n_outside_trainings: int
    outside_fit: str | None  # what tells one training of its outside model from another; None if that is unknown
    warnings: list[str]


class ResultParts(Record):
    """The steps that a result is made from.

    `assessment` judges the submitted molecules, and `estimate` the reported panel. Without queries they are one.
    `audit` is of the molecules that are scored, and `panel_audit` of the panels that are shown beside scored queries.
    """

    hashes: list[Path]
    queries: Path
    ranking: Path
    details: Path
    policy: Path | None
    assessment: Path | None
    estimate: Path | None
    panel: Path | None
    audit: Path | None
    panel_audit: Path | None
    skipping: list[Path]
    filtering: list[Path]
    further_fits: list[Path]  # each as `shown_molecules`
    scorer_files: list[Path]
    unshown_estimate: Path | None = None  # It may still show that a scorer has memorised the library.

    def without_misleading_estimate(self) -> "ResultParts":
        """A panel estimates nothing for molecules whose pools are of another kind."""
        if json_if_any(self.ranking, layout.FINDINGS).get("has_pools_like_panels", True):
            return self
        audit = self.audit if self.assessment else None
        changes = {"estimate": None, "unshown_estimate": self.estimate, "panel_audit": None, "audit": audit}
        return self.model_copy(update=changes)

    def frozen_model(self) -> dict[str, Any]:
        """The record of the frozen model whose stored panel gives the estimate. Empty for any other method."""
        return json_if_any(self.panel, MODEL_FILE)

    def shown_molecules(self) -> pd.DataFrame | None:
        """The submitted molecules if they have answers, or else the panel's, if there is one."""
        molecules = table_if_any(self.assessment or self.estimate, MOLECULES_FILE)
        return None if molecules is None else molecules.drop(columns=HAS_ADDED_PEAKS, errors="ignore")


def json_if_any(folder: Path | None, name: str) -> dict[str, Any]:
    return json.loads((folder / name).read_bytes()) if folder and (folder / name).exists() else {}


def table_if_any(folder: Path | None, name: str) -> pd.DataFrame | None:
    return pd.read_parquet(folder / name) if folder and (folder / name).exists() else None
