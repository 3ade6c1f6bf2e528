"""The sections of config that steps receive. `docs/reference/config.md` explains each key."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat, PositiveInt, field_validator

from casmi_eval.chem.adducts import parse_adduct

Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**24)]
_Part = Annotated[float, Field(ge=0)]
Mix = tuple[_Part, _Part, _Part]  # of classes 1, 2 and 3, on any scale
USUAL_MIX: Mix = (25.0, 60.0, 15.0)
FALSE_DISCOVERY_RATES = (0.05, 0.1, 0.2)  # that are reported
# Da to add to a source's m/z values, for both polarities or for each.
MzOffsets = dict[str, float | dict[Literal["positive", "negative"], float]]
# (number, count): this job's part of the work.
Shard = tuple[int, int]
WHOLE: Shard = (0, 1)


def _listed(value: object) -> object:
    if value is None:
        return []
    return value if isinstance(value, list | tuple) else [value]


ONE_OR_MORE = BeforeValidator(_listed)  # A list of one may be written without its brackets.
_TolerancePpm = Annotated[float, Field(gt=0, le=5000)]
_ShortlistSize = Annotated[int, Field(ge=1, le=20_000)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class Peaks(Section):
    min_relative_intensity: Share = 0.005
    max_peaks: int = Field(64, ge=1, le=1000)
    merge_da: float = Field(0.025, gt=0, le=2)
    precursor_window_da: float = Field(1.6, ge=0)


class Filter(Section):
    """A function of `matchms.filtering`."""

    name: str
    options: dict[str, Any] = {}


class Search(Section):
    similarity: Literal["entropy", "cosine"] = "entropy"
    tolerance_da: float = Field(0.01, gt=0, le=1)
    top_analogs: int = Field(100, ge=1, le=2000)
    rescore: str | None = None
    rescore_options: dict[str, Any] = {}


class Pool(Section):
    tolerances_ppm: Annotated[list[_TolerancePpm], ONE_OR_MORE] = Field([5.0, 10.0, 15.0], min_length=1)
    sizes: Annotated[list[PositiveInt], ONE_OR_MORE] = Field([10, 25, 50, 100, 250, 1000, 10000], min_length=1)
    adducts: Annotated[list[str], ONE_OR_MORE] = Field(
        ["[M+H]+", "[M+Na]+", "[M+NH4]+", "[M-H2O+H]+", "[M+K]+", "[M-H]-", "[M+CH2O2-H]-", "[M+Cl]-"], min_length=1
    )
    try_other_adducts: Literal["never", "if_empty", "always"] = "if_empty"

    @field_validator("adducts")
    @classmethod
    def _spell(cls, adducts: list[str]) -> list[str]:
        return list(dict.fromkeys(parse_adduct(text).name for text in adducts))


class Panel(Section):
    mix: Mix | Literal["auto"] = "auto"
    size: PositiveInt = 500
    fit_size: PositiveInt = 3000
    split: Literal["key", "scaffold"] = "key"
    match: bool = True
    seed: Seed | None = None

    @field_validator("mix")
    @classmethod
    def _not_empty(cls, mix: Mix | Literal["auto"]) -> Mix | Literal["auto"]:
        if mix != "auto" and mix[0] + mix[1] <= 0:
            raise ValueError("give class 1 or class 2 a share")
        return mix

    @property
    def given_mix(self) -> Mix | None:
        return None if self.mix == "auto" else self.mix

    @property
    def shares(self) -> Mix:
        """What panels are drawn in."""
        return self.given_mix or USUAL_MIX


class Generate(Section):
    seeds: int = Field(600, ge=1, le=5000)
    products: int = Field(2500, ge=10, le=100_000)
    keep: int = Field(30, ge=1, le=5000)
    edits: Annotated[list[str], ONE_OR_MORE] = []


_Examples = Annotated[int, Field(ge=1000, le=10**9)]


class Networks(Section):
    """What is None grows with the library."""

    cleavage_examples: _Examples | None = None
    cleavage_width: int | None = Field(None, ge=32, le=512, multiple_of=32)
    fingerprint_examples: _Examples | None = None
    fingerprint_width: int | None = Field(None, ge=8, le=4096)

    def stated_for(self, kind: str) -> dict[str, int]:
        """Its `examples` and `width`, as far as they are given."""
        values = {name: getattr(self, f"{kind}_{name}", None) for name in ("examples", "width")}
        return {name: value for name, value in values.items() if value}


class Wide(Section):
    sizes: Annotated[list[_ShortlistSize], ONE_OR_MORE] = Field([10, 50, 150, 500], min_length=1)


class Prior(Section):
    column: str
    weight: PositiveFloat = 0.5


class OutsideResources(Section):
    """What each step of an outside model asks for."""

    threads: PositiveInt | None = None
    mem_mb: PositiveInt | None = None
    runtime: PositiveInt | None = None  # minutes
    gpu: PositiveInt | None = None
