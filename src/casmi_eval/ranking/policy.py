"""What tuning chooses, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, NotRequired

from pydantic import Field, TypeAdapter
from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

from casmi_eval.ranking.threshold import RouteCurves, ThresholdCurve
from casmi_eval.stored.version1.confidence import Calibration

POLICY_FILE = "policy.json"
N_OUTCOMES = 6


@dataclass(frozen=True)
class Policy:
    threshold: float
    pool_size: int
    tolerance_ppm: float
    wide_pool_size: int | None = None  # None if the whole shortlist is ranked


@dataclass(frozen=True)
class Logits:
    """A linear score for each outcome, from features by name."""

    intercepts: list[float]
    slopes: dict[str, list[float]]


@dataclass(frozen=True)
class Coverage:
    """The region of the features that the panels cover: a Mahalanobis distance up to `limit`."""

    centre: list[float]
    precision: list[list[float]]
    limit: float


@dataclass(frozen=True)
class WideModel:
    """Whether the answer is one of the wide candidates, and which."""

    only_wide: dict[str, float]  # the weights of the log odds that only the wide database has it, against class 3
    choice: dict[str, float]  # the weights of a softmax over the wide candidates
    recall: Logits  # whether such an answer is among them


@dataclass(frozen=True)
class ProbabilityModel:
    """What turns scores into probabilities, under any mix.

    A molecule has one of six outcomes. It is of class 1, or of class 2. Or it is of class 3, and its answer was
    generated, or only an isomer of it is known, or not even its formula is. Or its spectrum is foreign: not that of any
    structure of its mass. Models of format 2 know only the first four, of which the fourth stands for the fifth too.
    With `wide`, a seventh splits off class 2: only the wide database has the answer.
    """

    outcomes: Logits  # as if all were equally common
    is_possible: list[bool]  # for each outcome: whether the panel had enough of it
    shares: list[float]  # of the outcomes, where nothing else is known
    choices: list[dict[str, float]]  # for each of the first three: the weights of a softmax over the candidates
    recalls: list[float]  # and how often the answer is among those
    formula: Logits  # whether the first guess has the formula of an answer that is no candidate
    coverage: Coverage
    curves: RouteCurves | None  # None if the threshold is not to be chosen
    holds_for_queries: bool  # False with an outside model, whose scores the panel lacked
    adducts: dict[str, float] | None = None  # the weights of a softmax over a molecule's hypotheses of its mass
    trees: str | None = None  # a second opinion on the outcomes, as LightGBM writes it; None from a small panel
    wide: WideModel | None = None

    @property
    def knows_foreign(self) -> bool:
        return len(self.shares) == N_OUTCOMES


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


class FusionSummary(TypedDict):
    """The counts are of molecules that the scorers never saw. The gain in MRR is over the same method unfused."""

    weights: dict[str, float]  # by scorer
    is_tuned: bool
    n_tuning_molecules: int
    n_reported_molecules: int
    gain: NotRequired[float]
    gain_interval: NotRequired[list[float]]


class WidePoint(TypedDict):
    pool_size: int  # 0 without the wide database
    recall: float
    conditional_mrr: float | None
    mrr: float


class WideEffect(TypedDict):
    """What the wide database gains and costs on one set of molecules."""

    set: str
    n: int
    n_only_wide: int  # the answers that no preferred source has, and the wide database does
    stage_recalls: dict[str, float]  # of those, the share that is left after each stage of the cascade
    median_structures: float  # of a molecule's mass in the wide database, among those that have any
    pool_size: int
    curve: list[WidePoint]


class TuningFindings(TypedDict):
    warnings: list[str]
    fit: FitSummary
    fusion: NotRequired[FusionSummary]
    pool_curves: NotRequired[list[PoolPoint]]
    threshold_curves: NotRequired[list[ThresholdCurve]]
    wide: NotRequired[list[WideEffect]]


@dataclass(frozen=True)
class Tuning:
    policy: Policy
    findings: TuningFindings
    probabilities: Annotated[ProbabilityModel | None, Field(alias="chances")] = None  # None if the panel was too small
    calibration: Calibration | None = None  # what an earlier release stored in their place

    @classmethod
    def load(cls, folder: Path) -> "Tuning":
        return TypeAdapter(cls).validate_json((folder / POLICY_FILE).read_bytes())

    def save(self, folder: Path) -> None:
        (folder / POLICY_FILE).write_bytes(TypeAdapter(Tuning).dump_json(self, by_alias=True))
