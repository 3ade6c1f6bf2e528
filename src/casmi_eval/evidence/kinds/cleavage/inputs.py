"""Structures and peaks as the network takes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from casmi_eval.chem.graphs.reading import ELEMENT, HYDROGENS
from casmi_eval.evidence.kinds.cleavage import codes
from casmi_eval.evidence.kinds.cleavage.links import put_link, shift_links
from casmi_eval.fragments import fragmenter
from casmi_eval.fragments.fragmenter import HOLDS_FIRST, KIND, MOST_CUTS, NO_END, Graphs, Pieces, WantedMasses
from casmi_eval.fragments.ions import ALL_MODES, ELEMENT_DA, stock_of, wanted_between
from casmi_eval.support.arrays import Array, offsets_of
from casmi_eval.support.compiled import kernel, wide

N_MODES = len(ALL_MODES)
_NANODALTON = 1e-9
_ELEMENT_NDA = np.round(ELEMENT_DA / _NANODALTON).astype(np.int64)


class Structure(NamedTuple):
    """One structure against one set of peaks. Each end has two rows of most layers, told apart below."""

    atom_codes: Array
    end_codes: Array
    piece_codes: Array
    end_atoms: Array  # to an atom's first row where it stays, and to its second where it leaves
    end_ranges: Array  # to the atoms under the end's bond
    piece_ends: Array  # to an end's first row in a single cut of a chain or ring, and else to its second
    matches: Array  # of an ion, numbered piece x `N_MODES` + mode, with a peak
    signs: Array  # by end
    holds_first: Array  # by piece
    stocks: Array  # by piece, its row of `ions.POSSIBLE_MODES`
    weights: Array  # by peak
    n_atoms: int


@kernel
def _end_links(bonds: Array, pieces: Pieces) -> tuple[Array, Array, Array]:
    """A `Structure`'s `end_atoms`, `end_ranges` and `signs`."""
    atom_at = np.zeros(len(pieces.place), np.int64)
    for atom in range(len(atom_at)):
        atom_at[pieces.place[atom]] = atom
    own, under = np.empty((4 * len(bonds), 2), np.int32), np.empty((2 * len(bonds) * len(atom_at), 2), np.int32)
    signs, count = np.zeros((2 * len(bonds), 1), np.float32), wide(0)
    for end in range(2 * len(bonds)):
        put_link(own, 2 * end, end, 2 * wide(bonds[end >> 1, end & 1]))
        put_link(own, 2 * end + 1, end, 2 * wide(bonds[end >> 1, 1 - (end & 1)]) + 1)
        signs[end, 0] = pieces.ranges[end, fragmenter.SIGN]
        for place in range(pieces.ranges[end, fragmenter.START], pieces.ranges[end, fragmenter.STOP]):
            count = put_link(under, count, end, atom_at[place])
    return own, under[:count], signs


@kernel
def _piece_links(table: Array, counts: Array) -> tuple[Array, Array, Array]:
    """A `Structure`'s `piece_ends`, `holds_first` and `stocks`, from its pieces' table and packed counts."""
    links, count = np.empty((MOST_CUTS * len(table), 2), np.int32), wide(0)
    holds_first, stocks = np.empty(len(table), np.int32), np.empty(len(table), np.int32)
    for piece in range(len(table)):
        role = 0 if table[piece, KIND] == fragmenter.CHAIN or table[piece, KIND] == fragmenter.RING else 1
        for slot in range(MOST_CUTS):
            if table[piece, slot] != NO_END:
                count = put_link(links, count, piece, 2 * wide(table[piece, slot]) + role)
        nitrogens = codes.count_of(counts[piece], wide(codes.NITROGENS))
        oxygens = codes.count_of(counts[piece], wide(codes.OXYGENS))
        holds_first[piece], stocks[piece] = table[piece, HOLDS_FIRST], stock_of(nitrogens, oxygens)
    return links[:count], holds_first, stocks


@kernel
def _matches(atoms: Array, pieces: Pieces, needs: WantedMasses) -> Array:
    """A `Structure`'s `matches`. Masses are summed as integers, so that the order of the atoms does not matter."""
    atom_nda, spans = np.zeros(len(atoms), np.int64), np.zeros((len(pieces.table), 2), np.int64)
    for atom in range(len(atoms)):
        atom_nda[atom] = _ELEMENT_NDA[atoms[atom, ELEMENT]] + _ELEMENT_NDA[1] * wide(atoms[atom, HYDROGENS])
    mass_nda, total = fragmenter.sum_over(pieces, atom_nda), 0
    for piece in range(len(spans)):
        low_da = mass_nda[piece] * _NANODALTON - needs.tolerance_da
        start, stop = wanted_between(needs.mass_da, needs.bin_starts, low_da, low_da + 2 * needs.tolerance_da)
        spans[piece, 0], spans[piece, 1] = start, stop
        total += stop - start
    links, count = np.empty((total, 2), np.int32), wide(0)
    for piece in range(len(spans)):
        for need in range(spans[piece, 0], spans[piece, 1]):
            count = put_link(links, count, piece * N_MODES + needs.mode[need], needs.peak[need])
    return links


@kernel
def structure_against(graphs: Graphs, row: int, needs: WantedMasses) -> Structure:
    """Of one row of `graphs`."""
    atoms, bonds = fragmenter.structure_at(graphs, row)
    found = codes.surroundings_of(atoms, bonds)
    pieces = fragmenter.pieces_of(atoms, bonds, wide(fragmenter.FUSED_RINGS))
    counts = codes.packed_counts(found, pieces)
    end_atoms, end_ranges, signs = _end_links(bonds, pieces)
    piece_ends, holds_first, stocks = _piece_links(pieces.table, counts)
    return Structure(
        codes.atom_codes(found, needs.context),
        codes.end_codes(found, needs.context),
        codes.piece_codes(found, pieces, counts, needs.context),
        end_atoms,
        end_ranges,
        piece_ends,
        _matches(atoms, pieces, needs),
        signs,
        holds_first,
        stocks,
        needs.weight,
        len(atoms),
    )


@dataclass(frozen=True)
class Batch:
    """Several structures, with their atoms, ends and pieces numbered across all."""

    structures: Sequence[Structure]
    codes: dict[str, Array]  # by table
    starts: dict[str, Array]  # by table, and by structure and one more: of its atoms, ends and pieces
    end_atoms: Array
    end_ranges: Array
    structure_atoms: Array
    signs: Array
    n_atoms: Array  # a column, by structure


def _starts(parts: Sequence[Array]) -> Array:
    return offsets_of(np.array([len(part) for part in parts]))


def _joined(parts: Sequence[Array], target_starts: Array, source_starts: Array) -> Array:
    links = np.concatenate(parts)
    shift_links(links, np.array([len(part) for part in parts]), target_starts, source_starts)
    return links


def batch_of(structures: Sequence[Structure]) -> Batch:
    each: Any = Structure._make(zip(*structures, strict=True))  # Each field holds all structures' values.
    n_atoms = np.array(each.n_atoms)
    atoms, ends, pieces = offsets_of(n_atoms), _starts(each.signs), _starts(each.stocks)
    unshifted, numbers = np.zeros_like(atoms), np.arange(len(structures), dtype=np.int32)
    return Batch(
        structures=structures,
        codes={
            "atom": _joined(each.atom_codes, atoms, unshifted),
            "end": _joined(each.end_codes, ends, unshifted),
            "piece": _joined(each.piece_codes, pieces, unshifted),
        },
        starts={"atom": atoms, "end": ends, "piece": pieces},
        end_atoms=_joined(each.end_atoms, ends, 2 * atoms),
        end_ranges=_joined(each.end_ranges, ends, atoms),
        structure_atoms=np.column_stack([numbers.repeat(n_atoms), np.arange(atoms[-1], dtype=np.int32)]),
        signs=np.concatenate(each.signs),
        n_atoms=n_atoms.astype(np.float32)[:, None],
    )
