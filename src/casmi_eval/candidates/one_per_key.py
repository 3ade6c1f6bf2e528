"""From all that the sources offer to one candidate for each key."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.extensions import ExtensionArray, take

from casmi_eval.candidates.source import Offers, Origin, Request
from casmi_eval.candidates.tables import PROPOSAL_COLUMNS, STRUCTURE_COLUMNS
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.library.library import Library
from casmi_eval.library.structure_table import WITH_ANY, find_twins
from casmi_eval.library.structures import NO_ROW, NOT_IN_LIBRARY, Structures
from casmi_eval.queries.query_set import Query
from casmi_eval.support.arrays import Array
from casmi_eval.support.row_groups import any_in_group, group_numbers

ORIGINS: tuple[Origin, ...] = get_args(Origin)
_NO_ORIGIN = len(ORIGINS)  # of a row that does not join the pool
_GENERATED, _NO_PROPOSAL = ORIGINS.index("generated"), -1
_FOUND_BY_NUMBER = [ORIGINS.index(origin) for origin in ("library", "database", "wide")]
# Of the rows of one key, a candidate has the first row's value, the greatest or the least.
_FIRST = (*STRUCTURE_COLUMNS, "proposal")
_GREATEST = ("structure", "prior", "outside_score")
_LEAST = ("by_mass", "origin")


def offer_table(offered: Sequence[tuple[int, Offers]]) -> pd.DataFrame:
    """A row for each structure that is offered to a molecule. `origin` is its place in `ORIGINS`."""
    sizes = [len(offers.structures) for _, offers in offered]
    structures = Structures.joined([offers.structures for _, offers in offered])
    scores = [
        np.full(len(offers.structures), np.nan) if offers.outside_score is None else offers.outside_score
        for _, offers in offered
    ]
    origins = [ORIGINS.index(offers.origin) if offers.joins else _NO_ORIGIN for _, offers in offered]
    table = pd.DataFrame(
        {
            "molecule": np.array([molecule for molecule, _ in offered], np.int64).repeat(sizes),
            "text": pd.array(structures.smiles, "str"),
            "name": pd.array(structures.name, "string"),
            "database_id": pd.array(structures.database_id, "string"),
            "prior": structures.prior,
            "structure": structures.structure,
            "row": structures.row,
            "is_parent": structures.is_parent,
            "outside_score": np.concatenate([np.zeros(0), *scores]),
            "by_mass": np.array([offers.by_mass for _, offers in offered], bool).repeat(sizes),
            "origin": np.array(origins, np.int8).repeat(sizes),
        }
    )
    is_proposed = np.array([offers.proposals is not None for _, offers in offered], bool).repeat(sizes)
    return table.assign(proposal=np.where(is_proposed, is_proposed.cumsum() - 1, _NO_PROPOSAL))


def with_proposals(pool: pd.DataFrame, offered: Sequence[tuple[int, Offers]], *, are_asked_for: bool) -> pd.DataFrame:
    """In place of `proposal`, how each candidate was made that no other source has."""
    made = [offers.proposals for _, offers in offered if offers.proposals]
    features = np.concatenate([np.zeros((0, len(PROPOSAL_COLUMNS))), *(own.features for own in made)], dtype=np.float32)
    columns = dict(zip(PROPOSAL_COLUMNS, features.T, strict=True)) if are_asked_for else {}
    columns["parent_smiles"] = pd.array([text for own in made for text in own.parent_smiles], "str")
    columns["edit"] = pd.array([text for own in made for text in own.edit], "str")
    numbers = np.where(pool["origin"] == "generated", pool["proposal"], _NO_PROPOSAL)
    taken = {name: take(values, numbers, allow_fill=True) for name, values in columns.items()}
    return pd.concat([pool.drop(columns="proposal"), pd.DataFrame(taken, pool.index)], axis=1)


def with_library_links(offers: pd.DataFrame, queries: Sequence[Query], library: Library) -> pd.DataFrame:
    """Add the library structures that an offered SMILES may be. They lend their spectra, but do not join a pool."""
    is_unlinked = ~np.isin(offers["origin"].to_numpy(), [*_FOUND_BY_NUMBER, _GENERATED])
    if not is_unlinked.any():
        return offers
    unlinked = offers.loc[is_unlinked, ["molecule", "skeleton", "protons"]]
    known = library.structures[["smiles", "skeleton", "protons"]].rename_axis("structure").reset_index()
    links = unlinked.drop_duplicates().merge(known, on=["skeleton", "protons"])
    hidden = {query.molecule: query.unseen_structures for query in queries}
    pairs = zip(links["molecule"], links["structure"], strict=True)
    is_visible = np.array([structure not in hidden[molecule] for molecule, structure in pairs], bool)
    # Without a value, these columns would turn into floats.
    unused = dict.fromkeys(("charge", "tiebreak", "descriptor", "carbon_hydrogens"), 0)
    unused |= {"row": NO_ROW, "proposal": _NO_PROPOSAL}
    links = links[is_visible].assign(by_mass=False, origin=np.int8(_NO_ORIGIN), **unused)
    return pd.concat([offers, links], ignore_index=True)


def quick_twins(offers: pd.DataFrame, identity: Identity, threads: int) -> pd.DataFrame:
    """Join the tautomers that move a hydrogen among heteroatoms, and those of a library structure.

    Others are slow to tell, and rare. `ranking.repeats` finds them among the candidates that are submitted.
    """
    # A twin brings a library structure's spectra, or an outside model's score.
    brings_values = (offers["structure"].to_numpy() != NOT_IN_LIBRARY) | ~np.isnan(offers["outside_score"].to_numpy())
    likeness = np.where(brings_values, WITH_ANY, offers["carbon_hydrogens"].to_numpy())
    return find_twins(offers, ["molecule"], identity, "apart", threads, likeness=likeness)


def _by_candidate(offers: pd.DataFrame, candidate: Array, preference: Array) -> Array:
    """The rows that count, by candidate. Each one's come in the order in which they may give its values."""
    origin = offers["origin"].to_numpy()
    is_generated = origin == _GENERATED
    keys = {
        "candidate": candidate,
        "is_generated": is_generated,
        # The database's spelling comes first, so that a candidate looks the same with and without the library's row.
        "from_library": offers["structure"].to_numpy() != NOT_IN_LIBRARY,
        "preference": preference,
        **{name: pa.array(offers[name]) for name in ("proposal", "text", "database_id", "name")},
    }
    order: Array = pc.sort_indices(pa.table(keys), [(name, "ascending") for name in keys]).to_numpy().astype(np.int64)
    # A product that the pool has anyway is that candidate, and changes nothing of it.
    is_needless = is_generated & any_in_group(origin < _GENERATED, candidate)
    return order[~is_needless[order]]


def _first_known(values: pd.Series, order: Array, starts: Array) -> ExtensionArray:
    """Of each run of `order`, the first value that is not missing, if it has one."""
    n_rows = len(order)
    places = np.where(pd.isna(values.array)[order], n_rows, np.arange(n_rows))
    firsts = np.minimum.reduceat(places, starts)
    return values.array.take(order[np.where(firsts < n_rows, firsts, starts)])


def one_per_key(offers: pd.DataFrame, request: Request, threads: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The pools, and their candidates' rows of the database."""
    twins_of = resolve_name(request.twin_finder) if request.twin_finder else quick_twins
    twins, molecule = twins_of(offers, request.identity, threads), offers["molecule"].to_numpy()
    candidate = group_numbers(molecule, twins["key"])
    order = _by_candidate(offers, candidate, twins["preference"].to_numpy())
    starts = np.unique(candidate[order], return_index=True)[1]
    values = {name: offers[name].to_numpy()[order] for name in (*_GREATEST, *_LEAST, "row")}
    is_in_database = (values["structure"] == NOT_IN_LIBRARY) & (values["origin"] != _GENERATED)
    pool = {
        "molecule": molecule[order[starts]],
        **{name: _first_known(offers[name], order, starts) for name in _FIRST},
        **{name: np.fmax.reduceat(values[name], starts) for name in _GREATEST},
        "in_database": np.logical_or.reduceat(is_in_database, starts),
        **{name: np.fmin.reduceat(values[name], starts) for name in _LEAST},
    }
    rows = {"molecule": molecule[order], "row": values["row"], "tiebreak": pool["tiebreak"][candidate[order]]}
    joins = pool["origin"] != _NO_ORIGIN
    pool["origin"] = pd.array([*ORIGINS, None], "str").take(pool["origin"])
    return pd.DataFrame(pool)[joins], pd.DataFrame(rows)[values["row"] != NO_ROW]
