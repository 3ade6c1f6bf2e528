"""A kernel that follows every shift of a hydrogen within one conjugated system, until no new tautomer turns up.

A **layout** says which bonds are double. RDKit shifts hydrogens in one layout of each tautomer, and this kernel in all.
Layouts that differ only by the turn of a benzene ring, or of one like it, count as one tautomer.
"""

from typing import NamedTuple

import numpy as np

from casmi_eval.chem.graphs.walking import bond_tag
from casmi_eval.chem.identity.shift_rules import AROMATIC_STRIDE, LONGEST_PATH_ATOMS
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

GAVE_UP = -1
_BENZENE_BONDS = 6
_LAYOUTS_PER_TAUTOMER = 8  # on average
_STEPS_PER_LAYOUT = 1_000  # of the searches for rings, on average. Only a tangle of them needs more.
_N_STORED, _STEPS_LEFT, _N_WAITING = range(3)  # the places in `counters`


class Frame(NamedTuple):
    """What the tautomers of a structure share."""

    starts: Array  # with `neighbours` and `via`, its `NeighbourLists`
    neighbours: Array
    via: Array
    bond_ends: Array
    is_ring_bond: Array
    kinds: Array  # of each atom, if it had no hydrogen and were not aromatic
    may_be_aromatic: Array
    may_be_ketene: Array  # a carbon that has RDKit's rules for triple bonds to fear once it has no hydrogen
    weights: Array  # of each atom's hydrogens in a tautomer's pattern
    fitting_rules: Array
    ending_rules: Array


class _Store(NamedTuple):
    layouts: Array
    hashes: Array
    slots: Array  # a hash table of the rows, from 1
    is_done: Array
    waiting: Array  # the rows of the tautomer at hand
    counters: Array


@kernel
def _store_turned(store: _Store, row: int, path: Array, n_bonds: int) -> int:
    """The row of the layout in which these bonds have the other order. A full store gives up."""
    code = store.hashes[row]
    for place in range(n_bonds):
        code ^= bond_tag(path[place])
    slot = (code >> 16) % len(store.slots)
    while store.slots[slot]:
        if store.hashes[store.slots[slot] - 1] == code:
            return wide(store.slots[slot] - 1)
        slot = (slot + 1) % len(store.slots)
    new = store.counters[_N_STORED]
    if new == len(store.layouts):
        store.counters[_STEPS_LEFT] = 0
        return row
    for bond in range(store.layouts.shape[1]):
        store.layouts[new, bond] = store.layouts[row, bond]
    for place in range(n_bonds):
        store.layouts[new, path[place]] ^= 1
    store.hashes[new], store.slots[slot], store.counters[_N_STORED] = code, new + 1, new + 1
    return new


@kernel
def _count_double_bonds(frame: Frame, layout: Array, n_double: Array) -> None:
    for atom in range(len(n_double)):
        n_double[atom] = 0
    for bond in range(len(layout)):
        if layout[bond] == 1:
            n_double[frame.bond_ends[bond, 0]] += 1
            n_double[frame.bond_ends[bond, 1]] += 1


@kernel
def _turn_rings(frame: Frame, store: _Store, row: int, n_double: Array, is_aromatic: Array, work: Array) -> None:
    """Store the turn of each ring whose bonds alternate. A turned benzene ring joins the tautomer at hand."""
    atoms, slots, path, is_on_path = work[0], work[1], work[2], work[3]
    for first in range(len(n_double)):
        if n_double[first] < 1:
            continue
        depth, atoms[0], slots[0] = 0, first, frame.starts[first]
        while depth >= 0:
            atom, slot = atoms[depth], slots[depth]
            if slot == frame.starts[atom + 1] or store.counters[_STEPS_LEFT] <= 0:
                is_on_path[atom], depth = 0, depth - 1
                continue
            slots[depth] += 1
            other, bond = frame.neighbours[slot], frame.via[slot]
            if other < first or is_on_path[other] or not frame.is_ring_bond[bond]:
                continue
            if store.layouts[row, bond] != 1 - depth % 2:
                continue
            path[depth] = bond
            store.counters[_STEPS_LEFT] -= 1
            if other != first:
                depth += 1
                atoms[depth], slots[depth], is_on_path[other] = other, frame.starts[other], 1
            elif depth % 2:
                turned, is_benzene = _store_turned(store, row, path, depth + 1), depth + 1 == _BENZENE_BONDS
                for place in range(depth + 1):
                    is_benzene &= frame.may_be_aromatic[atoms[place]] and n_double[atoms[place]] == 1
                for place in range(depth + 1):
                    is_aromatic[atoms[place]] |= is_benzene
                if is_benzene and not store.is_done[turned]:
                    store.is_done[turned], store.waiting[store.counters[_N_WAITING]] = True, turned
                    store.counters[_N_WAITING] += 1


@kernel
def _shift_hydrogens(frame: Frame, store: _Store, row: int, kinds: Array, work: Array) -> None:
    """Store the layout that each shift leads to."""
    atoms, slots, path, is_on_path, rules = work[0], work[1], work[2], work[3], work[4]
    for donor in range(len(kinds)):
        depth, atoms[0], slots[0], rules[0] = 0, donor, frame.starts[donor], frame.fitting_rules[0, kinds[donor]]
        if not rules[0]:
            continue
        is_on_path[donor] = 1
        while depth >= 0:
            atom, slot = atoms[depth], slots[depth]
            if slot == frame.starts[atom + 1] or depth + 1 == LONGEST_PATH_ATOMS:
                is_on_path[atom], depth = 0, depth - 1
                continue
            slots[depth] += 1
            other, bond = frame.neighbours[slot], frame.via[slot]
            if is_on_path[other] or store.layouts[row, bond] != depth % 2:
                continue
            fitting = rules[depth] & frame.fitting_rules[depth + 1, kinds[other]]
            if fitting:
                path[depth], depth = bond, depth + 1
                atoms[depth], slots[depth], rules[depth], is_on_path[other] = other, frame.starts[other], fitting, 1
                if fitting & frame.ending_rules[depth]:
                    _store_turned(store, row, path, depth)


@kernel
def _follow(frame: Frame, store: _Store, hydrogens: Array, patterns: Array, is_reached: Array, work: Array) -> int:
    n_atoms, n_tautomers = len(hydrogens), 0
    kinds, n_double, is_aromatic, at_first = work[5, :n_atoms], work[6, :n_atoms], work[7, :n_atoms], work[8, :n_atoms]
    _count_double_bonds(frame, store.layouts[0], at_first)
    for row in range(len(store.layouts)):
        if row == store.counters[_N_STORED]:
            break
        if store.is_done[row]:
            continue
        if n_tautomers == len(patterns):
            return GAVE_UP
        _count_double_bonds(frame, store.layouts[row], n_double)
        for atom in range(n_atoms):
            is_aromatic[atom] = 0
        store.is_done[row], store.waiting[0], store.counters[_N_WAITING], n_turned = True, row, 1, 0
        while n_turned < store.counters[_N_WAITING]:
            _turn_rings(frame, store, store.waiting[n_turned], n_double, is_aromatic, work)
            n_turned += 1
        pattern = 0
        for atom in range(n_atoms):
            gained = at_first[atom] - n_double[atom]
            if frame.may_be_ketene[atom] and hydrogens[atom] + gained == 0:
                return GAVE_UP
            kinds[atom] = frame.kinds[atom] + AROMATIC_STRIDE * is_aromatic[atom] + hydrogens[atom] + gained
            pattern += frame.weights[atom] * gained
            is_reached[atom] |= n_double[atom] > 0
        patterns[n_tautomers], n_tautomers = pattern, n_tautomers + 1
        for place in range(n_turned):
            _shift_hydrogens(frame, store, store.waiting[place], kinds, work)
        if store.counters[_STEPS_LEFT] <= 0:
            return GAVE_UP
    return n_tautomers


def follow_shifts(frame: Frame, layout: Array, hydrogens: Array, most_tautomers: int) -> tuple[Array, Array] | None:
    """Each tautomer's pattern less that of the first, and the atoms that have a double bond in any. None past a limit.

    `layout` has 0 for a single bond, 1 for a double bond of the system, and 2 for a bond that takes no part.
    """
    most_layouts = _LAYOUTS_PER_TAUTOMER * most_tautomers
    store = _Store(
        layouts=np.empty((most_layouts, len(layout)), np.uint8),
        hashes=np.empty(most_layouts, np.int64),
        slots=np.zeros(2 * most_layouts + 1, np.int32),
        is_done=np.zeros(most_layouts, np.bool_),
        waiting=np.empty(most_layouts, np.int64),
        counters=np.array([1, _STEPS_PER_LAYOUT * most_layouts, 0]),
    )
    store.layouts[0], store.hashes[0], store.slots[0] = layout, 0, 1
    patterns, is_reached = np.empty(most_tautomers, np.int64), np.zeros(len(hydrogens), np.bool_)
    work = np.zeros((9, len(hydrogens) + 1), np.int64)
    n_tautomers = _follow(frame, store, hydrogens, patterns, is_reached, work)
    return None if n_tautomers == GAVE_UP else (patterns[:n_tautomers].copy(), is_reached)
