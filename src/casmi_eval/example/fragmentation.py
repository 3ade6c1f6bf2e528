"""A toy model of how an ion breaks: like structures break alike. It predicts no real spectrum.

Sets of atoms are bit masks. A piece of the molecule is a neutral that the charge may stay on.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from heapq import nlargest
from itertools import combinations
from typing import NamedTuple

from rdkit import Chem

from casmi_eval.chem.adducts import HYDROGEN_DA
from casmi_eval.chem.identity.keys import stable_hash

_SMALLEST_PIECE_DA = 40.0
_FIRST_PIECES = 24
_PIECES_BROKEN_AGAIN = 10

# Log propensities of a bond, by the first pattern that fits it.
_BOND_RULES = [
    (Chem.MolFromSmarts(pattern), ease)
    for pattern, ease in (
        ("[O,n]-!@[CX4;R;$(C-@O)]", 2.5),  # glycosides
        ("[N,O]-[$(C=O),$(S=O)]", 1.5),  # amides, esters, sulfonamides
        ("[N,O]-[CX4]", 0.8),
        ("[#6]-[$(C=O),$(S=O)]", 0.5),
        ("[o,n]:*", 0.0),
        ("*:[$(c=O)]", 0.0),
        ("C-C", -0.3),
        ("*-*", -1.2),
        ("*:*", -2.0),
        ("*~*", -3.5),
    )
]
# A loss from a piece: the atoms it needs, its mass, its hydrogens and its log propensity.
_SMALL_LOSSES = [
    (Chem.MolFromSmarts(pattern), mass_da, hydrogens, ease)
    for pattern, mass_da, hydrogens, ease in (
        ("[OH]C", 18.010565, 2, -0.5),
        ("O~[#6X3]", 27.994915, 0, -0.8),
        ("[NH2]", 17.026549, 3, -0.5),
        ("O=[#6]~[#8]", 43.989829, 0, -0.7),
    )
]
# Log affinities for the charge, by polarity, the strongest first.
_CHARGE_SITES = {
    polarity: [(Chem.MolFromSmarts(pattern), affinity) for pattern, affinity in sites]
    for polarity, sites in {
        1: (("[NX3;!$(N[C,S]=O)]", 2.2), ("[#7]", 1.7), ("O=*", 1.0), ("a", 0.6)),
        -1: (("[OH]C=O", 2.0), ("[OH]c", 1.8), ("[#7;!H0]", 1.2), ("[#8]", 0.6)),
    }.items()
}


class Piece(NamedTuple):
    mass_da: float
    hydrogens: int
    atoms: int
    ease: float  # log propensity
    steps: int  # reactions from the precursor; more need more energy


class _Cleavage(NamedTuple):
    kept: int
    hydrogen_shift: int
    ease: float


@lru_cache(maxsize=100_000)
def _quirk(*context: object) -> float:
    """A number from -1 to 1 that is the same wherever the context is, standing for chemistry the rules lack."""
    return stable_hash(repr(context)) / 2**63


def _matches(mol: Chem.Mol, pattern: Chem.Mol) -> list[int]:
    return [sum(1 << index for index in match) for match in mol.GetSubstructMatches(pattern)]


class Fragmenter:
    """The ways in which one molecule breaks."""

    def __init__(self, mol: Chem.Mol) -> None:
        self._mol = mol
        atoms = [mol.GetAtomWithIdx(index) for index in range(mol.GetNumAtoms())]
        table = Chem.GetPeriodicTable()
        self._whole = (1 << len(atoms)) - 1
        self._hydrogens = [atom.GetTotalNumHs() for atom in atoms]
        self._masses_da = [table.GetMostCommonIsotopeMass(atom.GetAtomicNum()) for atom in atoms]
        self._neighbours = [[other.GetIdx() for other in atom.GetNeighbors()] for atom in atoms]
        self._kinds = [f"{atom.GetSmarts()}{atom.GetTotalNumHs()}" for atom in atoms]
        self._near = self._widened(self._kinds)
        self._far = self._widened(self._near)
        self._bond_ease: dict[int, float] = {}
        for pattern, ease in _BOND_RULES:
            for bond in _matches(mol, pattern):
                self._bond_ease.setdefault(bond, ease)
        self._loss_groups = [_matches(mol, loss[0]) for loss in _SMALL_LOSSES]
        self._splits = list(self._find_splits())
        self._pieces: dict[int, list[Piece]] = {}

    def pieces(self, polarity: int) -> list[Piece]:
        """What one or two reactions leave of the molecule."""
        if polarity not in self._pieces:
            cleavages = nlargest(_FIRST_PIECES, self._cleavages(polarity), key=lambda cleavage: cleavage.ease)
            first = [self._piece(*cleavage, steps=1) for cleavage in cleavages]
            found = [*first, *self._after_small_loss(self._piece(self._whole, 0, 2.0, steps=0), polarity)]
            easiest = cleavages[:_PIECES_BROKEN_AGAIN]
            for piece in first[:_PIECES_BROKEN_AGAIN]:
                found.extend(self._after_small_loss(piece, polarity))
            for one, other in combinations(easiest, 2):
                if one.kept | other.kept == self._whole and one.kept & other.kept:
                    shift, ease = one.hydrogen_shift + other.hydrogen_shift, min(one.ease, other.ease) - 0.7
                    found.append(self._piece(one.kept & other.kept, shift, ease, steps=2))
            self._pieces[polarity] = [
                piece for piece in found if piece.mass_da >= _SMALLEST_PIECE_DA and piece.hydrogens >= 1
            ]
        return self._pieces[polarity]

    def _widened(self, labels: list[str]) -> list[str]:
        """Labels that see one bond further."""
        return [
            f"{label}({','.join(sorted(labels[other] for other in others))})"
            for label, others in zip(labels, self._neighbours, strict=True)
        ]

    def _find_splits(self) -> Iterator[tuple[int, list[tuple[int, int]]]]:
        """Each side of each chain bond or pair of bonds in a ring: its atoms, and the bonds as (kept, lost) atoms."""
        bonds = [self._mol.GetBondWithIdx(index) for index in range(self._mol.GetNumBonds())]
        ends = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in bonds]
        cuts: list[tuple[tuple[int, int], ...]] = [(ends[bond.GetIdx()],) for bond in bonds if not bond.IsInRing()]
        for ring in self._mol.GetRingInfo().BondRings():
            cuts.extend(combinations([ends[index] for index in ring], 2))
        for cut in cuts:
            side = self._reach(cut)
            if all((side >> begin ^ side >> end) & 1 for begin, end in cut):
                for kept in (side, self._whole ^ side):
                    yield kept, [(begin, end) if kept >> begin & 1 else (end, begin) for begin, end in cut]

    def _reach(self, cut: tuple[tuple[int, int], ...]) -> int:
        """The atoms still joined to the first one once the bonds are cut."""
        reached, waiting = 1, [0]
        while waiting:
            atom = waiting.pop()
            for other in self._neighbours[atom]:
                if not reached >> other & 1 and (atom, other) not in cut and (other, atom) not in cut:
                    reached |= 1 << other
                    waiting.append(other)
        return reached

    def _cleavages(self, polarity: int) -> Iterator[_Cleavage]:
        sites = [(sum(set(_matches(self._mol, pattern))), affinity) for pattern, affinity in _CHARGE_SITES[polarity]]
        for kept, bonds in self._splits:
            if kept.bit_count() < 3:
                continue
            ease = next((affinity for atoms, affinity in sites if atoms & kept), -1.0)
            ease += sum(self._ease_of_bond(*bond, polarity) for bond in bonds) / math.sqrt(len(bonds))
            # The piece takes a hydrogen from what leaves, or gives one; an opened ring mostly does neither.
            leaning = _quirk(*sorted((self._kinds[own], self._kinds[lost]) for own, lost in bonds), polarity)
            direction = 1 if leaning > 0 else -1
            if len(bonds) == 2:
                shifts = (0, 2 * direction)
            elif self._kinds[bonds[0][1]] == "C3":  # methyl leaves as a radical
                shifts = (0, -1)
            elif self._kinds[bonds[0][0]][0] in "NOn":
                shifts = (1, -1)
            elif self._kinds[bonds[0][1]][0] in "NOn":
                shifts = (-1, 1)
            else:
                shifts = (direction, -direction)
            yield _Cleavage(kept, shifts[0], ease)
            yield _Cleavage(kept, shifts[1], ease - 1.5 - 2 * abs(leaning))

    def _ease_of_bond(self, own: int, lost: int, polarity: int) -> float:
        near = _quirk(self._near[own], self._near[lost], polarity)
        far = _quirk(self._far[own], self._far[lost], polarity)
        return self._bond_ease[1 << own | 1 << lost] + 0.9 * near + 0.7 * far

    def _piece(self, atoms: int, hydrogen_shift: int, ease: float, *, steps: int) -> Piece:
        members = [index for index in range(atoms.bit_length()) if atoms >> index & 1]
        hydrogens = hydrogen_shift + sum(self._hydrogens[index] for index in members)
        mass_da = math.fsum(self._masses_da[index] for index in members) + hydrogens * HYDROGEN_DA
        return Piece(mass_da, hydrogens, atoms, ease, steps)

    def _after_small_loss(self, piece: Piece, polarity: int) -> Iterator[Piece]:
        for groups, (_, mass_da, hydrogens, ease) in zip(self._loss_groups, _SMALL_LOSSES, strict=True):
            if any(group & piece.atoms == group for group in groups):
                ease += piece.ease + _quirk(round(piece.mass_da), mass_da, polarity)
                yield Piece(piece.mass_da - mass_da, piece.hydrogens - hydrogens, piece.atoms, ease, piece.steps + 1)
