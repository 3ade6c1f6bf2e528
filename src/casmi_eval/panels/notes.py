"""What the panels and the audit tell the report."""

from typing import NotRequired, TypedDict

NOTES_FILE, AUDIT_FILE = "notes.json", "audit.json"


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
