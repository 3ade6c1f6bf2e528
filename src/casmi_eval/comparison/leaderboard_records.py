"""`compare.json`. `docs/compare.md` describes it."""

from typing import TypedDict

from casmi_eval.assessment.metrics import Loss, Scores
from casmi_eval.assessment.near_misses.means import NearMisses

FORMAT_VERSION = 1


class Standing(Scores):
    name: str
    path: str
    place: int  # Equal MRRs share one.
    against_first: str | None  # the verdict; None for the first itself
    first_share: float
    only_solved: list[str]
    n_only_first: int
    n_leaked: int
    by_class: dict[str, Scores]
    lost_by_category: list[Loss]
    near_misses: NearMisses | None


class PairTest(TypedDict):
    """From the side of `first`, which stands higher."""

    first: str
    second: str
    delta: float
    delta_interval: list[float]
    wins: int
    ties: int
    losses: int
    p_value: float
    p_value_corrected: float
    verdict: str
    best_choice_mrr: float
    detectable_gain: float | None


class BestChoice(TypedDict):
    mrr: float
    mrr_interval: list[float]
    gain: float  # over the first run
    gain_interval: list[float]


class Summary(TypedDict):
    format_version: int
    n: int
    k: int
    seed: int
    notes: list[str]
    runs: list[Standing]
    pairs: list[PairTest]
    never_solved: list[str]
    best_choice: BestChoice
    detectable_gain: float | None
    detectable_gain_corrected: float | None
