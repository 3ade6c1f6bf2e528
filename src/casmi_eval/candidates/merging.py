"""From all that the sources offer to one candidate for each key."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import pandas as pd

from casmi_eval.candidates.source import Offers, Origin
from casmi_eval.chem.identity import Identity
from casmi_eval.retrieval.library import Library
from casmi_eval.retrieval.queries import Query
from casmi_eval.retrieval.structure_table import find_twins
from casmi_eval.retrieval.structures import NOT_IN_LIBRARY, Structures

ORIGINS: tuple[Origin, ...] = get_args(Origin)
_NO_ORIGIN = len(ORIGINS)  # of a row that does not join the pool
_FOUND_BY_NUMBER = [ORIGINS.index("library"), ORIGINS.index("database")]
# Of the rows of one key, a candidate has the first row's value, the greatest or the least.
_FIRST = ("smiles", "name", "database_id", "formula", "mass_da", "charge", "skeleton", "tiebreak", "descriptor")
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
    return pd.DataFrame(
        {
            "molecule": np.array([molecule for molecule, _ in offered], np.int64).repeat(sizes),
            "text": pd.array(structures.smiles, "str"),
            "name": pd.array(structures.name, "string"),
            "database_id": pd.array(structures.database_id, "string"),
            "prior": structures.prior,
            "structure": structures.structure,
            "outside_score": np.concatenate([np.zeros(0), *scores]),
            "by_mass": np.array([offers.by_mass for _, offers in offered], bool).repeat(sizes),
            "origin": np.array(origins, np.int8).repeat(sizes),
        }
    )


def with_library_links(offers: pd.DataFrame, queries: Sequence[Query], library: Library) -> pd.DataFrame:
    """Add the library structures that an offered SMILES may be. They lend their spectra, but do not join a pool."""
    unlinked = offers.loc[~offers["origin"].isin(_FOUND_BY_NUMBER), ["molecule", "skeleton", "protons"]]
    if unlinked.empty:
        return offers
    known = library.structures[["smiles", "skeleton", "protons"]].rename_axis("structure").reset_index()
    links = unlinked.drop_duplicates().merge(known, on=["skeleton", "protons"])
    hidden = {query.molecule: query.hidden_structures for query in queries}
    pairs = zip(links["molecule"], links["structure"], strict=True)
    is_visible = np.array([structure not in hidden[molecule] for molecule, structure in pairs], bool)
    unused = {"charge": 0, "tiebreak": 0, "descriptor": 0}  # They would turn these columns into floats.
    links = links[is_visible].assign(by_mass=False, origin=np.int8(_NO_ORIGIN), **unused)
    return pd.concat([offers, links], ignore_index=True)


def one_per_key(offers: pd.DataFrame, identity: Identity, threads: int) -> pd.DataFrame:
    offers = offers.join(find_twins(offers, ["molecule"], identity, threads))
    from_library = offers["structure"] != NOT_IN_LIBRARY
    offers = offers.assign(in_database=~from_library, from_library=from_library)
    # The database's spelling comes first, so that a candidate looks the same with and without the library's row.
    offers = offers.sort_values(["molecule", "from_library", "preference", "text", "database_id", "name"])
    rules = dict.fromkeys(_FIRST, "first") | dict.fromkeys(_GREATEST, "max") | dict.fromkeys(_LEAST, "min")
    pool = offers.groupby(["molecule", "key"], as_index=False).agg(rules).drop(columns="key")
    pool = pool[pool["origin"] != _NO_ORIGIN]
    return pool.assign(origin=pd.array(np.array(ORIGINS)[pool["origin"]], "str"))
