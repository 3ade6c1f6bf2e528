"""The prepared library: its spectra, their labels and its structures."""

from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.chem.identity.keys import stable_hash
from casmi_eval.library.conditions import Conditions
from casmi_eval.library.inverted_index import InvertedIndex
from casmi_eval.library.masses import MassWindows
from casmi_eval.library.peaks import mean_mzs
from casmi_eval.library.structures import Structures
from casmi_eval.support.arrays import Array, expand_ranges, offsets_of
from casmi_eval.support.draws import paired
from casmi_eval.support.steps import Record


class Library:
    def __init__(self, catalog: Path, index: Path) -> None:
        index = index.absolute()  # Some of it is read later, when a scorer may have changed the working folder.
        self.index = InvertedIndex(index)
        self.structures = pd.read_parquet(catalog / "structures.parquet")
        self.descriptors = Descriptors.load(catalog / "descriptors")
        self.descriptor_of = self.structures["descriptor"].to_numpy(copy=True)
        self._table = index / "spectra.parquet"
        self.structure_of = pq.read_table(self._table, columns=["structure"])["structure"].to_numpy().copy()
        self._by_structure = np.argsort(self.structure_of, kind="stable")
        self._starts = offsets_of(np.bincount(self.structure_of, minlength=len(self.structures)))

    @cached_property
    def spectra(self) -> pd.DataFrame:
        """A row per spectrum: file, place, structure, source, adduct, instrument, energy_ev, precursor_error_ppm."""
        names = [name for name in pq.read_schema(self._table).names if name != "accession"]  # It is large.
        table = pq.read_table(self._table, columns=names, read_dictionary=["source", "adduct"]).to_pandas()
        for name in ("source", "adduct"):  # Codes must not depend on how the library was sharded.
            table[name] = table[name].cat.reorder_categories(sorted(table[name].cat.categories))
        return table.assign(polarity=self.index.spectra.polarity, n_peaks=self.index.n_peaks)

    @cached_property
    def structure_hashes(self) -> Array:
        """What each structure is drawn by. Unlike its number, it stays when other structures come or go."""
        return np.array([stable_hash(text) for text in self.structures["smiles"].tolist()], np.int64)

    @cached_property
    def source_hashes(self) -> Array:
        """For each spectrum, a hash of its source's name."""
        sources = self.spectra["source"].cat
        return np.array([stable_hash(name) for name in sources.categories], np.int64)[sources.codes.to_numpy()]

    @cached_property
    def spectrum_hashes(self) -> Array:
        """What each spectrum is drawn by: its structure, its source, and its rank among their spectra.

        The rank is by conditions and peaks. A hash of the peaks themselves would change with a file's rounding.
        """
        table = self.spectra.assign(mean_mz=mean_mzs(self.index.spectra), precursor_mz=self.index.spectra.precursor_mz)
        facts = ["polarity", "adduct", "instrument", "energy_ev", "mean_mz", "precursor_mz", "precursor_error_ppm"]
        ranks = table.sort_values(facts).groupby(["structure", "source"], observed=True).cumcount().sort_index()
        return paired(paired(self.structure_hashes[self.structure_of], self.source_hashes), ranks.to_numpy())

    @cached_property
    def _accessions(self) -> pa.ChunkedArray:
        return pq.read_table(self._table, columns=["accession"])["accession"]

    def accession_of(self, spectrum: int) -> str:
        """Its id in the library's file, or else that file's name and its place there."""
        return str(self._accessions[spectrum].as_py())

    @cached_property
    def _conditions(self) -> tuple[Array, Conditions]:
        """The adducts' names, and the conditions with each adduct as its place among those."""
        table = self.spectra
        coded = Conditions(
            *(column.to_numpy() for column in (table["adduct"].cat.codes, table["instrument"], table["energy_ev"]))
        )
        return table["adduct"].cat.categories.to_numpy(object), coded

    def conditions_of(self, spectra: Array) -> Conditions:
        adducts, coded = self._conditions
        chosen = coded.take(spectra)
        return chosen._replace(adduct=adducts[chosen.adduct])

    @cached_property
    def _by_mass(self) -> tuple[Array, Array, Array]:
        """The structures in order of mass, with their masses and charges."""
        ordered = self.structures[["mass_da", "charge"]].sort_values("mass_da", kind="stable")
        return ordered.index.to_numpy(), ordered["mass_da"].to_numpy(), ordered["charge"].to_numpy()

    def structures_within(self, windows: MassWindows) -> Array:
        structures, mass_da, charges = self._by_mass
        return structures[windows.places(mass_da, charges)]

    @cached_property
    def _texts(self) -> tuple[Array, Array]:
        return self.structures["smiles"].to_numpy(object), self.structures["name"].to_numpy(object, na_value=None)

    def listing(self, structures: Array) -> Structures:
        smiles, names = self._texts
        return Structures.of(
            smiles[structures], name=names[structures], structure=structures, is_parent=np.ones(len(structures), bool)
        )

    def spectra_of(self, structures: Array) -> Array:
        structures = np.asarray(structures, np.int64)
        return self._by_structure[expand_ranges(self._starts[structures], self._starts[structures + 1])[0]]

    def visible_spectra_of(self, structures: Array, hidden: Array) -> Array:
        """The spectra with peaks that a query with this mask may see."""
        spectra = self.spectra_of(structures)
        has_peaks = self.index.n_peaks[spectra] > 0
        is_hidden = np.isin(spectra, hidden)
        return spectra[has_peaks & ~is_hidden]


class LibraryFolders(Record):
    catalog: Path
    index: Path

    def open_library(self) -> Library:
        return Library(self.catalog, self.index)
