"""A quick hash of a structure's heavy-atom graph. Structures of one key share it, under either identity rule.

It refines each atom's colour by its neighbours'. A canonical SMILES would not do: RDKit's depends on the order of the
atoms in some symmetric cages. A few different graphs share a hash, so it can only tell structures apart.
"""

import re
from collections.abc import Iterable

import numpy as np
from rdkit import Chem

from casmi_eval.support import limits
from casmi_eval.support.arrays import Array, offsets_of
from casmi_eval.support.parallel import chunks

NONMETALS = frozenset((0, 1, 2, 5, 6, 7, 8, 9, 10, 14, 15, 16, 17, 18, 33, 34, 35, 36, 52, 53, 54))
ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
ROUNDS = 10
OWN_COLOUR_WEIGHT = 7
_NO_BONDS = np.zeros(0, np.int64)
_READ_AT_ONCE, _PARSED_AT_ONCE = 50_000, 500
_FEW_TEXTS = 200  # RDKit reads so many sooner than Numba starts.
_SYMBOL = "Cl|Br|[BCNOPSFIcnos]"
_PLAIN = re.compile(rf"(?:{_SYMBOL}|\[\d*(?:{_SYMBOL})@{{0,2}}(?:H\d?)?(?:[+-]\d?)?\]|[-=#/\\()0-9])++", re.ASCII)


def _scrambled(values: Array) -> Array:
    """So that different neighbours do not add up to one sum."""
    values = values * ODD_MULTIPLIER
    return (values ^ values >> 32) * ODD_MULTIPLIER >> 1


def atom_colours(elements: Array | list[int], first: Array, second: Array) -> Array:
    """A hash of each atom's place in its graph, which symmetric atoms share. Each bond is listed both ways."""
    colours = _scrambled(np.array(elements, np.uint64) + 1)
    for _ in range(ROUNDS):
        around = colours * OWN_COLOUR_WEIGHT
        np.add.at(around, first, colours[second])
        colours = _scrambled(around)
    return colours


def skeletons_of(mols: Iterable[Chem.Mol]) -> Array:
    """Many at once are much quicker than each alone. The molecules need not be sanitised."""
    elements: list[int] = []
    sizes, firsts, seconds = [], [_NO_BONDS], [_NO_BONDS]
    for mol in mols:
        if mol.GetNumAtoms() > mol.GetNumHeavyAtoms():
            mol = Chem.RemoveAllHs(mol, sanitize=False)
        numbers = [atom.GetAtomicNum() for atom in map(mol.GetAtomWithIdx, range(mol.GetNumAtoms()))]
        # InChI disconnects metals, so only the atoms are certain to agree.
        if NONMETALS.issuperset(numbers) and 1 < len(numbers) <= limits.MAX_HEAVY_ATOMS:
            first, second = Chem.GetAdjacencyMatrix(mol, force=True).nonzero()
            firsts.append(first + len(elements))
            seconds.append(second + len(elements))
        elements += numbers
        sizes.append(len(numbers))
    return sums_by_structure(
        atom_colours(elements, np.concatenate(firsts), np.concatenate(seconds)), offsets_of(np.array(sizes))
    )


def written_skeletons(smiles: Iterable[str]) -> dict[str, int]:
    """`skeletons_of` many SMILES. One that is no molecule may be left out, or get a hash like any other."""
    texts = list(dict.fromkeys(smiles))
    skeletons: dict[str, int] = {}
    if len(texts) > _FEW_TEXTS:
        from casmi_eval.chem.identity.text_skeletons import text_skeletons

        for batch in chunks(texts, _READ_AT_ONCE):
            found = zip(batch, text_skeletons(batch), strict=True)
            skeletons |= {text: skeleton for text, skeleton in found if skeleton is not None}
    for batch in chunks([text for text in texts if text not in skeletons], _PARSED_AT_ONCE):
        parsed = {text: Chem.MolFromSmiles(text, sanitize=False) for text in batch}
        if mols := {text: mol for text, mol in parsed.items() if mol is not None}:
            skeletons.update(zip(mols, skeletons_of(mols.values()).tolist(), strict=True))
    return skeletons


def sums_by_structure(colours: Array, starts: Array) -> Array:
    totals = np.concatenate([np.zeros(1, np.uint64), colours.cumsum()])
    return np.diff(totals[starts]).view(np.int64)


def colours_of_graphs(atom_starts: Array, elements: Array, bond_starts: Array, bonds: Array) -> Array:
    """`atom_colours` of graphs that lie end to end, and have neither a metal nor a hydrogen as an atom."""
    ends = bonds[:, :2] + atom_starts[:-1].repeat(np.diff(bond_starts))[:, None]
    return atom_colours(elements, ends.ravel(), ends[:, ::-1].ravel())


def skeleton_of(mol: Chem.Mol) -> int:
    return int(skeletons_of([mol])[0])


_TERMINAL = Chem.MolFromSmarts("[D1,D0]")


def is_plain(smiles: str) -> bool:
    """Whether it is one molecule of everyday elements, in everyday notation."""
    return _PLAIN.fullmatch(smiles) is not None


def scaffold_hash(smiles: str) -> int:
    """Blind to bond orders and exocyclic atoms, so that tautomers agree. An acyclic structure is its own scaffold."""
    from casmi_eval.chem.identity.text_skeletons import text_skeletons

    if is_plain(smiles) and (scaffold := text_skeletons([smiles], rings_only=True)[0]) is not None:
        return scaffold
    mol = core = Chem.MolFromSmiles(smiles)
    while core.HasSubstructMatch(_TERMINAL):
        core = Chem.DeleteSubstructs(core, _TERMINAL)
    return skeleton_of(core if core.GetNumAtoms() else mol)
