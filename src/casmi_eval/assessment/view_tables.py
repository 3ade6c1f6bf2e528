"""A result as qrels and runs, in each of the three views."""

import numpy as np
import pandas as pd

from casmi_eval.assessment.views import REFERENCE_VIEW, View
from casmi_eval.library.library import Library
from casmi_eval.queries.query_set import QuerySet

_ANSWER_GRADE = 4


def _table(query_id: pd.Series, doc_id: pd.Series, **values: object) -> pd.DataFrame:
    return pd.DataFrame({"query_id": query_id.astype("str"), "doc_id": doc_id.astype("str"), **values}).reset_index(
        drop=True
    )


def structure_views(
    ranking: pd.DataFrame, uncut: pd.DataFrame | None, molecules: pd.DataFrame, n_structures: int
) -> dict[str, View]:
    """The first right guess is the document `answer`. `uncut` has the analog grades of all that was retrieved."""
    ids = molecules["molecule_id"]
    ranking = ranking[ranking["molecule_id"].isin(ids)].sort_values(["molecule", "rank"])
    first_right = ranking["right"] & (ranking.groupby("molecule")["right"].cumsum() == 1)
    # An outside ranking may repeat a guess, which keeps its rank.
    repeated = ranking.duplicated(["molecule", "smiles"])
    documents = (
        ranking["smiles"]
        .mask(repeated, ranking["smiles"] + "#" + ranking["rank"].astype(str))
        .mask(first_right, "answer")
    )
    run = _table(ranking["molecule_id"], documents, rank=ranking["rank"].astype(int))
    answers = _table(ids, pd.Series("answer", ids.index), grade=1)
    views = {"structures": View(answers, run, n_structures)}
    if uncut is not None:
        alike = uncut[~uncut["right"] & (uncut["grade"] > 0) & uncut["molecule"].isin(molecules.index)]
        alike = alike.drop_duplicates(["molecule", "smiles"])  # One may be both generated and in the wide database.
        graded = _table(alike["molecule"].map(ids), alike["smiles"], grade=alike["grade"].astype(int))
        views["analogs"] = View(
            pd.concat([answers.assign(grade=_ANSWER_GRADE), graded], ignore_index=True), run, n_structures
        )
    return views


def reference_view(
    references: pd.DataFrame, queries: QuerySet, molecules: pd.DataFrame, library: Library
) -> dict[str, View]:
    """Every library spectrum of the answer that the query may see is relevant, of either polarity."""
    relevant = [
        (query.molecule_id, spectrum)
        for query in queries
        if query.molecule in molecules.index and len(structures := molecules.at[query.molecule, "structures"])
        for spectrum in library.visible_spectra_of(np.array(structures), query.mask(library)).tolist()
    ]
    pairs = pd.DataFrame(relevant, columns=["molecule_id", "spectrum"])
    found = references[references["similarity"] > 0].assign(
        molecule_id=references["molecule"].map(molecules["molecule_id"])
    )
    found = found[found["molecule_id"].isin(pairs["molecule_id"])]
    run = _table(found["molecule_id"], found["hit"], rank=found.groupby("molecule").cumcount() + 1)
    return {
        REFERENCE_VIEW: View(_table(pairs["molecule_id"], pairs["spectrum"], grade=1), run, library.index.n_spectra)
    }
