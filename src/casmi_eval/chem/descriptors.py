"""Stored descriptions of structures: formulas, fingerprints and graphs."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from casmi_eval.arrays import Array, expand_ranges, load_arrays, offsets_of

ELEMENTS = ("C", "H", "N", "O", "S", "P", "F", "Cl", "Br", "I", "Si", "Na", "K")
FINGERPRINT_BITS = {"morgan": 4096, "pairs": 4096}
_PAIRS_AT_ONCE = 2**14


class Descriptors:
    """A row per structure. An atom is (element, hydrogens, in a ring); a bond is (atom, atom, twice its order)."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.formulas = arrays["formulas"]
        self.fingerprints = {name: arrays[name] for name in FINGERPRINT_BITS}
        self.graphs = (offsets_of(arrays["n_atoms"]), arrays["atoms"], offsets_of(arrays["n_bonds"]), arrays["bonds"])

    @classmethod
    def load(cls, folder: Path) -> "Descriptors":
        return cls(load_arrays(folder))

    def take(self, rows: Array) -> "Descriptors":
        """A copy of these rows alone."""
        atom_starts, atoms, bond_starts, bonds = self.graphs
        atom_rows, _ = expand_ranges(atom_starts[rows], atom_starts[rows + 1])
        bond_rows, _ = expand_ranges(bond_starts[rows], bond_starts[rows + 1])
        return Descriptors(
            {
                "formulas": self.formulas[rows],
                **{name: words[rows] for name, words in self.fingerprints.items()},
                "n_atoms": atom_starts[rows + 1] - atom_starts[rows],
                "atoms": atoms[atom_rows],
                "n_bonds": bond_starts[rows + 1] - bond_starts[rows],
                "bonds": bonds[bond_rows],
            }
        )

    def __len__(self) -> int:
        return len(self.formulas)

    def bits(self) -> Array:
        """Morgan fingerprints, a byte per bit."""
        return np.unpackbits(self.fingerprints["morgan"].view(np.uint8), axis=1)


def tanimoto(first: Array, second: Array) -> Array:
    """The similarity of each packed fingerprint in `first` to each in `second`."""
    shared = np.zeros((len(first), len(second)), np.float32)
    step = max(1, _PAIRS_AT_ONCE // max(1, len(second)))
    for start in range(0, len(first), step):
        shared[start : start + step] = np.bitwise_count(first[start : start + step, None] & second).sum(2, np.uint16)
    sizes = [np.bitwise_count(words).sum(1).astype(np.float32) for words in (first, second)]
    return shared / np.maximum(sizes[0][:, None] + sizes[1] - shared, 1)
