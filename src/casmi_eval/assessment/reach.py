"""Why generation missed an answer that no source has, and whether any known structure lies one edit from it."""

from functools import partial

import numpy as np
import pandas as pd

from casmi_eval.candidates.generation.proposing import Attempt, Proposer
from casmi_eval.candidates.generation.seeds import Analogs
from casmi_eval.chem.describe import describe_batch
from casmi_eval.chem.graphs.reading import DOUBLE, HYDROGENS, Graphs, graph_at, read_graphs
from casmi_eval.chem.graphs.surgery import BOND, ROUNDS, SIZE, STAYS, bridges, colours, hash_of, part_of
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


@kernel
def _cores(graphs: Graphs, row: int) -> Array:
    """The hashes of the structure itself, and of what is left when it loses one group or one double bond."""
    graph = graph_at(graphs, row)
    atoms, bonds, _ = graph
    cuts = bridges(graph)
    found = np.full(1 + len(cuts) + len(bonds), hash_of(colours(graph, wide(ROUNDS))))
    for number in range(len(cuts)):
        if cuts[number, SIZE] <= min(_LARGEST_GROUP, len(atoms) // 2):
            found[1 + number] = hash_of(
                colours(part_of(graph, cuts[number, BOND], cuts[number, STAYS])[0], wide(ROUNDS))
            )
    for bond in range(len(bonds)):
        if bonds[bond, 2] == DOUBLE:
            saturated = atoms.copy()
            saturated[bonds[bond, 0], HYDROGENS] += 1
            saturated[bonds[bond, 1], HYDROGENS] += 1
            found[1 + len(cuts) + bond] = hash_of(colours((saturated, bonds, graph[2]), wide(ROUNDS)))
    return found


def is_one_edit_away(answer: str, others: Array) -> bool:
    """Whether any of the others differs by one group or double bond that is added, removed, replaced or moved."""
    graphs = read_graphs([answer, *others])
    rows = np.flatnonzero(np.diff(graphs.atom_starts)).tolist()
    if rows[:1] != [0]:
        return False
    own = set(_cores(graphs, 0).tolist())
    return any(not own.isdisjoint(_cores(graphs, row).tolist()) for row in rows[1:])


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
        outcome = attempt("generated source", query, partial(proposer.attempt, cleaned.of(query), view))
        tried = outcome if isinstance(outcome, Attempt) else None
        has_a_seed = bool(tried and is_one_edit_away(smiles, tried.seeds.smiles))
        if tried and proposer.hashes_of([smiles])[0] in tried.hashes:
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
