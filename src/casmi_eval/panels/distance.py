"""How far molecules lie from the library, and the neighbours to withhold from a panel so that it lies as far.

A library molecule has relatives that its own laboratory measured alike, and a famous one has derivatives in every
database. A stranger's molecule may have neither.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

from casmi_eval.chem.descriptors import sketches_of
from casmi_eval.chem.identity.skeletons import scaffold_hash
from casmi_eval.chem.tanimoto import tanimoto
from casmi_eval.library.library import Library
from casmi_eval.queries.query_set import MOLECULES, QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.search.masked import FIXED_SEARCH, Hits, MaskedLibrary
from casmi_eval.settings import Peaks
from casmi_eval.support.arrays import Array
from casmi_eval.support.draws import Draws, paired

_ENOUGH_FOR_THE_NEAREST, _WITHHELD_ANALOGS = 6, 100
_OTHER_MASS_DA = 0.5
_ISOLATED_SHARE = 0.5  # of class 3
_ISOLATED_FROM = (0.4, 0.9)  # the range of the similarity from which its relatives are withheld
_STRANGE_SHARE = 0.4  # of the molecules that calibrate, whatever their class
_STRANGERS_ANALOGS, _STRANGE_FROM = 300, (0.25, 0.6)
_ANY_DISTANCE = (0.25, 1.0)  # the range of the ceiling on an analog's similarity


def other_analogs(queries: QuerySet, library: Library, peaks: Peaks, count: int, floors: Array) -> list[Hits]:
    """Each molecule's analogs of other masses: at its own, a match may be the molecule itself."""
    cleaned, mass_da, found = CleanedQueries(queries, peaks), library.structures["mass_da"].to_numpy(), []
    for query, floor in zip(queries, floors, strict=True):
        own = cleaned.of(query)
        hits = MaskedLibrary.of(library, query).search(own.spectra, FIXED_SEARCH, count, shifted=True, floor=floor)
        own_da = np.array(own.masses_da([])[0])
        is_other = (np.abs(mass_da[hits.structure, None] - own_da) > 1 + _OTHER_MASS_DA).all(1)
        found.append(hits.take(np.flatnonzero(is_other & (np.abs(hits.shift_da) > _OTHER_MASS_DA))))
    return found


def nearest_analogs(queries: QuerySet, library: Library, peaks: Peaks) -> Array:
    """Return the similarity of each molecule's best analog of another mass."""
    analogs = other_analogs(queries, library, peaks, _ENOUGH_FOR_THE_NEAREST, np.zeros(len(queries)))
    return np.array([hits.similarity.max(initial=0) for hits in analogs])


@dataclass(frozen=True)
class Withholding:
    library: Library
    peaks: Peaks
    target: Array  # the `nearest_analogs` of `tune_like`; empty without it

    def _ceilings(self, queries: QuerySet, purpose: str, hashes: Array, draws: Draws) -> Array:
        """For each molecule, the similarity above which its analogs are withheld."""
        if purpose == "calibrate":  # A frozen model meets queries at any distance.
            return draws.about("ceiling").uniform(hashes, *_ANY_DISTANCE)
        if purpose in ("unmatched", "train") or not len(self.target):
            return np.ones(len(queries))
        # Each gets the target's similarity of its own rank, so none is touched if the two sets lie alike.
        nearest = nearest_analogs(queries, self.library, self.peaks)
        ranks = np.argsort(np.argsort(nearest, kind="stable"), kind="stable")
        return np.quantile(self.target, (ranks + 0.5) / len(nearest))

    def _analogs_above(self, queries: QuerySet, ceilings: Array) -> list[Array]:
        """Return, for each molecule, the structures of the analogs above its ceiling."""
        if (ceilings >= 1).all():
            return [np.zeros(0, np.int64)] * len(ceilings)
        found = other_analogs(queries, self.library, self.peaks, _WITHHELD_ANALOGS, ceilings)
        return [hits.structure[hits.similarity > ceiling] for hits, ceiling in zip(found, ceilings, strict=True)]

    def _familiar(self, queries: QuerySet, structures: Array) -> list[Array]:
        """Return, for each molecule, its analogs that have its scaffold, or whose best match is from its own source."""
        smiles, sources = self.library.structures["smiles"].to_numpy(), self.library.spectra["source"].to_numpy()
        scaffold_of = cache(lambda structure: scaffold_hash(smiles[structure]))
        found = other_analogs(queries, self.library, self.peaks, _STRANGERS_ANALOGS, np.zeros(len(queries)))
        own_sources = queries.spectra["source"].to_pylist()
        familiar = []
        for query, structure, hits in zip(queries, structures.tolist(), found, strict=True):
            scaffolds = np.array([scaffold_of(each) for each in hits.structure.tolist()], np.int64)
            has_scaffold = scaffolds == scaffold_of(structure)
            familiar.append(hits.structure[has_scaffold | (sources[hits.hit] == own_sources[query.rows[0]])])
        return familiar

    def _without_twins(self, structures: Array, own: int) -> Array:
        """A molecule of class 1 keeps the references of its tautomers."""
        families = self.library.structures["family"].to_numpy()
        return structures[families[structures] != families[own]]

    def apply(self, queries: QuerySet, structures: Array, classes: Array, draws: Draws) -> pa.Table:
        """Return the `molecules` of one purpose's set with their neighbours withheld, given structures and classes."""
        rows = queries.molecules.to_pylist()
        if not rows:
            return queries.molecules
        hashes = paired(self.library.structure_hashes[structures], classes)
        ceilings = self._ceilings(queries, rows[0]["purpose"], hashes, draws)
        above = self._analogs_above(queries, ceilings)
        sketches = sketches_of(self.library.descriptors.fingerprints["morgan"][self.library.descriptor_of])
        is_isolated = (classes == 3) & (draws.about("isolated").uniform(hashes) < _ISOLATED_SHARE)
        least_similarities = draws.about("similarity").uniform(hashes, *_ISOLATED_FROM)
        # Were only class 3 far from the library, a model would take all that is unfamiliar for absent.
        is_strange = (rows[0]["purpose"] == "calibrate") & (draws.about("strange").uniform(hashes) < _STRANGE_SHARE)
        familiar = iter(self._familiar(queries.where(is_strange), structures[is_strange]) if is_strange.any() else ())
        strange_from = draws.about("strange from").uniform(hashes, *_STRANGE_FROM)
        for number, (row, analogs, structure) in enumerate(zip(rows, above, structures, strict=True)):
            if is_strange[number]:
                alike = tanimoto(sketches, sketches[structure, None])[:, 0]
                relatives = np.concatenate([next(familiar), np.flatnonzero(alike >= strange_from[number])])
                analogs = np.concatenate([analogs, self._without_twins(relatives, structure)])
            withheld = np.setdiff1d(analogs, [structure])
            if is_isolated[number]:
                row["withheld_like"], row["withheld_from"] = sketches[structure].tolist(), least_similarities[number]
                alike = tanimoto(sketches, sketches[structure, None])[:, 0]
                withheld = np.union1d(withheld, np.flatnonzero(alike >= least_similarities[number]))
            row["withheld_structures"] = withheld.tolist()
        return pa.Table.from_pylist(rows, MOLECULES)
