"""Find the tautomers of each other among a molecule's submitted guesses. Its pool may still hold some."""

import pandas as pd

from casmi_eval.chem.identity import Identity
from casmi_eval.retrieval.twin_table import find_twins

_LOOK_ALIKES = ["molecule", "skeleton", "protons"]


def submitted_rows(ranked: pd.DataFrame, k: int) -> pd.DataFrame:
    return ranked[[*_LOOK_ALIKES, "rank", "smiles", "origin"]][ranked["rank"].between(1, k)]


def repeated_rows(submitted: pd.DataFrame, checked: pd.Index, identity: Identity, threads: int) -> pd.Index:
    """The rows whose key a better one has, and the generated ones whose key a known one has.

    The `checked` rows are known to differ from each other.
    """
    top = submitted[submitted.duplicated(_LOOK_ALIKES, keep=False)]
    if len(checked):
        top = top[top.assign(is_new=~top.index.isin(checked)).groupby(_LOOK_ALIKES)["is_new"].transform("any")]
    if top.empty:
        return top.index
    top = top.assign(is_generated=top["origin"] == "generated").sort_values(["is_generated", "rank"], kind="stable")
    keys = find_twins(top, ["molecule"], identity, "search", threads)["key"]
    return top.index[top.assign(key=keys).duplicated(["molecule", "key"])]
