"""Structures in the compact form that a page draws when a row opens."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdCoordGen, rdDepictor

from casmi_eval.support import limits
from casmi_eval.support.arrays import Array
from casmi_eval.support.parallel import chunks, map_processes, workers_start_at_once

_UNITS_PER_ANGSTROM = 10
# Fewer are drawn sooner than worker processes start, unless those are forks.
_MIN_STRUCTURES_FOR_WORKERS = 3000
# Every atom but a plain carbon inside the skeleton.
_LABELLED = Chem.MolFromSmarts("[!#6,!+0,D0,!0*]")
_ORDERS = {Chem.BondType.DOUBLE: 2, Chem.BondType.TRIPLE: 3}
_MAX_RINGS = 40
_BOND_ANGSTROM = 1.5
# A page untangles a few crossed bonds by itself. With more, CoordGen's slow layout is tried, unless it could take long.
_MOST_CROSSINGS = 1
_MOST_ATOMS_FOR_COORDGEN, _LARGEST_RING_FOR_COORDGEN = 70, 12


def _label(atom: Chem.Atom) -> list[Any]:
    symbol = f"{atom.GetIsotope() or ''}{atom.GetSymbol()}"
    return [atom.GetIdx(), symbol, atom.GetTotalNumHs(), atom.GetFormalCharge()]


def _count_crossings(points: Array, ends: Array) -> int:
    """`points` are the atoms' positions as complex numbers, and `ends` the two atoms of each bond."""
    starts, stops = points[ends[:, 0]], points[ends[:, 1]]
    directions = (stops - starts).conj()[:, None]
    sides = ((starts - starts[:, None]) * directions).imag * ((stops - starts[:, None]) * directions).imag
    straddles = sides < -1e-6
    return int((straddles & straddles.T).sum()) // 2


def _points(mol: Chem.Mol) -> Array:
    return np.asarray(mol.GetConformer().GetPositions() @ [1, 1j, 0])


def _layout(mol: Chem.Mol, ends: Array) -> Array:
    """Each atom's position in angstroms, as a complex number."""
    rdDepictor.Compute2DCoords(mol)
    quick, rings = _points(mol), mol.GetRingInfo().AtomRings()
    if len(rings) < 2 or len(quick) > _MOST_ATOMS_FOR_COORDGEN or max(map(len, rings)) > _LARGEST_RING_FOR_COORDGEN:
        return quick
    n_crossings = _count_crossings(quick, ends)
    if n_crossings <= _MOST_CROSSINGS:
        return quick
    options = rdCoordGen.CoordGenParams()
    options.minimizerPrecision = options.sketcherCoarsePrecision
    rdCoordGen.AddCoords(mol, options)
    slow = _points(mol) * _BOND_ANGSTROM  # Its bonds are 1 long.
    return slow if np.isfinite(slow).all() and _count_crossings(slow, ends) < n_crossings else quick


def depict(smiles: str) -> list[Any] | None:
    """`[x, y, ...]`, `[atom, atom, order, ...]` and `[atom, symbol, hydrogens, charge]` for each labelled atom.

    None if the structure cannot be read, or is so large or tangled that its layout could take long.
    """
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(smiles, sanitize=False) if len(smiles) <= limits.MAX_SMILES_CHARACTERS else None
        if mol is None or not 0 < mol.GetNumHeavyAtoms() <= limits.MAX_HEAVY_ATOMS:
            return None
        if mol.GetNumBonds() - mol.GetNumAtoms() + smiles.count(".") >= _MAX_RINGS:
            return None
        try:
            # Without the step that finds aromatic rings, these keep alternating bonds, as chemists draw them.
            Chem.SanitizeMol(mol, Chem.SANITIZE_ALL ^ Chem.SANITIZE_SETAROMATICITY)
            bonds = []
            for bond in map(mol.GetBondWithIdx, range(mol.GetNumBonds())):
                bonds += [bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), _ORDERS.get(bond.GetBondType(), 1)]
            points = _layout(mol, np.array(bonds, int).reshape(-1, 3)[:, :2])
        except (RuntimeError, ValueError):
            return None
    positions = np.rint(np.column_stack([points.real, points.imag]) * _UNITS_PER_ANGSTROM).astype(int)
    labels = [_label(mol.GetAtomWithIdx(index)) for (index,) in mol.GetSubstructMatches(_LABELLED)]
    return [positions.ravel().tolist(), bonds, labels]


def _depict_each(structures: Sequence[str]) -> list[list[Any] | None]:
    return [depict(smiles) for smiles in structures]


def depictions(structures: Iterable[object], threads: int = 1) -> list[tuple[str, list[Any] | None]]:
    """Each distinct SMILES with its drawing. Missing values are passed over."""
    distinct = sorted({smiles for smiles in structures if isinstance(smiles, str)})
    are_worth_starting = workers_start_at_once() or len(distinct) >= _MIN_STRUCTURES_FOR_WORKERS
    workers = threads if are_worth_starting else 1
    batches = map_processes(_depict_each, chunks(distinct, 200), workers, "drawing structures")
    return list(zip(distinct, (drawing for batch in batches for drawing in batch), strict=True))
