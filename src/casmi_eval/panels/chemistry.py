"""A molecule's kind of chemistry in a few numbers: known for a library structure, and guessed for a query.

Isomers of a steroid are far harder to tell apart than those of a drug, even in pools of one size.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from casmi_eval.chem.describe import describe_parents
from casmi_eval.chem.tanimoto import tanimoto
from casmi_eval.database.database import Database
from casmi_eval.library.library import Library
from casmi_eval.library.masses import window_da
from casmi_eval.library.peaks import Spectra
from casmi_eval.search.masked import FIXED_SEARCH
from casmi_eval.support.arrays import Array

_ANALOGS, _CANDIDATES, _CANDIDATE_PPM = 20, 25, 5.0
_COMPONENTS, _SURVEYED, _AT_ONCE = 12, 4000, 10_000
_ITERATIONS = 20  # With the usual 7, the last axes turn whenever the sample changes by one structure.


def _unit_vectors(words: Array) -> Array:
    bits = np.unpackbits(words.view(np.uint8), axis=1).astype(np.float32)
    return bits / np.sqrt(bits.sum(1, keepdims=True)).clip(1)


class Chemistry:
    """Principal components of the library's fingerprints, in units of the first one's standard deviation.

    `known` has a row per library structure.
    """

    def __init__(self, library: Library) -> None:
        from sklearn.decomposition import PCA  # Prediction does without it.

        self._library, words = library, library.descriptors.fingerprints["morgan"]
        sample = _unit_vectors(words[library.descriptor_of[:_SURVEYED]])  # Structures are in the order of a hash.
        analysis = PCA(
            min(_COMPONENTS, len(sample)), svd_solver="randomized", iterated_power=_ITERATIONS, random_state=0
        )
        with threadpool_limits(1), np.errstate(all="ignore"):  # A library of one structure has no variance.
            axes = analysis.fit(sample).components_.T
        self._axes = axes / max(1e-3, (sample @ axes).std(0).max())
        blocks = np.array_split(library.descriptor_of, len(library.descriptor_of) // _AT_ONCE + 1)
        self.known = np.vstack([_unit_vectors(words[rows]) @ self._axes for rows in blocks])

    def guess(self, spectra: Spectra, rows: Array, mass_da: float, database: Database) -> Array:
        """Guess a query's chemistry: that of the structure of this mass that is most like the spectra's analogs.

        The analogs' own would lean to the library's chemistry, so it serves only where no structure has the mass.
        """
        library = self._library
        hits, scores = library.index.top_hits(
            spectra, rows, FIXED_SEARCH, _ANALOGS, shifted=True, groups=library.structure_of
        )
        analogs, scores = library.structure_of[hits.ravel()], scores.ravel()
        listed = sorted(database.within(*window_da(np.array([mass_da]), _CANDIDATE_PPM))["parent"])
        isomeric = np.abs(library.structures["mass_da"].to_numpy()[analogs] / mass_da - 1) <= _CANDIDATE_PPM * 1e-6
        texts = (
            listed[:: len(listed) // _CANDIDATES + 1] + library.structures["smiles"].iloc[analogs[isomeric]].tolist()
        )
        if not texts:
            return self.known[analogs[scores.argmax()]] if scores.any() else self.known.mean(0)
        words = describe_parents(texts)[1]["morgan"]
        alike = tanimoto(words, library.descriptors.fingerprints["morgan"][library.descriptor_of[analogs]])
        return (_unit_vectors(words) @ self._axes)[(alike * scores**2).max(1).argmax()]
