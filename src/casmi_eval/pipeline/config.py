"""The config file: its keys, their defaults, and messages for its faults."""

import difflib
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, Field, PositiveFloat, PositiveInt, ValidationError, model_validator

from casmi_eval.errors import InputError
from casmi_eval.settings import EvidenceKind, MzOffsets, Panel, Peaks, Pool, Prior, Search, Section, Share

Paths = Annotated[
    list[str], BeforeValidator(lambda value: [] if value is None else value if isinstance(value, list) else [value])
]

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_RESERVED_NAMES = ("diffs", "panel", "search_comparison")
_COMPARED_SEARCHES = {
    "entropy_0.005": Search(tolerance_da=0.005),
    "entropy_0.01": Search(),
    "entropy_0.02": Search(tolerance_da=0.02),
    "entropy_0.3": Search(tolerance_da=0.3),
    "cosine_0.01": Search(similarity="cosine"),
    "cosine_0.3": Search(similarity="cosine", tolerance_da=0.3),
}


class Shared(Section):
    """What a method may set. The top level of a config gives all methods' defaults."""

    peaks: Peaks = Peaks()
    search: Search = Search()
    pool: Pool = Pool()
    ranker: Literal["learned", "untrained"] = "learned"
    evidence: list[EvidenceKind] = Field(list(get_args(EvidenceKind)), min_length=1)
    routing: bool = True
    threshold: Share | None = None
    prior: Annotated[
        Prior | None, BeforeValidator(lambda value: {"column": value} if isinstance(value, str) else value)
    ] = None
    model: str | None = None


class Method(Shared):
    submission: str | None = None
    scores: str | None = None
    scorer: str | None = Field(None, pattern=r"^.+:\w+$")
    fuse: PositiveFloat | None = None
    training_structures: str | None = None

    @model_validator(mode="after")
    def _one_outside_model(self) -> Self:
        if sum(map(bool, (self.submission, self.scores, self.scorer))) > 1:
            raise ValueError("give only one of submission, scores and scorer")
        if self.fuse and not (self.scores or self.scorer):
            raise ValueError("fuse needs scores or a scorer")
        return self

    @property
    def is_file(self) -> bool:
        """Whether a file gives the whole ranking."""
        return bool(self.submission or self.scores) and not self.fuse


class Config(Shared):
    library: Paths = Field(min_length=1)
    structures: Paths = []
    queries: Paths = []
    solution: str | None = None
    candidates: Paths = []
    tune_like: Paths = []
    data_dir: str = "."
    outdir: str = "results"
    work_dir: str | None = None
    k: PositiveInt = 25
    identity: Literal["contest", "inchikey14"] = "contest"
    seed: int = Field(0, ge=0, lt=2**24)
    shards: int = Field(1, ge=1, le=10_000)
    group_by: str | None = None
    mz_offsets: MzOffsets = {}
    panel: Panel = Panel()
    methods: dict[str, Method] = Field({"default": Method()}, min_length=1)
    compared_searches: dict[str, Search] = Field(_COMPARED_SEARCHES, min_length=2)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key in ("solution", "candidates"):
            if getattr(self, key) and not self.queries:
                raise ValueError(f"{key} needs queries; give them, or remove it to evaluate on a panel")
        for name, method in self.methods.items():
            if not _NAME.fullmatch(name) or name.lower() in _RESERVED_NAMES:
                raise ValueError(
                    f"the method name {name!r} cannot name a folder; use letters, digits, '_', '.' and '-', "
                    f"and none of {', '.join(_RESERVED_NAMES)}"
                )
            if method.model and not self.queries:
                raise ValueError("model needs queries: it was trained on the molecules that a panel would hold out")
            if method.prior and not (self.structures or self.candidates):
                raise ValueError("prior needs a structure database with that column")
        if len({name.lower() for name in self.methods}) < len(self.methods):
            raise ValueError("two method names differ only in case; rename one")
        return self


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    both = {key for key in changes if isinstance(base.get(key), Mapping) and isinstance(changes[key], Mapping)}
    return {**base, **changes, **{key: merged(base[key], changes[key]) for key in both}}


def _keys_at(place: tuple[int | str, ...]) -> list[str]:
    sections: dict[object, type[BaseModel]] = {
        "peaks": Peaks,
        "search": Search,
        "pool": Pool,
        "panel": Panel,
        "prior": Prior,
    }
    if len(place) == 2 and place[0] in ("methods", "compared_searches"):
        return list((Method if place[0] == "methods" else Search).model_fields)
    return list((sections[place[-1]] if place else Config).model_fields)


def _explain(error: Any) -> str:
    place = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        known = _keys_at(error["loc"][:-1])
        close = difflib.get_close_matches(str(error["loc"][-1]), known, 1)
        return f"unknown key `{place}`. " + (
            f"Did you mean `{close[0]}`?" if close else f"The keys there are {', '.join(known)}."
        )
    if error["type"] == "missing":
        return f"the key `{place}` is missing. Add it; `casmi-eval init` writes a commented config."
    message = error["msg"].removeprefix("Value error, ")
    if isinstance(error["input"], Mapping):
        return f"{place + ': ' if place else ''}{message}."
    return f"`{place}` is {error['input']!r}. {message[0].upper()}{message[1:]}."


def load_config(raw: Mapping[str, Any], source: str = "config") -> Config:
    """Check a config, and give each method the top level's settings that it does not set itself."""
    shared = {key: value for key, value in raw.items() if key in Shared.model_fields}
    methods = raw.get("methods") or {"default": {}}
    if isinstance(methods, Mapping):
        methods = {
            name: merged(shared, own or {}) if isinstance(own or {}, Mapping) else own for name, own in methods.items()
        }
    try:
        return Config.model_validate({**raw, "methods": methods})
    except ValidationError as error:
        # A misspelt key also leaves the right one missing; name the cause.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise InputError(f"{source}: {_explain(first)}") from None
