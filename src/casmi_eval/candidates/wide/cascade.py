"""Cut the many thousand structures of a molecule's mass to a shortlist, by evidence that needs no parse of them.

The first stage keeps the likely formulas. The second reads a fingerprint from each remaining SMILES text, and compares
it with those of the library's analogs. The shortlist then gets all evidence, as any pool does.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.candidates.wide.masks import Rows, WideMask
from casmi_eval.chem.adducts import HYDROGEN_DA
from casmi_eval.chem.graphs.text_prints import text_prints
from casmi_eval.chem.tanimoto import tanimoto
from casmi_eval.database.wide import WideDatabase
from casmi_eval.library.masses import MassWindows
from casmi_eval.library.structures import Structures
from casmi_eval.queries.hypotheses import hypotheses_of, masses_to_search
from casmi_eval.queries.query_spectra import QuerySpectra
from casmi_eval.search.masked import FIXED_SEARCH, MaskedLibrary
from casmi_eval.settings import Pool
from casmi_eval.support.arrays import Array

FORMULA_TYPES = {"mass_da": float, "n_rows": int, "is_kept": bool}
MASS_DECIMALS = 6  # Formulas are told apart by their masses.
_LEAST_LOG_ODDS = np.log(1e-3)  # of a formula against the likeliest
_LEAST_SHORTLISTS, _MOST_COMPARED = 2, 30_000
_ANALOGS = 64
_LIKENESS_WEIGHT = 2.0  # of a z-score, against log probabilities


class _Search(NamedTuple):
    """The structures under one hypothesis of a molecule's mass."""

    hypothesis: int
    rows: Rows
    log_weights: Array  # of each row's formula


@dataclass(frozen=True)
class Shortlist:
    structures: Structures  # one row of each structure, likeliest first
    n_passed_over: Array  # for each, the rows under its hypothesis that are not in the shortlist
    rows: pd.DataFrame  # each `row` of these structures, stereoisomers too, and the `offered_row` that stands for it
    formulas: pd.DataFrame  # of all retrieved rows, with `FORMULA_TYPES`


def _searches(query: QuerySpectra, database: WideDatabase, mask: WideMask, pool: Pool) -> Iterator[_Search]:
    """A stated adduct is doubted only on request: so large a database has structures of every mass."""
    tolerance_ppm = max(pool.tolerances_ppm)
    if query.formulas is None:
        for rows in mask.rows_within(database, MassWindows.around(masses_to_search(query, pool)[0], tolerance_ppm)):
            yield _Search(0, rows, np.zeros(len(rows.row)))
        return
    for number, hypothesis in enumerate(hypotheses_of(query, pool)):
        windows = MassWindows.around(hypothesis.masses_da[hypothesis.rows].tolist(), tolerance_ppm)
        formulas = query.formulas.under(number)
        for rows in mask.rows_within(database, windows):
            neutral_da, formula_of = np.unique(rows.mass_da - rows.charge * HYDROGEN_DA, return_inverse=True)
            log_weights = hypothesis.log_prior + formulas.log_evidence + formulas.log_probabilities(neutral_da)
            yield _Search(number, rows, log_weights[formula_of])
        if hypothesis.is_stated and pool.try_other_adducts != "always":
            return


def _retrieved(searches: list[_Search]) -> pd.DataFrame:
    """Each row once, under the first hypothesis that has it, with its `search` and its `place` there."""
    tables = [
        pd.DataFrame(
            {
                "search": number,
                "place": np.arange(len(own.log_weights)),
                "hypothesis": own.hypothesis,
                "row": own.rows.row,
                "mass_da": own.rows.mass_da.round(MASS_DECIMALS),
                "log_weight": own.log_weights,
            }
        )
        for number, own in enumerate(searches)
    ]
    return pd.concat(tables).drop_duplicates("row", ignore_index=True)


def _cut_formulas(retrieved: pd.DataFrame, size: int) -> pd.DataFrame:
    """Keep the likely formulas, and others as long as they are cheap to keep."""
    formulas = retrieved.groupby("mass_da", as_index=False).agg(
        log_weight=("log_weight", "max"), n_rows=("row", "size")
    )
    formulas = formulas.sort_values(["log_weight", "mass_da"], ascending=False, ignore_index=True)
    n_ahead = formulas["n_rows"].cumsum() - formulas["n_rows"]
    is_likely = formulas["log_weight"] >= formulas["log_weight"].max() + _LEAST_LOG_ODDS
    is_kept = (is_likely & (n_ahead < _MOST_COMPARED)) | (n_ahead < _LEAST_SHORTLISTS * size)
    return formulas.assign(is_kept=is_kept)[list(FORMULA_TYPES)]


def _likeness(prints: Array, query: QuerySpectra, library: MaskedLibrary) -> Array:
    """Return z-scores of how like each structure is to those of similar spectra."""
    hits = library.search(query.spectra, FIXED_SEARCH, _ANALOGS, shifted=True)
    best = pd.Series(hits.similarity.astype(float)).groupby(hits.structure).max().nlargest(_ANALOGS)
    if best.empty:
        return np.zeros(len(prints))
    analogs, _ = text_prints(library.listing(best.index.to_numpy()).smiles.tolist())
    alike, similarity = tanimoto(prints, analogs).astype(float), best.to_numpy()
    # A family of near-identical analogs counts about once.
    weights = similarity**2 / (tanimoto(analogs, analogs).astype(float) ** 2).sum(1).clip(1)
    likeness = np.sqrt((alike**3 * weights).sum(1))
    ordered = np.sort(likeness)  # so that the order of the file's rows changes no bit
    return (likeness - ordered.mean()) / max(ordered.std(), 1e-9)


def _in_order(kept: pd.DataFrame, searches: list[_Search], query: QuerySpectra, library: MaskedLibrary) -> pd.DataFrame:
    """Add each row's `identity`, and its structure's `rank` from 0."""
    texts = [
        text
        for number, own in kept.groupby("search")["place"]
        for text in searches[int(str(number))].rows.take(own.to_numpy()).smiles
    ]
    prints, identities = text_prints(texts)
    kept = kept.assign(identity=identities)
    distinct = kept.drop_duplicates("identity")
    # The isomers of a formula share its probability.
    log_priors = distinct["log_weight"] - np.log(distinct.groupby("mass_da")["row"].transform("size"))
    scores = log_priors + _LIKENESS_WEIGHT * _likeness(prints[distinct.index], query, library)
    order = np.lexsort((distinct["identity"], -scores))
    ranks = pd.Series(np.arange(len(order)), distinct["identity"].to_numpy()[order])
    return kept.assign(rank=kept["identity"].map(ranks))


def shortlist(
    query: QuerySpectra, library: MaskedLibrary, database: WideDatabase, mask: WideMask, pool: Pool, size: int
) -> Shortlist | None:
    """The `size` likeliest structures; None if the database has none of the molecule's mass."""
    searches = [search for search in _searches(query, database, mask, pool) if len(search.log_weights)]
    if not searches:
        return None
    retrieved = _retrieved(searches)
    formulas = _cut_formulas(retrieved, size)
    kept = retrieved[retrieved["mass_da"].isin(formulas.loc[formulas["is_kept"], "mass_da"])].reset_index(drop=True)
    listed = _in_order(kept, searches, query, library)
    listed = listed[listed["rank"] < size].sort_values(["rank", "row"])
    rows = listed[["row"]].assign(offered_row=listed.groupby("rank")["row"].transform("first"))
    offered = listed.drop_duplicates("rank").sort_values(["search", "place"])
    parts = [
        searches[int(str(number))].rows.take(own.to_numpy()).structures()
        for number, own in offered.groupby("search")["place"]
    ]
    order = np.argsort(offered["rank"].to_numpy())
    passed_over = retrieved["hypothesis"].value_counts() - listed["hypothesis"].value_counts()
    n_passed_over = offered["hypothesis"].map(passed_over).to_numpy(np.int64)
    return Shortlist(Structures.joined(parts).take(order), n_passed_over[order], rows, formulas)
