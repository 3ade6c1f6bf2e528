"""What tuning chooses, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NotRequired

from pydantic import TypeAdapter
from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

POLICY_FILE = "policy.json"
NEVER = 2.0  # a threshold that no similarity reaches


@dataclass(frozen=True)
class Policy:
    threshold: float
    pool_size: int
    tolerance_ppm: float


@dataclass(frozen=True)
class Calibration:
    """A logistic regression, with a slope for each feature by name."""

    intercept: float
    slopes: dict[str, float]


class ThresholdCurve(TypedDict):
    set: str
    slice: str
    n: int
    thresholds: list[float]
    mrr: list[float]
    chosen: float
    mrr_at_chosen: float
    mrr_at_used: float
    always_class1: float
    always_class2: float
    oracle: float


class PoolPoint(TypedDict):
    set: str
    tolerance_ppm: float | None  # None for fixed lists
    pool_size: int
    recall: float
    conditional_mrr: float | None
    mrr: float


class FitSummary(TypedDict):
    ranker: Literal["learned", "untrained"]
    routing: bool
    threshold: float | None
    threshold_source: Literal["tuned", "fixed", "frozen"]
    pool_size: int
    tolerance_ppm: float
    n_molecules: int
    routing_gain: NotRequired[float]
    routing_gains_nothing: NotRequired[bool]
    wrong_threshold_cost: NotRequired[float]


class TuningFindings(TypedDict):
    warnings: list[str]
    fit: FitSummary
    pool_curves: NotRequired[list[PoolPoint]]
    threshold_curves: NotRequired[list[ThresholdCurve]]


@dataclass(frozen=True)
class Tuning:
    policy: Policy
    calibration: Calibration | None  # None if the panel was too small
    findings: TuningFindings

    @classmethod
    def load(cls, folder: Path) -> "Tuning":
        return TypeAdapter(cls).validate_json((folder / POLICY_FILE).read_bytes())

    def save(self, folder: Path) -> None:
        (folder / POLICY_FILE).write_bytes(TypeAdapter(Tuning).dump_json(self))
