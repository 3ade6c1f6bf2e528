"""The shifts of a hydrogen that RDKit's tautomer rules allow, as a table for a kernel.

A shift runs along a path of single and double bonds in turn. The first atom gives a hydrogen to the last, and each bond
takes the other order. Where a rule asks more of an atom than is recorded here, the table allows the shift. So it has
every shift that RDKit makes, and a few more. Check it with benchmarks/tautomer_shortcuts.py when RDKit's pin moves.
"""

from functools import reduce
from operator import or_

import numpy as np
from rdkit import Chem

from casmi_eval.support.arrays import Array

OTHER_ELEMENT, CARBON, NITROGEN, OXYGEN, SULFUR = range(5)
CHAIN, ONE_RING, FUSED = range(3)  # an atom with no bond in a ring, with two, and with more
LONGEST_PATH_ATOMS = 11
# What an atom's kind records, and how many values each fact has. The last two change from tautomer to tautomer.
KIND_SHAPE = (5, 5, 5, 3, 2, 2, 2, 5)
AROMATIC_STRIDE = KIND_SHAPE[-1]

# RDKit has rules of other shapes for these, or InChI might move their hydrogens.
UNFOLLOWED = Chem.MolFromSmarts(
    "["
    "$([#6;!+0,!v4]),"
    "$([#7;!$([+0v3]);!$([+v4])]),"
    "$([#8;!$([+0v2]);!$([-v1]);!$([+v3])]),"
    "$([#6D1]#[#7D1]),"
    "$([#15;!$([+0v5D4H0]=[OD1])]),"
    "$([#16;!$([+0v2]);!$([+0v6D4](=[OD1])=[OD1]);!$([+0v4D3](=[OD1])([#6])[#6])]),"
    "$([F,Cl,Br,I;!+0,!v1]),"
    "#5"
    "]"
)


def _paths() -> list[list[Array]]:
    """For each rule and each atom of its path, which kinds of atom fit."""
    facts = np.indices(KIND_SHAPE, sparse=True)
    element, degree, n_heteroatoms, rings, in_five_ring, is_beside_ring, is_surely_aromatic, hydrogens = facts
    carbon, nitrogen, oxygen = element == CARBON, element == NITROGEN, element == OXYGEN
    chalcogen = oxygen | (element == SULFUR)
    heteroatom = nitrogen | chalcogen
    connections, in_ring, among_carbons = degree + hydrogens, rings != CHAIN, n_heteroatoms == 0

    aliphatic_carbon, aliphatic_nitrogen = (atom & (is_surely_aromatic == 0) for atom in (carbon, nitrogen))
    saturated_carbon, trigonal_carbon = carbon & (connections == 4), aliphatic_carbon & (connections == 3)
    terminal_chalcogen = chalcogen & (degree == 1)
    bears_heteroatoms = (n_heteroatoms == 1) | (n_heteroatoms == 2)
    ketone_carbon = aliphatic_carbon & (n_heteroatoms == 1) & (hydrogens == 0)
    enol_carbon = aliphatic_carbon | (carbon & (n_heteroatoms <= 1) & (rings != FUSED))
    imine = aliphatic_nitrogen & (connections == 2) & ((hydrogens > 0) | (is_beside_ring == 1))
    enamine = nitrogen & (connections == 3) & ((hydrogens == 2) | (is_beside_ring == 1))
    chain_carbon = carbon & among_carbons & ~in_ring
    five_ring_carbon = carbon & (in_five_ring == 1)
    lactone_carbon = five_ring_carbon & (n_heteroatoms == 2)
    link = carbon | (nitrogen & (connections == 2))
    far_donor = saturated_carbon & among_carbons
    return [
        # Ketones and enols.
        [saturated_carbon, aliphatic_carbon & bears_heteroatoms, terminal_chalcogen],
        [terminal_chalcogen, carbon & bears_heteroatoms, enol_carbon],
        [far_donor | nitrogen, aliphatic_carbon, aliphatic_carbon, ketone_carbon, terminal_chalcogen],
        [
            terminal_chalcogen,
            ketone_carbon,
            aliphatic_carbon,
            aliphatic_carbon,
            (aliphatic_carbon & among_carbons) | aliphatic_nitrogen,
        ],
        # Imines and enamines.
        [saturated_carbon, aliphatic_carbon & (n_heteroatoms == 1), imine],
        [enamine, aliphatic_carbon & bears_heteroatoms, trigonal_carbon],
        [nitrogen & among_carbons, aliphatic_carbon, chain_carbon & trigonal_carbon],
        [chain_carbon & saturated_carbon, carbon & in_ring, nitrogen & in_ring & among_carbons],
        # Furanones; then oximes, nitroso and nitro groups.
        [heteroatom, lactone_carbon, five_ring_carbon],
        [five_ring_carbon, lactone_carbon, heteroatom],
        [carbon, nitrogen, oxygen],
        [oxygen, nitrogen, carbon],
        # From one heteroatom to another. Over seven atoms, a carbon may stand in for either.
        [heteroatom, link, heteroatom],
        [heteroatom, *[carbon | nitrogen] * 3, heteroatom],
        [heteroatom, link, link, link, carbon, link, heteroatom | (trigonal_carbon & among_carbons)],
        [heteroatom | far_donor, link, carbon, link, link, link, chalcogen | aliphatic_nitrogen],
        [oxygen, *[carbon] * 4, nitrogen, oxygen],
        [oxygen, nitrogen, *[carbon] * 4, oxygen],
        [nitrogen | oxygen, *[link] * 7, nitrogen | oxygen],
        [nitrogen | oxygen, *[link] * 9, nitrogen | oxygen],
    ]


def rule_table() -> tuple[Array, Array]:
    """Sets of rules, a bit for each: those that a kind of atom fits at each place, and those that end there."""
    paths = _paths()
    fitting, ending = np.zeros((LONGEST_PATH_ATOMS, *KIND_SHAPE), np.int32), np.zeros(LONGEST_PATH_ATOMS, np.int32)
    for place in range(LONGEST_PATH_ATOMS):
        bits = (path[place].astype(np.int32) << rule for rule, path in enumerate(paths) if place < len(path))
        fitting[place] = reduce(or_, bits)
        ending[place] = sum(1 << rule for rule, path in enumerate(paths) if len(path) == place + 1)
    fitting[0, ..., 0] = 0  # The first atom needs a hydrogen to give.
    return fitting.reshape(LONGEST_PATH_ATOMS, -1), ending
