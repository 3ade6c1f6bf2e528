"""The config file: its keys, their defaults, and which of them go together."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    JsonValue,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from casmi_eval.evidence.registry import DEFAULT_KINDS, KINDS
from casmi_eval.filters.functions import checked_filter
from casmi_eval.filters.spelling import listed_filters
from casmi_eval.outside.program import COMMAND_NAME, SCORING_PLACEHOLDERS, TRAINING_PLACEHOLDERS, placeholders
from casmi_eval.plan.config_loading import explain, method_blocks, spelt_out
from casmi_eval.plan.sweeps import Points
from casmi_eval.settings import (
    ONE_OR_MORE,
    Filter,
    Generate,
    MzOffsets,
    Networks,
    OutsideResources,
    Panel,
    Peaks,
    Pool,
    Prior,
    Search,
    Section,
    Seed,
    Share,
    Wide,
)
from casmi_eval.support.errors import InputError

Paths = Annotated[list[Annotated[str, Field(min_length=1)]], ONE_OR_MORE]
Sweep = dict[str, list[Any]]
Filters = Annotated[list[Filter], BeforeValidator(lambda given: list(map(checked_filter, listed_filters(given))))]
EvidenceKind = Literal[*KINDS]  # type: ignore[valid-type]
UNTRAINED_EVIDENCE = ("library", "analog", "fragments")

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_SCORER = re.compile(r"(?!https?:).+:\w+")
_RESERVED_NAMES = ("diffs", "panel", "search_comparison")
_COMPARED_SEARCHES = {
    "entropy_0.005": Search(tolerance_da=0.005),
    "entropy_0.01": Search(),
    "entropy_0.02": Search(tolerance_da=0.02),
    "entropy_0.3": Search(tolerance_da=0.3),
    "cosine_0.01": Search(similarity="cosine"),
    "cosine_0.3": Search(similarity="cosine", tolerance_da=0.3),
}


def _as_list(texts: str | list[str] | None) -> list[str]:
    return [texts] if texts and isinstance(texts, str) else list(texts or ())


class Shared(Section):
    """What a method may set. The top level of a config gives all methods' defaults."""

    peaks: Peaks = Peaks()
    search: Search = Search()
    pool: Pool = Pool()
    ranker: Literal["learned", "untrained"] = "learned"
    evidence: Annotated[list[EvidenceKind], ONE_OR_MORE] = Field(DEFAULT_KINDS, min_length=1)
    networks: Networks = Networks()
    routing: bool = True
    threshold: Share | None = None
    prior: Prior | None = None
    generate: Generate | bool | None = None
    wide: Wide | bool = True
    filters: Filters = []
    model: str | None = None


class Method(Shared):
    submission: str | None = None
    scores: str | None = None
    scorer: str | list[str] | None = None
    scorer_options: dict[str, JsonValue] = {}
    scorer_files: Paths = []
    train_command: str | None = None
    score_command: str | None = None
    resources: OutsideResources = OutsideResources()
    fuse: PositiveFloat | Literal["auto"] | None = None
    training_structures: str | list[str] | None = None
    sweep: Sweep = {}  # `load_config` turns it into methods.

    @model_validator(mode="after")
    def _one_outside_model(self) -> Self:
        if sum(map(bool, (self.submission, self.scores, self.scorer, self.score_command))) > 1:
            raise ValueError("give only one of submission, scores, scorer and score_command")
        if self.fuse and not (self.scores or self.is_called):
            raise ValueError("fuse needs scores, a scorer or a score_command")
        for scorer in self.scorers:
            if not _SCORER.fullmatch(scorer):
                raise ValueError(f"scorer is {scorer!r}; write file.py:function or module:function")
        if len(set(self.scorers)) < len(self.scorers):
            raise ValueError("scorer names a function twice; remove one")
        if len(self.scorers) > 1 and not self.fuse:
            raise ValueError("several scorers can only be fused; set fuse, or give each a method of its own")
        if self.fuse == "auto" and not self.is_called:
            raise ValueError(
                "fuse: auto needs a scorer, since a table has no scores for the tuning panel; "
                "wrap the model as a function or a score_command, or give fuse a number"
            )
        if self.fuse == "auto" and self.model:
            raise ValueError("fuse: auto needs panels, and a frozen model has none; give fuse a number")
        if self.fuse == "auto" and not self.is_checked_on_panels:
            raise ValueError(
                "fuse: auto needs training_structures or a train_command: a model's weight would be far too high if it "
                "were chosen on molecules that it was trained on. List all that it saw, or give fuse a number"
            )
        if self.prior and self.is_file:
            raise ValueError("a file's ranking is taken as it is; remove prior, or set fuse")
        if self.filters and self.is_file:
            raise ValueError("a file's ranking is taken as it is; remove filters, or set fuse")
        if self.model and self.is_outside and not self.fuse:
            raise ValueError("an outside model alone has no use for a frozen model; set fuse, or `model: null` here")
        if self.generate and (self.is_file or self.is_scorer_alone):
            raise ValueError("an outside model alone generates nothing; remove generate, or set fuse")
        untrained = self.ranker == "untrained" and not (self.is_file or self.is_scorer_alone)
        if untrained and set(self.evidence).isdisjoint(UNTRAINED_EVIDENCE):
            raise ValueError(f"the untrained ranker needs one of {', '.join(UNTRAINED_EVIDENCE)} in evidence; add one")
        return self

    @model_validator(mode="after")
    def _callable(self) -> Self:
        for key in ("scorer_options", "scorer_files", "train_command", "resources"):
            if getattr(self, key) != type(self).model_fields[key].default and not self.is_called:
                raise ValueError(f"{key} needs a scorer or a score_command")
        for key, needed in (("train_command", TRAINING_PLACEHOLDERS), ("score_command", SCORING_PLACEHOLDERS)):
            command = getattr(self, key)
            if command and (missing := [name for name in needed if name not in placeholders(command)]):
                raise ValueError(f"{key} lacks {{{missing[0]}}}; it needs {{{needed[0]}}} and {{{needed[1]}}}")
        if self.score_command and ("model" in placeholders(self.score_command)) != bool(self.train_command):
            raise ValueError("score_command must have {model} if there is a train_command, and only then")
        if not self.scorer:
            used = placeholders(f"{self.train_command} {self.score_command}")
            own = {*TRAINING_PLACEHOLDERS, *SCORING_PLACEHOLDERS, "threads"}
            if unused := sorted(set(self.scorer_options) - (used - own)):
                raise ValueError(f"scorer_options has {unused[0]}, but no command has a {{{unused[0]}}} for it to fill")
        return self

    @property
    def is_called(self) -> bool:
        """Whether it has an outside model that a run calls, as against a file."""
        return bool(self.scorer or self.score_command)

    @property
    def program_names(self) -> list[str]:
        return [COMMAND_NAME] if self.score_command else self.scorers

    @property
    def scorers(self) -> list[str]:
        return _as_list(self.scorer)

    @property
    def training_lists(self) -> list[str]:
        return _as_list(self.training_structures)

    @property
    def is_checked_on_panels(self) -> bool:
        """Whether it is known which molecules its outside model never saw. An empty list says that it saw none."""
        return self.is_called and not self.model and bool(self.train_command or self.training_structures is not None)

    @property
    def is_outside(self) -> bool:
        return bool(self.submission or self.scores or self.is_called)

    @property
    def is_scorer_alone(self) -> bool:
        return self.is_called and not self.fuse

    @property
    def trains(self) -> bool:
        return self.ranker == "learned" and not (self.model or self.is_file or self.is_scorer_alone)

    @property
    def is_repeated(self) -> bool:
        """Whether it has a fit that luck takes part in."""
        return self.trains or bool(self.train_command)

    def generation(self, has_lists: bool) -> Generate | None:
        """Unless it is stated, a learned method generates where no lists fix the pools."""
        wanted = self.trains if self.generate is None else self.generate
        if has_lists or not wanted:
            return None
        return wanted if isinstance(wanted, Generate) else Generate()

    @property
    def is_file(self) -> bool:
        """Whether a file gives the whole ranking."""
        return bool(self.submission or self.scores) and not self.fuse


class Config(Shared):
    library: Paths = Field(min_length=1)
    structures: Paths = []
    wide_structures: Paths = []
    queries: Paths = []
    solution: str | None = None
    candidates: Paths = []
    tune_like: Paths = []
    data_dir: str = "."
    outdir: str = "results"
    work_dir: str | None = None
    k: PositiveInt = 25
    identity: Literal["contest", "inchikey14"] = "contest"
    mces: bool = False
    seed: Seed = 0
    repeats: int = Field(1, ge=1, le=100)
    shards: int = Field(1, ge=1, le=10_000)
    group_by: str | None = None
    link_features: bool = True
    mz_offsets: MzOffsets = {}
    panel: Panel = Panel()
    sweep: Sweep = {}
    methods: dict[str, Method] = Field({"default": Method()}, min_length=1)
    compared_searches: dict[str, Search] = Field(_COMPARED_SEARCHES, min_length=2)
    _swept: dict[str, Points] = {}

    @property
    def panel_seed(self) -> int:
        return self.seed if self.panel.seed is None else self.panel.seed

    @property
    def swept(self) -> dict[str, Points]:
        """By the name of each method with a `sweep`, the methods that stand for it."""
        return self._swept

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key in ("solution", "candidates"):
            if getattr(self, key) and not self.queries:
                raise ValueError(f"{key} needs queries; give them, or remove it to evaluate on a panel")
        if self.wide_structures and self.candidates:
            raise ValueError("candidates are the queries' whole pools, so none is searched for; remove wide_structures")
        for name, method in self.methods.items():
            if not _NAME.fullmatch(name) or name.lower() in _RESERVED_NAMES:
                raise ValueError(
                    f"the method name {name!r} cannot name a folder; use letters, digits, '_', '.' and '-', "
                    f"and none of {', '.join(_RESERVED_NAMES)}"
                )
            if method.model and not self.queries:
                raise ValueError("model needs queries: it was trained on the molecules that a panel would hold out")
            if method.generate and self.candidates:
                raise ValueError("candidates are the queries' whole pools, so nothing is generated; remove generate")
            if method.prior and not (self.structures or self.wide_structures or self.candidates):
                raise ValueError("prior needs a structure database with that column; give `structures`")
        if len({name.lower() for name in self.methods}) < len(self.methods):
            raise ValueError("two method names differ only in case; rename one")
        return self

    @model_validator(mode="after")
    def _sizes_a_network_in_use(self) -> Self:
        methods = self.methods.values()
        for kind in KINDS:
            is_sized = any(method.networks.stated_for(kind) for method in methods)
            if is_sized and not any(method.model or kind in method.evidence for method in methods):
                raise ValueError(f"networks sizes the {kind} network, which no method uses; add {kind} to evidence")
        return self


def load_config(raw: Mapping[str, Any], source: str = "config") -> Config:
    """Check a config, and give each method the top level's settings that it does not set itself."""
    raw = spelt_out(raw)
    methods = raw.get("methods") or {"default": {}}
    swept: dict[str, Points] = {}
    try:
        if isinstance(methods, Mapping):
            methods, swept = method_blocks(raw, methods, Shared.model_fields)
        config = Config.model_validate({**raw, "sweep": {}, "methods": methods})
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except ValidationError as error:
        raise InputError(f"{source}: {explain(error, Config, Method)}") from None
    config._swept = swept
    return config
