"""Stored descriptions of structures: formulas, fingerprints and graphs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from casmi_eval.support.arrays import Array, expand_ranges, load_arrays, offsets_of

ELEMENTS = ("C", "H", "N", "O", "S", "P", "F", "Cl", "Br", "I", "Si", "Na", "K")
FINGERPRINT_BITS = {"morgan": 4096, "pairs": 4096}
SKETCH_WORDS = FINGERPRINT_BITS["morgan"] // 4 // 64


class Descriptors:
    """A row per structure. An atom is (element, hydrogens, in a ring); a bond is (atom, atom, twice its order)."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.formulas = arrays["formulas"]
        self.fingerprints = {name: arrays[name] for name in FINGERPRINT_BITS}
        self.graphs = (offsets_of(arrays["n_atoms"]), arrays["atoms"], offsets_of(arrays["n_bonds"]), arrays["bonds"])

    @classmethod
    def load(cls, folder: Path) -> "Descriptors":
        return cls(load_arrays(folder))

    @classmethod
    def joined(cls, batches: Sequence[Mapping[str, Array]]) -> "Descriptors":
        return cls({name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]})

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
                "atoms": atoms.take(atom_rows, 0),
                "n_bonds": bond_starts[rows + 1] - bond_starts[rows],
                "bonds": bonds.take(bond_rows, 0),
            }
        )

    def __len__(self) -> int:
        return len(self.formulas)

    def bits(self) -> Array:
        """Morgan fingerprints, a byte per bit."""
        return np.unpackbits(self.fingerprints["morgan"].view(np.uint8), axis=1)


def sketches_of(morgan: Array) -> Array:
    """A quarter of each fingerprint: whether a feature occurs at all. It is small enough to keep for a database."""
    present = morgan.reshape(len(morgan), 4, SKETCH_WORDS) & np.uint64(0x8888_8888_8888_8888)
    return np.bitwise_or.reduce(present >> np.arange(4, dtype=np.uint64)[:, None], axis=1)
