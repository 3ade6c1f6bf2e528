"""The small files that are kept for the log. See `docs/reference/stored-formats.md`."""

import json
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import AwareDatetime, BaseModel, Field, FiniteFloat, ValidationError

from casmi_eval.results import layout
from casmi_eval.support.atomic import replacing
from casmi_eval.support.errors import InputError
from casmi_eval.support.formats import check_format_version

_FIX = "Restore it, or remove it."


class Checkout(BaseModel):
    """The state of a git repository. It names neither the repository's place nor its remotes."""

    of: Literal["scorer", "working folder"]
    commit: str = Field(pattern=r"^[0-9a-f]{40,64}$")
    dirty: bool | None  # None if git could not tell


class Origin(BaseModel):
    format_version: int = layout.ORIGIN_FORMAT_VERSION
    date: AwareDatetime
    checkouts: list[Checkout]  # A scorer's own repository comes first.


class Note(BaseModel):
    format_version: int = layout.NOTE_FORMAT_VERSION
    date: AwareDatetime
    text: str
    public_score: FiniteFloat | None


class PanelMolecule(BaseModel):
    molecule_id: str
    answer_smiles: str
    reciprocal_rank: float = Field(ge=0, le=1)


class PanelRanks(BaseModel):
    """What the panel's estimate is the mean of, for a version without answers."""

    format_version: int = layout.PANEL_RANKS_FORMAT_VERSION
    molecules: list[PanelMolecule] = Field(min_length=1)


class LookedAt(BaseModel):
    method: str
    version: int


class Look(BaseModel):
    """One scoring of the sealed keys. It holds no score, so that only another look can show one."""

    format_version: int = layout.LOOK_FORMAT_VERSION
    date: AwareDatetime
    casmi_eval_version: str
    versions: list[LookedAt] = Field(min_length=1)
    n_molecules: int


Stored = TypeVar("Stored", Origin, Note, PanelRanks, Look)


def write_record(record: BaseModel, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(record.model_dump_json(indent=1), encoding="utf-8")


def read_record(kind: type[Stored], path: Path) -> Stored:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error}). {_FIX}") from error
    check_format_version(content, kind.model_fields["format_version"].default, path, _FIX)
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path} is damaged at `{first['loc'][0]}`: {first['msg']}. {_FIX}") from error
