"""What the panels, the search for answers and the audit write for later steps."""

from enum import IntEnum
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd

NOTES_FILE, AUDIT_FILE = "notes.json", "audit.json"
SEEN_PANELS_FILE = "seen_panels.json"  # by panel, how many of its answers an outside model was trained on
CHECKED = "checked"


class Level(TypedDict):
    """The share of each set's molecules."""

    level: str
    target: float
    matched: float
    unmatched: float


class Mismatch(TypedDict):
    """Each panel's total variation distance from `tune_like`."""

    variable: str
    matched: float
    unmatched: float
    levels: list[Level]


class PanelNotes(TypedDict):
    one_source: bool
    warnings: list[str]
    mismatch: NotRequired[list[Mismatch]]


class Leak(TypedDict):
    kind: str
    molecule_id: str
    detail: str


class WideStage(IntEnum):
    """How far an answer came in the search of the wide database."""

    OUTSIDE_WINDOW = 0
    CUT_BY_FORMULA = 1
    CUT_FROM_SHORTLIST = 2
    SHORTLISTED = 3


ANSWERS_FILE = "answers.parquet"
JUDGED_FILE = "judged.parquet"


def read_answers(folder: Path, purpose: str | None = None) -> pd.DataFrame:
    """Read the answers, by molecule. An answer without a query has a negative number of its own."""
    answers = pd.read_parquet(folder / ANSWERS_FILE)
    answers.index = pd.Index(
        np.where(answers["molecule"] < 0, -1 - answers.index, answers.pop("molecule")), name="molecule"
    )
    return answers[answers["purpose"] == purpose] if purpose else answers


def with_judgements(candidates: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Add `right` and the analog view's `grade` to rows of the pools."""
    return candidates.merge(
        pd.read_parquet(folder / JUDGED_FILE), how="left", on=["molecule", "tiebreak"], validate="1:1"
    )
