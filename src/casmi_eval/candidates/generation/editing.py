"""Make an edit at each of its sites, and tell how common it is there."""

from typing import NamedTuple

import numpy as np

from casmi_eval.candidates.generation.edit_book import HYDROGEN_HASH, REPLACE, SATURATE, Compiled, Counts
from casmi_eval.chem.graphs.reading import DOUBLE, ELEMENT, HYDROGENS, SINGLE, Graph, Graphs, aromatic_atoms, graph_at
from casmi_eval.chem.graphs.surgery import (
    BOND,
    LEAVES,
    ROUNDS,
    SIZE,
    STAYS,
    add_graph,
    add_joined,
    bridges,
    colours,
    has_room,
    hash_of,
    part_of,
    room_for,
    rooted_hash,
    stir,
)
from casmi_eval.support.arrays import Array
from casmi_eval.support.borrowing import borrowed
from casmi_eval.support.compiled import kernel, wide

CONTEXTS = 3  # A site's context is its surroundings out to 0, 1 and 2 bonds.
_LARGEST_GROWTH = 40  # atoms
_NOT_YET = 0  # in `_Sites`, as a group's hash


class Products(NamedTuple):
    graphs: Graphs
    job: Array
    log_rate: Array


@kernel
def site_bit(graph: Graph, atom: int, is_aromatic: bool) -> int:
    """By the order of `edit_table.SITES`; 0 for an atom that bears no group."""
    element = graph[0][atom, ELEMENT]
    if graph[2][atom] != 0:
        return 0
    if element == 6 or element == 7:
        return 1 << (2 * (element - 6) + is_aromatic)
    return 16 if element == 8 else 32 if element == 16 else 0


@kernel
def site_slot(context: int, old_hash: int, table: Array) -> int:
    """Where `table`, which is `Counts.sites`, counts this group in this context."""
    return (stir(context, old_hash) >> 16) % len(table)


@kernel
def pair_slot(context: int, old_hash: int, new_hash: int, table: Array) -> int:
    """Where `table`, which is `Counts.pairs`, counts this change of group in this context."""
    return (stir(stir(context, old_hash), new_hash) >> 16) % len(table)


@kernel
def _log_rate(book: Compiled, edit: int, contexts: Array) -> float:
    """Each wider context's own rate, with the narrower one's counting for one pair."""
    rate, counts = book.rate[edit], book.counts
    for context in contexts:
        n_sites = counts.sites[site_slot(context, book.old_hash[edit], counts.sites)]
        n_pairs = counts.pairs[pair_slot(context, book.old_hash[edit], book.new_hash[edit], counts.pairs)]
        rate = (min(n_pairs, n_sites) + 1) / (n_sites + 1 / rate)
    return np.log(rate)


@kernel
def _put_group(core: Graph, site: int, contexts: Array, book: Compiled, edit: int, out: Products, row: int) -> int:
    group = graph_at(book.new_groups, edit)
    if not has_room(out.graphs, row, len(core[0]) + len(group[0]), len(core[1]) + len(group[1]) + 1):
        return row
    add_joined(out.graphs, row, core, site, group, wide(0))
    out.log_rate[row] = _log_rate(book, edit, contexts)
    return row + 1


@kernel
def is_first_of_its_colour(own: Array, atom: int) -> bool:
    """Whether no earlier atom is symmetric to this one. `own` is the structure's `colours`."""
    for other in range(atom):  # noqa: SIM110 (Numba has no `all` over a generator)
        if own[-1, other] == own[-1, atom]:
            return False
    return True


class _Sites(NamedTuple):
    """Where the seeds can be edited. A seed takes several edits, so each part is found once, when first needed."""

    has_hydrogens: Array  # by seed: whether the next two are filled
    hydrogen_bits: Array  # by atom: its `site_bit`, if it has a hydrogen and is the first of its colour
    hydrogen_contexts: Array
    has_cuts: Array  # by seed: whether the next two are filled
    cuts: Array  # two rows for each bond, which start with the seed's `bridges`
    cut_bits: Array  # by row of `cuts`: the `site_bit` of the atom that stays, and 0 past the bridges
    group_hashes: Array  # by row of `cuts`


def _no_sites_yet(seeds: Graphs) -> _Sites:
    n_seeds, n_atoms, n_cuts = len(seeds.atom_starts) - 1, len(seeds.atoms), 2 * len(seeds.bonds)
    return _Sites(
        has_hydrogens=np.zeros(n_seeds, bool),
        hydrogen_bits=np.zeros(n_atoms, np.uint8),
        hydrogen_contexts=np.empty((n_atoms, CONTEXTS), np.int64),
        has_cuts=np.zeros(n_seeds, bool),
        cuts=np.empty((n_cuts, SIZE + 1), np.int16),
        cut_bits=np.zeros(n_cuts, np.uint8),
        group_hashes=np.full(n_cuts, _NOT_YET, np.int64),
    )


@kernel
def _find_hydrogens(seed: Graph, first: int, sites: _Sites) -> None:
    """`first` is the place of the seed's first atom in `sites`."""
    own, is_aromatic = colours(seed, wide(ROUNDS)), aromatic_atoms(seed)
    for atom in range(len(is_aromatic)):
        if seed[0][atom, HYDROGENS] and is_first_of_its_colour(own, atom):
            sites.hydrogen_bits[first + atom] = site_bit(seed, atom, is_aromatic[atom])
            for radius in range(CONTEXTS):
                sites.hydrogen_contexts[first + atom, radius] = own[radius, atom]


@kernel
def _find_cuts(seed: Graph, first: int, sites: _Sites) -> None:
    """`first` is the place of the seed's first cut in `sites`."""
    cuts, is_aromatic = bridges(seed), aromatic_atoms(seed)
    for cut in range(len(cuts)):
        sites.cut_bits[first + cut] = site_bit(seed, cuts[cut, STAYS], is_aromatic[cuts[cut, STAYS]])
        for column in range(SIZE + 1):
            sites.cuts[first + cut, column] = cuts[cut, column]


@kernel
def _replace_hydrogen(
    seeds: Graphs, number: int, sites: _Sites, book: Compiled, edit: int, out: Products, row: int
) -> int:
    seed, first = graph_at(seeds, number), seeds.atom_starts[number]
    if not sites.has_hydrogens[number]:
        _find_hydrogens(seed, first, sites)
        sites.has_hydrogens[number] = True
    for atom in range(len(seed[0])):
        if sites.hydrogen_bits[first + atom] & book.sites[edit]:
            row = _put_group(seed, atom, sites.hydrogen_contexts[first + atom], book, edit, out, row)
    return row


@kernel
def _replace_group(
    seeds: Graphs, number: int, sites: _Sites, book: Compiled, edit: int, out: Products, row: int
) -> int:
    seed, first = graph_at(seeds, number), 2 * seeds.bond_starts[number]
    if not sites.has_cuts[number]:
        _find_cuts(seed, first, sites)
        sites.has_cuts[number] = True
    for cut in range(first, first + 2 * len(seed[1])):
        if not sites.cut_bits[cut] & book.sites[edit] or sites.cuts[cut, SIZE] != book.old_size[edit]:
            continue
        bond = wide(sites.cuts[cut, BOND])
        if sites.group_hashes[cut] == _NOT_YET:
            group, root = part_of(seed, bond, wide(sites.cuts[cut, LEAVES]))
            sites.group_hashes[cut] = rooted_hash(group, root)
        if sites.group_hashes[cut] == book.old_hash[edit]:
            core, site = part_of(seed, bond, wide(sites.cuts[cut, STAYS]))
            row = _put_group(core, site, colours(core, wide(CONTEXTS - 1))[:, site].copy(), book, edit, out, row)
    return row


@kernel
def _change_orders(seed: Graph, book: Compiled, edit: int, out: Products, row: int) -> int:
    """Of a bond from carbon to carbon, nitrogen or oxygen, outside aromatic rings. It makes no cumulated bonds."""
    atoms, bonds, charges = seed
    is_unsaturated = np.zeros(len(atoms), np.bool_)
    for end in range(2 * len(bonds)):
        is_unsaturated[bonds[end >> 1, end & 1]] |= bonds[end >> 1, 2] != SINGLE
    is_aromatic, saturates = aromatic_atoms(seed), book.action[edit] == SATURATE
    for bond in range(len(bonds)):
        fits = bonds[bond, 2] == (DOUBLE if saturates else SINGLE)
        fits &= min(atoms[bonds[bond, 0], ELEMENT], atoms[bonds[bond, 1], ELEMENT]) == 6
        for atom in bonds[bond, :2]:
            fits &= atoms[atom, ELEMENT] <= 8 and charges[atom] == 0 and not is_aromatic[atom]
            fits &= saturates or (atoms[atom, HYDROGENS] > 0 and not is_unsaturated[atom])
        if fits and has_room(out.graphs, row, len(atoms), len(bonds)):
            add_graph(out.graphs, row, seed)
            own_atoms, own_bonds, _ = graph_at(out.graphs, row)
            own_bonds[bond, 2] = SINGLE if saturates else DOUBLE
            for atom in bonds[bond, :2]:
                own_atoms[atom, HYDROGENS] += 1 if saturates else -1
            out.log_rate[row] = np.log(book.rate[edit])
            row += 1
    return row


@kernel
def _apply(seeds: Graphs, rows: Array, edits: Array, sites: _Sites, book: Compiled, out: Products) -> int:
    seeds, sites, book, out = borrowed(seeds), borrowed(sites), borrowed(book), borrowed(out)
    row = wide(0)
    for job in range(len(rows)):
        seed, first = graph_at(seeds, rows[job]), row
        if len(seed[0]) == 0 or row == len(out.job):
            continue
        if book.action[edits[job]] != REPLACE:
            row = _change_orders(seed, book, edits[job], out, row)
        elif book.old_hash[edits[job]] == HYDROGEN_HASH:
            row = _replace_hydrogen(seeds, rows[job], sites, book, edits[job], out, row)
        else:
            row = _replace_group(seeds, rows[job], sites, book, edits[job], out, row)
        for made in range(first, row):
            out.job[made] = job
    return row


def apply_edits(seeds: Graphs, rows: Array, edits: Array, book: Compiled, most: int) -> Products:
    """Job by job, each a row of `seeds` and an edit, until there are `most` products."""
    largest = np.diff(seeds.atom_starts)[rows].max(initial=0) + _LARGEST_GROWTH
    out = Products(room_for(most, most * largest), np.zeros(most, np.int64), np.zeros(most))
    rows, edits = np.ascontiguousarray(rows, np.int64), np.ascontiguousarray(edits, np.int64)
    count = _apply(seeds, rows, edits, _no_sites_yet(seeds), book, out)
    return Products(out.graphs.first(count), out.job[:count], out.log_rate[:count])


@kernel
def _survey(graphs: Graphs, surroundings: Array, hashes: Array, familiarity: Array) -> None:
    graphs = borrowed(graphs)
    for row in range(len(hashes)):
        own = colours(graph_at(graphs, row), wide(ROUNDS))
        hashes[row] = hash_of(own)
        for radius in range(1, CONTEXTS):
            least, rarity = np.inf, 0.0
            for atom in range(own.shape[1]):
                count = surroundings[(own[radius, atom] >> 16) % len(surroundings)]
                least, rarity = min(least, count), rarity + 1 / np.sqrt(1 + count)
            familiarity[row, 2 * radius - 2], familiarity[row, 2 * radius - 1] = np.log1p(least), -rarity


def survey(graphs: Graphs, counts: Counts) -> tuple[Array, Array]:
    """Each one's hash, and how familiar its atoms' surroundings are: the rarest's and all, out to 1 and 2 bonds."""
    size = len(graphs.atom_starts) - 1
    hashes, familiarity = np.zeros(size, np.int64), np.zeros((size, 2 * CONTEXTS - 2))
    _survey(graphs, counts.surroundings, hashes, familiarity)
    return hashes, familiarity
