"""Analog evidence: how like a candidate is to the structures of similar spectra."""

from typing import ClassVar

import numpy as np

from casmi_eval.chem.descriptors import FINGERPRINT_BITS, Descriptors
from casmi_eval.chem.graphs.fingerprints import BITS_A_FEATURE, count_feature
from casmi_eval.chem.graphs.reading import ELEMENT
from casmi_eval.chem.tanimoto import tanimoto
from casmi_eval.evidence.columns import ColumnRoles
from casmi_eval.evidence.kind import Case, Columns, Kind, first_of_each
from casmi_eval.fragments.fragmenter import Graphs, mix
from casmi_eval.library.inverted_index import pair_similarities
from casmi_eval.library.peaks import Spectra
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

_BITS, _RADIUS = 4096, 3


@kernel
def _outline(atoms: Array, bonds: Array, packed: Array) -> None:
    counts, codes = np.zeros(_BITS // BITS_A_FEATURE, np.int16), np.zeros(len(atoms), np.int64)
    for atom in range(len(atoms)):
        codes[atom] = mix(wide(atoms[atom, ELEMENT]), wide(0))
        count_feature(codes[atom], counts, packed)
    for _ in range(_RADIUS):
        around = np.zeros(len(atoms), np.int64)
        for end in range(2 * len(bonds)):
            atom, other = bonds[end >> 1, end & 1], bonds[end >> 1, 1 - (end & 1)]
            around[atom] += mix(codes[other], wide(bonds[end >> 1, 2]))
        for atom in range(len(atoms)):
            codes[atom] = mix(codes[atom], around[atom])
            count_feature(codes[atom], counts, packed)


@kernel
def _fill(graphs: Graphs, packed: Array) -> None:
    atom_starts, atoms, bond_starts, bonds = graphs
    for row in range(len(packed)):
        own_atoms = atoms[atom_starts[row] : atom_starts[row + 1]]
        _outline(own_atoms, bonds[bond_starts[row] : bond_starts[row + 1]], packed[row])


def outlines_of(graphs: Graphs) -> Array:
    """Return fingerprints of the bare graphs, packed into words as those of `Descriptors` are."""
    packed = np.zeros((len(graphs[0]) - 1, _BITS // 8), np.uint8)
    _fill(graphs, packed)
    return packed.view(np.uint64)


_RIDGE = 1.0
_SCORES = ("best", "best_other", "close", "mean", "regression", "sharp_regression")
_OF_OUTLINES = ("close", "regression", "sharp_regression")


def ridge_weights(gram: Array, targets: Array) -> Array:
    """`gram` has the ridge on its diagonal. The weights' norm is at most that of `targets` over the ridge.

    Shifted similarities are no inner product, so their matrix can have negative eigenvalues, which cancel the ridge.
    Those count as 0.
    """
    values, vectors = np.linalg.eigh(gram)
    return vectors @ (vectors.T @ targets / np.maximum(values, _RIDGE))


def _fingerprints(structures: Descriptors) -> dict[str, Array]:
    return structures.fingerprints | {"outline": outlines_of(structures.graphs)}


class Analog(Kind):
    """Compare each candidate with the analogs' structures."""

    columns: ClassVar[ColumnRoles] = {
        "analog_top_similarity": "context",
        **{f"analog_{fingerprint}_{score}": "score" for fingerprint in FINGERPRINT_BITS for score in _SCORES},
        **{f"analog_outline_{score}": "score" for score in _OF_OUTLINES},
    }
    feature_version = 2
    search_keys = ("similarity", "tolerance_da")
    uses_analogs = True
    n_neighbours = 64

    def solve(self, gram: Array, targets: Array) -> Array:
        return ridge_weights(gram, targets)

    def score(self, case: Case) -> Columns | None:
        hits, candidates = case.analogs, case.candidates
        if not len(hits.hit):
            return None
        is_positive = case.query.spectra.polarity[hits.spectrum] > 0
        # The best hit of each structure in each polarity.
        hits = hits.take(first_of_each(2 * hits.structure.astype(np.int64) + is_positive)[: self.n_neighbours])
        similarity = hits.similarity.astype(float)
        weights = self._regression_weights(case.library.peaks(hits.hit), similarity)
        others = candidates.structure[:, None] != hits.structure
        ours = _fingerprints(candidates.descriptors)
        theirs = _fingerprints(case.library.descriptors(hits.structure))
        columns = {"analog_top_similarity": np.full(len(candidates), similarity[0])}
        for name, words in ours.items():
            alike = tanimoto(words, theirs[name])
            columns |= {
                f"analog_{name}_best": (alike * similarity**2).max(1),
                f"analog_{name}_best_other": (alike * others * similarity**2).max(1),
                f"analog_{name}_close": (alike**2 * others * similarity).max(1),
                f"analog_{name}_mean": (alike * similarity**4).sum(1) / max(1e-9, (similarity**4).sum()),
                f"analog_{name}_regression": (alike * weights).sum(1),
                f"analog_{name}_sharp_regression": (alike**2 * weights).sum(1),
            }
        return {name: columns[name] for name in self.columns}

    def _regression_weights(self, hits: Spectra, similarity: Array) -> Array:
        """Kernel ridge regression on the hits alone, so that it obeys the query's mask and needs no training.

        Unlike a weighted mean, it does not count a family of near-identical hits many times over.
        """
        first, second = np.triu_indices(len(similarity), 1)
        shared = pair_similarities(hits, first, hits, second, self.search, shifted=True)[0]
        gram = np.eye(len(similarity)) * (1 + _RIDGE)
        gram[first, second] = gram[second, first] = np.where(
            hits.polarity[first] == hits.polarity[second], shared**2, 0
        )
        return self.solve(gram, similarity**2)
