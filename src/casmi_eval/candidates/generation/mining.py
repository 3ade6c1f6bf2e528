"""Mine matched pairs: known structures that differ in one group. They tell which edits are common, and where."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.candidates.generation.edit_book import HYDROGEN_HASH, Counts, groups_of, save_book
from casmi_eval.candidates.generation.edit_table import BUILT_IN, HYDROGEN, Edit, mined_edit, read_edits, spelt_group
from casmi_eval.candidates.generation.editing import CONTEXTS, is_first_of_its_colour, pair_slot, site_bit, site_slot
from casmi_eval.chem.graphs.reading import HYDROGENS, Graphs, aromatic_atoms, graph_at, read_graphs
from casmi_eval.chem.graphs.spelling import smiles_of
from casmi_eval.chem.graphs.surgery import (
    BOND,
    LEAVES,
    ROUNDS,
    SIZE,
    STAYS,
    add_joined,
    bridges,
    colours,
    hash_of,
    part_of,
    room_for,
    rooted_hash,
    stir,
)
from casmi_eval.database.database import Database
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide
from casmi_eval.support.draws import rounded_up
from casmi_eval.support.parallel import map_threads
from casmi_eval.support.steps import Resources, step

_MOST_STRUCTURES, _AT_ONCE = 100_000, 2000
_LARGEST_GROUP, _MOST_CUTS = 14, 24  # atoms; and the cuts of a batch, for each structure
_MOST_GROUPS, _MOST_MINED_EDITS, _LEAST_PAIRS = 250, 400, 3
_LEAST_LISTED_WEIGHT = 0.01
# The columns of a table of cuts. The contexts follow.
_SITE, _CORE, _GROUP, _BIT, _SOURCE, _CONTEXT = range(6)


@kernel
def _find_cuts(graphs: Graphs, first_row: int, cuts: Array, hashes: Array) -> int:
    """`_SOURCE` tells the structure and which of its `bridges` was cut."""
    count = 0
    for row in range(len(hashes)):
        graph = graph_at(graphs, row)
        if not len(graph[0]):
            continue
        hashes[row] = hash_of(colours(graph, wide(ROUNDS)))
        is_aromatic, own_cuts = aromatic_atoms(graph), bridges(graph)
        for number in range(len(own_cuts)):
            cut = own_cuts[number]
            bit = site_bit(graph, cut[STAYS], is_aromatic[cut[STAYS]])
            if bit and cut[SIZE] <= min(_LARGEST_GROUP, len(graph[0]) // 2) and count < len(cuts):
                core, site = part_of(graph, cut[BOND], cut[STAYS])
                group, root = part_of(graph, cut[BOND], cut[LEAVES])
                own, found = colours(core, wide(ROUNDS)), cuts[count]
                found[_CORE], found[_GROUP], found[_BIT] = hash_of(own), rooted_hash(group, root), bit
                found[_SITE], found[_SOURCE] = stir(found[_CORE], own[-1, site]), (first_row + row) << 16 | number
                for radius in range(CONTEXTS):
                    found[_CONTEXT + radius] = own[radius, site]
                count += 1
    return count


@kernel
def _count_atoms(graphs: Graphs, counts: Counts) -> int:
    """Gives the number of sites that bear a hydrogen."""
    n_sites = 0
    for row in range(len(graphs.atom_starts) - 1):
        graph = graph_at(graphs, row)
        own = colours(graph, wide(ROUNDS))
        for atom in range(len(graph[0])):
            is_a_site = graph[0][atom, HYDROGENS] > 0 and is_first_of_its_colour(own, atom)
            n_sites += is_a_site
            for radius in range(CONTEXTS):
                counts.surroundings[(own[radius, atom] >> 16) % len(counts.surroundings)] += 1
                counts.sites[site_slot(own[radius, atom], wide(HYDROGEN_HASH), counts.sites)] += is_a_site
    return n_sites


@kernel
def _count_pairs(cuts: Array, groups: Array, counts: Counts, pairs: Array, bits: Array) -> None:
    """`cuts` are sorted by site, and `groups` numbers their groups. Group 0, a hydrogen, is counted elsewhere."""
    start = 0
    for stop in range(1, len(cuts) + 1):
        if stop < len(cuts) and cuts[stop, _SITE] == cuts[start, _SITE]:
            continue
        for old in range(start, stop):
            for context in cuts[old, _CONTEXT:]:
                counts.sites[site_slot(context, cuts[old, _GROUP], counts.sites)] += groups[old] > 0
            for new in range(start, stop):
                if new != old:
                    pairs[groups[old], groups[new]] += 1
                    bits[groups[old], groups[new]] |= cuts[old, _BIT]
                    for context in cuts[old, _CONTEXT:]:
                        counts.pairs[pair_slot(context, cuts[old, _GROUP], cuts[new, _GROUP], counts.pairs)] += 1
        start = stop


def _cuts_of(parents: Sequence[str], counts: Counts, threads: int) -> tuple[Array, Array, int]:
    """All cuts, each structure's hash, and the number of sites with a hydrogen."""

    def cut_up(first_row: int) -> tuple[Graphs, Array, Array]:
        graphs = read_graphs(parents[first_row : first_row + _AT_ONCE])
        hashes = np.zeros(len(graphs.atom_starts) - 1, np.int64)
        cuts = np.zeros((_MOST_CUTS * len(hashes), _CONTEXT + CONTEXTS), np.int64)
        return graphs, cuts[: _find_cuts(graphs, first_row, cuts, hashes)].copy(), hashes

    all_cuts, all_hashes, n_sites = [], [], 0
    for graphs, cuts, hashes in map_threads(cut_up, range(0, max(1, len(parents)), _AT_ONCE), threads, "Mining edits"):
        n_sites += _count_atoms(graphs, counts)
        all_cuts.append(cuts)
        all_hashes.append(hashes)
    return np.concatenate(all_cuts), np.concatenate(all_hashes), n_sites


def _group_cut_at(source: int, parents: Sequence[str]) -> str | None:
    graph = graph_at(read_graphs([parents[source >> 16]]), 0)
    cut = bridges(graph)[source & 0xFFFF]
    anchored = room_for(1, 2 * len(graph[0]))
    add_joined(anchored, 0, graph_at(read_graphs(["I"]), 0), 0, *part_of(graph, cut[BOND], cut[LEAVES]))
    return spelt_group(smiles_of(anchored, np.array([0]))[0].replace("[I]", "*", 1))


def _vocabulary(cuts: Array, parents: Sequence[str], listed: Sequence[Edit]) -> list[str]:
    """A hydrogen, the listed groups, and the commonest others."""
    _, firsts, sizes = np.unique(cuts[:, _GROUP], return_index=True, return_counts=True)
    common = firsts[np.argsort(-sizes, kind="stable")[: min(_MOST_GROUPS, (sizes >= _LEAST_PAIRS).sum())]]
    mined = filter(None, (_group_cut_at(source, parents) for source in cuts[common, _SOURCE].tolist()))
    texts = [HYDROGEN, *(edit.new for edit in listed), *mined]
    return [texts[place] for place in np.sort(np.unique(groups_of(texts).hashes, return_index=True)[1])]


def _distinct_sites(cuts: Array, hashes: Array, vocabulary: pd.Index) -> tuple[Array, Array]:
    """By site, each of its groups once, and that group's number. A core that is a known structure has a hydrogen."""
    cuts = cuts[pd.Index(cuts[:, _GROUP]).isin(vocabulary)]
    bare = cuts[pd.Index(cuts[:, _CORE]).isin(hashes)]
    bare[:, _GROUP] = HYDROGEN_HASH
    cuts = np.concatenate([cuts, bare])
    cuts = cuts[np.lexsort((cuts[:, _GROUP], cuts[:, _SITE]))]
    is_new = np.diff(cuts[:, [_SITE, _GROUP]], axis=0, prepend=0).any(1)
    return cuts[is_new], vocabulary.get_indexer(pd.Index(cuts[is_new, _GROUP]))


def _chosen_edits(listed: Sequence[Edit], texts: list[str], pairs: Array, bits: Array) -> list[Edit]:
    edits: dict[tuple[str, str], Edit] = {}
    for edit in listed:  # A later row adds its sites to an earlier one of the same groups.
        earlier = edits.get((edit.old, edit.new), edit)
        edits[edit.old, edit.new] = earlier._replace(sites=earlier.sites | edit.sites)
    n_wanted = len(edits) + _MOST_MINED_EDITS
    for old, new in zip(*np.unravel_index(np.argsort(-pairs, None, kind="stable"), pairs.shape), strict=True):
        if pairs[old, new] < _LEAST_PAIRS or len(edits) == n_wanted:
            break
        is_an_edit_on_oxygen = texts[old].startswith("*O") and texts[new].startswith("*O")  # which is mined as such
        if not is_an_edit_on_oxygen:
            edits.setdefault((texts[old], texts[new]), mined_edit(texts[old], texts[new], int(bits[old, new])))
    return list(edits.values())


def write_book(out: Path, mined: pd.DataFrame, listed: Sequence[Edit], threads: int) -> None:
    parents = mined["smiles"].tolist()
    n_slots = 2**12 + 10 * rounded_up(len(parents))  # Another number of slots changes which counts collide.
    counts = Counts(*np.zeros((len(Counts._fields), n_slots), np.float32))
    cuts, hashes, n_hydrogen_sites = _cuts_of(parents, counts, threads)
    texts = _vocabulary(cuts, parents, listed)
    vocabulary = pd.Index(groups_of(texts).hashes)
    cuts, groups = _distinct_sites(cuts, hashes, vocabulary)
    pairs, bits = np.zeros((2, len(texts), len(texts)), np.int64)
    _count_pairs(cuts, groups, counts, pairs, bits)
    n_sites = np.bincount(groups, minlength=len(texts))
    n_sites[0] = n_hydrogen_sites
    edits = _chosen_edits(listed, texts, pairs, bits)
    old, new = (
        vocabulary.get_indexer(pd.Index(groups_of(own).hashes))
        for own in ([edit.old for edit in edits], [edit.new for edit in edits])
    )
    # As if each had been seen once more, so that a small database does not rule out what the table lists.
    rate = (pairs[old, new] + 1) / (n_sites[old] + 50)
    weight = (pairs[old, new] + 1) / (pairs.max() + 1)
    weight = np.where([edit.is_listed for edit in edits], weight.clip(_LEAST_LISTED_WEIGHT), weight)
    save_book(out, edits, rate, weight, counts, mined)


def _unhidden_parents(catalog: Path, database: Database, panel: QuerySet) -> pd.DataFrame:
    """What no molecule of any panel hides; of many, those of the least skeleton hashes."""
    hidden_structures, hidden_rows = (
        panel.molecules[name].combine_chunks().flatten().to_numpy() for name in ("hidden_structures", "hidden_rows")
    )
    known = pd.read_parquet(catalog / "structures.parquet", columns=["smiles", "skeleton"]).drop(
        index=hidden_structures
    )
    parts = [known.nsmallest(_MOST_STRUCTURES, "skeleton", keep="all")]
    for run in database.runs:
        rows = run.select(["parent", "skeleton", "row"]).to_pandas().rename(columns={"parent": "smiles"})
        distinct = rows[~rows["row"].isin(hidden_rows)].drop(columns="row").drop_duplicates()
        parts = [pd.concat([*parts, distinct]).drop_duplicates().nsmallest(_MOST_STRUCTURES, "skeleton", keep="all")]
    return parts[0].sort_values("smiles")


@step("mine_edits", Resources(1500, threads="half"))
def mine_edits(
    out: Path, *, catalog: Path, database: list[Path], panel: Path, tables: list[Path], threads: int = 1
) -> None:
    listed = [edit for path in (BUILT_IN, *tables) for edit in read_edits(path)]
    write_book(out, _unhidden_parents(catalog, Database(database), QuerySet.load(panel)), listed, threads)
