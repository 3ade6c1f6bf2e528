"""`metrics.json`. `docs/report.md` describes it."""

from typing import TypedDict

from casmi_eval.assessment.near_misses.means import NearMisses


class TwoStages(TypedDict):
    mrr: float
    recall: float
    conditional_mrr: float | None


class Scores(TwoStages):
    n: int
    mrr_interval: list[float]
    hit_at: dict[str, float]
    recall_at: dict[str, float]
    chance_mrr: float | None
    control_mrr: float | None
    prior_mrr: float | None
    known_only_mrr: float | None  # with the generated structures left out
    n_tied: int
    n_fallbacks: int


class Loss(TypedDict):
    category: str
    n: int
    mrr_lost: float


class ConfidenceBin(TypedDict):
    low: float
    high: float
    n: int
    confidence: float
    share_right: float


class Reliability(TypedDict):
    n: int
    brier_score: float
    calibration_error: float
    bins: list[ConfidenceBin]


class Discoveries(TypedDict):
    """The first guesses whose q-value is within a rate."""

    rate: float
    n: int
    share_wrong: float | None


class Metrics(Scores):
    format_version: int
    k: int
    threshold: float | None
    lost_by_category: list[Loss]
    by_route: dict[str, Scores]
    by_class: dict[str, Scores]
    by_slice: dict[str, dict[str, Scores]]
    reliability: Reliability | None
    discoveries: list[Discoveries]
    near_misses: NearMisses | None
