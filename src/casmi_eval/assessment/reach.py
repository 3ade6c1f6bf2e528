"""Why generation missed an answer that no source has, and whether any known structure lies one edit from it."""

from functools import partial

import numpy as np
import pandas as pd

from casmi_eval.candidates.generation.proposing import Products, Proposer
from casmi_eval.candidates.generation.seeds import Analogs
from casmi_eval.chem.describe import describe_batch
from casmi_eval.chem.graphs.reading import DOUBLE, ELEMENT, HYDROGENS, IN_RING, Graph, Graphs, graph_at, read_graphs
from casmi_eval.chem.graphs.surgery import BOND, ROUNDS, SIZE, STAYS, bridges, colours, hash_of, part_of, stir
from casmi_eval.chem.graphs.walking import depth_first
from casmi_eval.chem.tanimoto import tanimoto
from casmi_eval.database.database import Database
from casmi_eval.library.library import Library
from casmi_eval.queries.failures import attempt
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.search.masked import MaskedView
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import kernel, wide

_LARGEST_GROUP = 14  # atoms, as in mining
_MOST_ALIKE = 200
_NO_CORE = 0  # as a core's sum: the group is too large, or the bond is not double


@kernel
def _core_sums(graph: Graph, cuts: Array) -> Array:
    """For each of `_core_hash`'s cores, a sum over its atoms. Equal cores have equal sums, which are far cheaper."""
    atoms, bonds, _ = graph
    (place, below), before = depth_first(len(atoms), bonds), np.zeros(len(atoms) + 1, np.int64)
    for atom in range(len(atoms)):
        before[place[atom] + 1] = stir(wide(atoms[atom, ELEMENT]), wide(atoms[atom, IN_RING])) + atoms[atom, HYDROGENS]
    for atom in range(len(atoms)):
        before[atom + 1] += before[atom]
    whole, sums = before[-1], np.full(1 + len(cuts) + len(bonds), _NO_CORE)
    sums[0] = whole
    for cut in range(len(cuts)):
        if cuts[cut, SIZE] <= min(_LARGEST_GROUP, len(atoms) // 2):
            start, stop = below[cuts[cut, BOND], 0], below[cuts[cut, BOND], 1]
            under = before[stop] - before[start]
            sums[1 + cut] = 1 + (under if place[cuts[cut, STAYS]] == start else whole - under)
    for bond in range(len(bonds)):
        if bonds[bond, 2] == DOUBLE:
            sums[1 + len(cuts) + bond] = whole + 2
    return sums


@kernel
def _core_hash(graph: Graph, cuts: Array, core: int) -> int:
    """The cores are the structure itself, what is left by each of its `bridges`, and it with each bond saturated."""
    if core > len(cuts):
        saturated, bond = graph[0].copy(), core - 1 - len(cuts)
        for side in range(2):
            saturated[graph[1][bond, side], HYDROGENS] += 1
        graph = (saturated, graph[1], graph[2])
    elif core:
        graph = part_of(graph, cuts[core - 1, BOND], cuts[core - 1, STAYS])[0]
    return hash_of(colours(graph, wide(ROUNDS)))


@kernel
def _any_shares_a_core(graphs: Graphs) -> bool:
    """Whether any of the other structures does so with the first."""
    first = graph_at(graphs, wide(0))
    first_cuts = bridges(first)
    first_sums = _core_sums(first, first_cuts)
    first_hashes = np.zeros(len(first_sums), np.int64)
    for core in range(len(first_sums)):
        if first_sums[core] != _NO_CORE:
            first_hashes[core] = _core_hash(first, first_cuts, core)
    for row in range(1, len(graphs.atom_starts) - 1):
        graph = graph_at(graphs, row)
        if not len(graph[0]):
            continue
        cuts = bridges(graph)
        sums = _core_sums(graph, cuts)
        for core in range(len(sums)):
            may_be_shared = sums[core] != _NO_CORE and sums[core] in first_sums
            if may_be_shared and _core_hash(graph, cuts, core) in first_hashes:
                return True
    return False


def is_one_edit_away(answer: str, others: Array) -> bool:
    """Whether any of the others differs by one group or double bond that is added, removed, replaced or moved."""
    graphs = read_graphs([answer, *others])
    return bool(graphs.atom_starts[1]) and _any_shares_a_core(graphs)


def _most_alike(proposer: Proposer, view: MaskedView, smiles: str, morgan: Array, mass_da: Array) -> Array:
    structures = view.library.structures()
    alike = tanimoto(view.library.fingerprints(structures)["morgan"], morgan)[:, 0]
    of_the_library = view.library.listing(structures[np.argsort(-alike, kind="stable")[:_MOST_ALIKE]]).smiles
    as_its_own_analog = Analogs(np.array([smiles], object), morgan, np.ones(1))
    return np.concatenate([of_the_library, proposer.seeds(as_its_own_analog, view, mass_da, _MOST_ALIKE).smiles[1:]])


def judge_reach(
    answers: pd.Series,
    queries: QuerySet,
    library: Library,
    database: Database,
    proposer: Proposer,
    cleaned: CleanedQueries,
) -> pd.DataFrame:
    """By molecule of `answers`: `has_known_neighbour`, and `if_missed`, its category if the pool lacks it."""
    rows = {}
    for query in queries:
        if query.molecule not in answers.index:
            continue
        facts, arrays = describe_batch([answers[query.molecule].split(",")[0]])
        smiles, view = facts.smiles[0], MaskedView.of(library, database, query)
        outcome = attempt("generated source", query, partial(proposer.products, cleaned.of(query), view))
        tried = outcome if isinstance(outcome, Products) else None
        has_a_seed = bool(tried and is_one_edit_away(smiles, tried.seeds.smiles))
        if tried and proposer.has_made(tried, smiles):
            category = "proposal_cut"
        else:
            category = "edit_not_made" if has_a_seed else "no_seed_in_reach"
        has_neighbour = has_a_seed
        if smiles and not has_a_seed:
            alike = _most_alike(proposer, view, smiles, arrays["morgan"], facts.mass_da)
            has_neighbour = is_one_edit_away(smiles, alike)
        rows[query.molecule] = has_neighbour, category
    table = pd.DataFrame(rows.values(), list(rows), ["has_known_neighbour", "if_missed"])
    return table.astype({"has_known_neighbour": "boolean", "if_missed": "string"})
