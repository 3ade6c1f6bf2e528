"""What a source of candidates is. `docs/reference/using/extending.md` shows how to add one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

from casmi_eval.chem.identity.keys import Identity
from casmi_eval.io.schema import OnSkip
from casmi_eval.library.skipped import ignore
from casmi_eval.library.structures import Structures
from casmi_eval.queries.query_spectra import QuerySpectra
from casmi_eval.search.masked import MaskedView
from casmi_eval.settings import Generate, Pool
from casmi_eval.support.arrays import Array

# A structure that several sources offer has the first of these that applies.
Origin = Literal["listed", "library", "database", "outside", "wide", "generated"]


@dataclass(frozen=True)
class Request:
    """What a pool is asked to hold."""

    pool: Pool
    identity: Identity = "contest"
    twin_finder: str | None = None  # module:function, in place of `one_per_key.quick_twins`
    lists: Sequence[Path] = ()  # the fixed lists, which are then the whole pools
    prior_column: str | None = None  # of the lists
    scores: Path | None = None  # an outside model's
    numbers: Mapping[str, int] = field(default_factory=dict)  # of all the set's molecules, by id
    generate: Generate | None = None
    edits: Path | None = None  # the folder of an `EditBook`
    on_unusable: OnSkip = ignore  # for an offered structure
    on_skip: OnSkip = ignore  # for a row of a file


class Proposals(NamedTuple):
    """How each generated structure was made."""

    parent_smiles: Array
    edit: list[str]
    features: Array  # a column for each of `PROPOSAL_FEATURES`


@dataclass(frozen=True)
class Offers:
    """Structures on their way into one molecule's pool, in any spelling."""

    origin: Origin
    structures: Structures
    by_mass: bool = False  # Whether the mass tolerance that tuning chooses applies to them.
    joins: bool = True  # If not, they only add their values to candidates that others offer.
    outside_score: Array | None = None
    places: Sequence[tuple[str, str]] | None = None  # each one's file and place, for `skipped.csv`
    proposals: Proposals | None = None


class Source(ABC):
    """One object serves all molecules, on several threads at once."""

    # What is slow to propose is spared the panel molecules that only train the ranker of known structures.
    proposes: ClassVar[bool] = False

    def __init__(self, request: Request) -> None:
        self.request = request

    @property
    def applies(self) -> bool:
        return not self.request.lists

    @abstractmethod
    def offer(self, query: QuerySpectra, view: MaskedView) -> Iterator[Offers]:
        """A source bounds its own offers, and evicts no other's. What it yields before an error is kept."""
