"""The library's spectra, as a Python scorer may see them for one molecule."""

import numpy as np
import pandas as pd

from casmi_eval.library.conditions import FAMILIES
from casmi_eval.library.structures import NOT_IN_LIBRARY
from casmi_eval.search.masked import MaskedLibrary
from casmi_eval.support.arrays import Array


class LibraryView:
    """Each method gives a DataFrame with a row for each cleaned spectrum.

    `docs/reference/using/outside-models.md` has its columns.
    """

    def __init__(self, library: MaskedLibrary, smiles: Array, structures: Array) -> None:
        """`smiles` are the candidates', and `structures` their numbers in the library."""
        self._library = library
        known = library.known(structures)
        self._candidate_by_structure = pd.Series(smiles, known)[known != NOT_IN_LIBRARY]

    def of_candidates(self) -> pd.DataFrame:
        """The reference spectra of the molecule's candidates. `smiles` is spelt as it is in `candidates`."""
        spectra = self._library.spectra_of(self._candidate_by_structure.index.to_numpy())
        smiles = self._candidate_by_structure[self._library.structure_of(spectra)]
        return self._table(spectra, smiles.to_numpy())

    def near(self, precursor_mz: float, tolerance_da: float) -> pd.DataFrame:
        """The spectra of any structure whose precursor lies this near."""
        return self._labelled(self._library.spectra_near(precursor_mz, tolerance_da))

    def all(self) -> pd.DataFrame:
        return self._labelled(self._library.spectra_of(self._library.structures()))

    def _labelled(self, spectra: Array) -> pd.DataFrame:
        return self._table(spectra, self._library.listing(self._library.structure_of(spectra)).smiles)

    def _table(self, spectra: Array, smiles: Array) -> pd.DataFrame:
        peaks, conditions = self._library.peaks(spectra), self._library.conditions(spectra)
        rows = [peaks.peaks_of(row) for row in range(len(spectra))]
        return pd.DataFrame(
            {
                "smiles": smiles,
                "precursor_mz": peaks.precursor_mz.astype(float),
                "adduct": conditions.adduct,
                "polarity": peaks.polarity,
                "instrument": np.array(FAMILIES, object)[conditions.instrument],
                "collision_energy_ev": conditions.energy_ev,
                "mzs": pd.Series([mzs.astype(float) for mzs, _ in rows], dtype=object),
                "intensities": pd.Series([heights.astype(float) / heights.max() for _, heights in rows], dtype=object),
            }
        )
