"""A cheap fingerprint and a hash of each text's parent, which are the same in any spelling.

They serve to cut a large pool before RDKit sees any of it.
"""

import numpy as np
from rdkit import Chem

from casmi_eval.chem.canonical import parent_mol
from casmi_eval.chem.graphs.any_spelling import HYDROGEN, N_COLUMNS, Drawing, Texts, part_at, text_buffers
from casmi_eval.chem.graphs.colours import first_colours, graph_hash, scrambled, widen
from casmi_eval.chem.graphs.reading import ELEMENT, HYDROGENS
from casmi_eval.chem.graphs.text_parents import known_parts, read_parent
from casmi_eval.chem.identity.keys import stable_hash
from casmi_eval.chem.parent import UnusableStructureError
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel

PRINT_WORDS = 32
_RADIUS = 2
_SLOTS = 2**14  # in which features are counted; a print is far shorter


@kernel
def _describe(atoms: Array, bonds: Array, words: Array, counts: Array) -> int:
    """Set the bits of `words`, and give the graph's hash. `counts` is scratch, and is all zeros before and after.

    A feature sets another bit when it has occurred once, twice, four times, and so on.
    """
    identity_hash = graph_hash(atoms, bonds)
    colours = first_colours(atoms, bonds)
    for _ in range(_RADIUS + 1):
        for atom in range(len(atoms)):
            slot = colours[0, atom] >> 32 & _SLOTS - 1
            counts[slot] += 1
            if counts[slot] & counts[slot] - 1 == 0:
                # By slot, since which of two features that share one comes first depends on the spelling.
                bit = scrambled(slot + _SLOTS * counts[slot]) >> 32 & 64 * PRINT_WORDS - 1
                words[bit >> 6] |= np.uint64(1) << np.uint64(bit & 63)
        for atom in range(len(atoms)):
            counts[colours[0, atom] >> 32 & _SLOTS - 1] = 0
        widen(colours, bonds)
    return identity_hash


@kernel
def _fill(letters: Array, starts: Array, drawing: Drawing, known: Array, prints: Array, hashes: Array) -> Array:
    """Give whether each text was read."""
    is_read, counts = np.zeros(len(prints), np.bool_), np.zeros(_SLOTS, np.int16)
    for row in range(len(prints)):
        part = read_parent(letters, starts[row], starts[row + 1], drawing, known)
        if part >= 0:
            atoms, bonds = part_at(drawing, part)
            hashes[row], is_read[row] = _describe(atoms, bonds, prints[row], counts), True
    return is_read


def _counts_with_its_neighbour(atom: Chem.Atom) -> bool:
    """True of a hydrogen, unless it is a bridge or has no heavy atom."""
    is_end = atom.GetAtomicNum() == HYDROGEN and atom.GetDegree() == 1
    return bool(is_end and atom.GetNeighbors()[0].GetAtomicNum() != HYDROGEN)


def _graph_of(mol: Chem.Mol) -> tuple[Array, Array]:
    """As `read_parent` leaves it."""
    kept = [atom for atom in mol.GetAtoms() if not _counts_with_its_neighbour(atom)]
    numbers = {atom.GetIdx(): number for number, atom in enumerate(kept)}
    atoms = np.zeros((len(kept), N_COLUMNS), np.int64)
    atoms[:, ELEMENT] = [atom.GetAtomicNum() for atom in kept]
    atoms[:, HYDROGENS] = [atom.GetTotalNumHs(includeNeighbors=True) for atom in kept]
    ends = ((bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in mol.GetBonds())
    bonds = [(numbers[first], numbers[second]) for first, second in ends if first in numbers and second in numbers]
    return atoms, np.array(bonds, np.int64).reshape(-1, 2)


def text_prints(smiles: Texts) -> tuple[Array, Array]:
    """A counted circular fingerprint for `tanimoto`, and a hash that stereoisomers, salts and isotopologues share.

    A text that is found to be unusable gets an empty print, and a hash of its own.
    """
    prints, hashes = np.zeros((len(smiles), PRINT_WORDS), np.uint64), np.zeros(len(smiles), np.int64)
    is_read = _fill(*text_buffers(smiles), Drawing.empty(), known_parts(), prints, hashes)
    counts = np.zeros(_SLOTS, np.int16)
    for row in np.flatnonzero(~is_read).tolist():
        text = str(smiles[row])
        try:
            hashes[row] = _describe(*_graph_of(parent_mol(text)), prints[row], counts)
        except UnusableStructureError:
            hashes[row] = stable_hash(text)
    return prints, hashes
