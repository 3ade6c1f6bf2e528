"""From all that the sources offer to one candidate for each key."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import pandas as pd

from casmi_eval.candidates.source import Offers, Origin, Request
from casmi_eval.candidates.stored import PROPOSAL_COLUMNS
from casmi_eval.retrieval.library import Library
from casmi_eval.retrieval.queries import Query
from casmi_eval.retrieval.structures import NO_ROW, NOT_IN_LIBRARY, Structures
from casmi_eval.retrieval.twin_table import WITH_ANY, find_twins

ORIGINS: tuple[Origin, ...] = get_args(Origin)
_NO_ORIGIN = len(ORIGINS)  # of a row that does not join the pool
_GENERATED, _NO_PROPOSAL = ORIGINS.index("generated"), -1
_FOUND_BY_NUMBER = [ORIGINS.index("library"), ORIGINS.index("database")]
# Of the rows of one key, a candidate has the first row's value, the greatest or the least.
_FIRST = (
    "smiles",
    "name",
    "database_id",
    "formula",
    "mass_da",
    "charge",
    "skeleton",
    "protons",
    "tiebreak",
    "descriptor",
    "proposal",
)
_GREATEST = ("structure", "prior", "outside_score", "in_database")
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


def with_proposals(pool: pd.DataFrame, offered: Sequence[tuple[int, Offers]], are_asked_for: bool) -> pd.DataFrame:
    """In place of `proposal`, how each candidate was made that no other source has."""
    made = [offers.proposals for _, offers in offered if offers.proposals]
    features = np.concatenate([np.zeros((0, len(PROPOSAL_COLUMNS))), *(own.features for own in made)], dtype=np.float32)
    table = pd.DataFrame(features, columns=PROPOSAL_COLUMNS) if are_asked_for else pd.DataFrame()
    table["parent_smiles"] = pd.array([text for own in made for text in own.parent_smiles], "str")
    table["edit"] = pd.array([text for own in made for text in own.edit], "str")
    numbers = pool["proposal"].where(pool["origin"] == "generated", _NO_PROPOSAL)
    return pd.concat([pool.drop(columns="proposal"), table.reindex(numbers).set_axis(pool.index)], axis=1)


def with_library_links(offers: pd.DataFrame, queries: Sequence[Query], library: Library) -> pd.DataFrame:
    """Add the library structures that an offered SMILES may be. They lend their spectra, but do not join a pool."""
    unlinked = offers.loc[~offers["origin"].isin([*_FOUND_BY_NUMBER, _GENERATED]), ["molecule", "skeleton", "protons"]]
    if unlinked.empty:
        return offers
    known = library.structures[["smiles", "skeleton", "protons"]].rename_axis("structure").reset_index()
    links = unlinked.drop_duplicates().merge(known, on=["skeleton", "protons"])
    hidden = {query.molecule: query.unseen_structures for query in queries}
    pairs = zip(links["molecule"], links["structure"], strict=True)
    is_visible = np.array([structure not in hidden[molecule] for molecule, structure in pairs], bool)
    # Without a value, these columns would turn into floats.
    unused = dict.fromkeys(("charge", "tiebreak", "descriptor", "carbon_hydrogens"), 0) | {
        "row": NO_ROW,
        "proposal": _NO_PROPOSAL,
    }
    links = links[is_visible].assign(by_mass=False, origin=np.int8(_NO_ORIGIN), **unused)
    return pd.concat([offers, links], ignore_index=True)


def _twins(offers: pd.DataFrame, request: Request, threads: int) -> pd.DataFrame:
    """A pool joins the tautomers that move a hydrogen among heteroatoms, and those of a library structure.

    Others are slow to tell, and rare. `ranking.repeats` finds them among the candidates that are submitted.
    """
    if request.compares_all_keys:
        return find_twins(offers, ["molecule"], request.identity, "keys", threads)
    # A twin brings a library structure's spectra, or an outside model's score.
    brings_values = (offers["structure"] != NOT_IN_LIBRARY) | offers["outside_score"].notna()
    likeness = offers["carbon_hydrogens"].mask(brings_values, WITH_ANY)
    return find_twins(offers.assign(likeness=likeness), ["molecule"], request.identity, "apart", threads)


def one_per_key(offers: pd.DataFrame, request: Request, threads: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The pools, and their candidates' rows of the database."""
    offers = offers.join(_twins(offers, request, threads))
    # A product that the pool has anyway is that candidate, and changes nothing of it.
    is_known = (offers["origin"] < _GENERATED).groupby([offers["molecule"], offers["key"]]).transform("any")
    offers = offers[~is_known | (offers["origin"] != _GENERATED)]
    from_library = offers["structure"] != NOT_IN_LIBRARY
    offers = offers.assign(is_generated=offers["origin"] == _GENERATED, from_library=from_library)
    offers = offers.assign(in_database=~offers["from_library"] & ~offers["is_generated"])
    # The database's spelling comes first, so that a candidate looks the same with and without the library's row.
    offers = offers.sort_values(
        ["molecule", "is_generated", "from_library", "preference", "proposal", "text", "database_id", "name"]
    )
    groups = offers.groupby(["molecule", "key"], sort=False)
    parts = [groups[list(_FIRST)].first(), groups[list(_GREATEST)].max(), groups[list(_LEAST)].min()]
    pool = pd.concat(parts, axis=1).reset_index("key", drop=True).reset_index()
    pool = pool[pool["origin"] != _NO_ORIGIN]
    rows = offers[["molecule", "row"]].assign(tiebreak=groups["tiebreak"].transform("first"))
    return pool.assign(origin=pd.array(np.array(ORIGINS)[pool["origin"]], "str")), rows[rows["row"] != NO_ROW]
