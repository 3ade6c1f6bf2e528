"""A set of query molecules: the user's, a panel's, or a control's. All run through the same steps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import ArrayLike

from casmi_eval.library.conditions import conditions
from casmi_eval.library.library import Library
from casmi_eval.library.peaks import Spectra, clean_spectra
from casmi_eval.settings import WHOLE, Peaks, Shard
from casmi_eval.support.arrays import Array

BLIND = 2**30  # Added to a molecule's number, it gives its control's: the same pool with another's spectra.
FULL_MODEL = -1  # `model` of a molecule that hides nothing; otherwise the fold whose model may score it.
NO_MODEL = -2  # Every model saw something that the molecule hides.
FITTED_PURPOSES = ("tune", "calibrate", "train")
SPELLINGS_FILE = "spellings.json"
MOLECULES = pa.schema(
    [
        ("molecule", pa.int64()),
        ("molecule_id", pa.string()),
        ("purpose", pa.string()),
        ("model", pa.int64()),
        ("fold", pa.int64()),  # of the key, for a panel molecule
        ("hidden_structures", pa.list_(pa.int64())),  # no spectrum, and no candidate through the library
        ("hidden_spectra", pa.list_(pa.int64())),
        ("hidden_rows", pa.list_(pa.int64())),  # of the database
        # Neighbours, withheld to make a panel as hard as strangers' spectra. To see them would be no leak.
        ("withheld_structures", pa.list_(pa.int64())),
        ("withheld_like", pa.list_(pa.uint64())),  # a sketch; empty for none
        ("withheld_from", pa.float64()),  # the similarity to it, from which a row of the database is withheld
    ]
)
_MASKS = {field.name: field.type.value_type.to_pandas_dtype() for field in MOLECULES if pa.types.is_list(field.type)}
UNMASKED = {"purpose": "queries", "model": FULL_MODEL, "withheld_from": 1.0, **dict.fromkeys(_MASKS, ())}


@dataclass(frozen=True)
class Query:
    """One molecule: the rows of its spectra in the set, and what it may not see."""

    molecule: int
    molecule_id: str
    purpose: str
    rows: Array
    model: int
    hidden_structures: Array
    hidden_spectra: Array
    hidden_rows: Array
    withheld_structures: Array
    withheld_like: Array
    withheld_from: float

    @property
    def unseen_structures(self) -> Array:
        return np.concatenate([self.hidden_structures, self.withheld_structures])

    def mask(self, library: Library) -> Array:
        """All the library spectra that would leak its answer."""
        return np.concatenate([self.hidden_spectra, library.spectra_of(self.hidden_structures)])


class QuerySet:
    """`spectra` is of `schema.SPECTRA` with a `molecule` column, by which it is sorted."""

    def __init__(self, molecules: pa.Table, spectra: pa.Table) -> None:
        self.molecules, self.spectra = molecules, spectra.sort_by("molecule")
        self.numbers = molecules["molecule"].to_numpy()
        self.molecule_of = self.spectra["molecule"].to_numpy().astype(np.int64)

    @classmethod
    def of(cls, molecules: Iterable[dict[str, Any]], spectra: pa.Table) -> "QuerySet":
        rows = [UNMASKED | row for row in molecules]
        if unknown := set().union(*rows).difference(MOLECULES.names):  # Arrow would drop a misspelt mask.
            raise KeyError(f"a query molecule has no {sorted(unknown)}")
        return cls(pa.Table.from_pylist(rows, MOLECULES), spectra)

    @classmethod
    def load(cls, folder: Path, shard: Shard = WHOLE) -> "QuerySet":
        whole = cls(pq.read_table(folder / "molecules.parquet"), pq.read_table(folder / "spectra.parquet"))
        number, count = shard
        real_numbers = whole.numbers % BLIND  # A control stays with its molecule.
        return whole.where(real_numbers % count == number)

    def save(self, folder: Path) -> None:
        pq.write_table(self.molecules, folder / "molecules.parquet")
        pq.write_table(self.spectra, folder / "spectra.parquet")

    def where(self, chosen: Array) -> "QuerySet":
        molecules = self.molecules.filter(pa.array(chosen, pa.bool_()))
        return QuerySet(molecules, self.spectra.filter(pc.is_in(self.spectra["molecule"], molecules["molecule"])))

    def among(self, numbers: ArrayLike) -> "QuerySet":
        return self.where(np.isin(self.numbers, numbers))

    def for_purpose(self, *purposes: str) -> "QuerySet":
        return self.where(np.isin(self.molecules["purpose"].to_pylist(), purposes))

    @property
    def is_borrowed(self) -> Array:
        """By spectrum, whether it is a copy of another feature's."""
        if "is_borrowed" not in self.spectra.column_names:
            return np.zeros(len(self.spectra), bool)
        return np.array(self.spectra["is_borrowed"].to_pylist(), bool)

    def without_borrowed(self) -> "QuerySet":
        """A molecule's own spectra come first, so they keep their places within it."""
        return QuerySet(self.molecules, self.spectra.filter(pa.array(~self.is_borrowed)))

    @property
    def is_panel(self) -> bool:
        return "queries" not in self.molecules["purpose"].to_pylist()

    @property
    def n_real(self) -> int:
        """The number of molecules, controls aside."""
        return int((self.numbers < BLIND).sum())

    def fitted_folds(self, molecules: pd.Series) -> Array:
        """The fold of each of these molecules; NaN for one that nothing is fitted on."""
        is_fitted = np.isin(self.molecules["purpose"].to_pylist(), FITTED_PURPOSES)
        folds = np.where(is_fitted, self.molecules["fold"].to_numpy().astype(float), np.nan)
        return folds[pd.Index(self.numbers).get_indexer(molecules)]

    def __len__(self) -> int:
        return len(self.molecules)

    def __iter__(self) -> Iterator[Query]:
        for batch in self.molecules.to_batches(256):
            for row in batch.to_pylist():
                start, stop = self.molecule_of.searchsorted([row["molecule"], row["molecule"] + 1])
                del row["fold"]
                masks = {name: np.array(row[name], dtype) for name, dtype in _MASKS.items()}
                yield Query(**row | masks, rows=np.arange(start, stop))

    @cached_property
    def conditions(self) -> pd.DataFrame:
        """A row per spectrum: molecule, precursor_mz, polarity, adduct, instrument, energy_ev."""
        own = {name: self.spectra[name] for name in ("molecule", "precursor_mz", "polarity")}
        measured = conditions(self.spectra)
        own |= dict(zip(measured.column_names, measured.columns, strict=True))
        table: pd.DataFrame = pa.table(own).to_pandas()
        return table

    def cleaned(self, peaks: Peaks) -> Spectra:
        return clean_spectra(self.spectra, peaks)

    def has_peaks(self, peaks: Peaks) -> pd.Series:
        """By molecule, whether cleaning leaves it any of its own."""
        molecules = pd.Index(self.numbers)
        counts = (np.diff(self.cleaned(peaks).offsets) > 0) & ~self.is_borrowed
        return pd.Series(molecules.isin(self.molecule_of[counts]), molecules)
