"""Find the tautomers of each other among a molecule's submitted guesses. Its pool may still hold some."""

import pandas as pd

from casmi_eval.chem.identity import Identity
from casmi_eval.retrieval.twin_table import find_twins


def repeated_rows(ranked: pd.DataFrame, k: int, identity: Identity, threads: int) -> pd.Index:
    """The rows within k whose key a better one has, and the generated ones whose key a known one has."""
    columns = ["molecule", "rank", "smiles", "skeleton", "protons", "origin"]
    top = ranked.loc[ranked["rank"].between(1, k), columns]
    top = top[top.duplicated(["molecule", "skeleton", "protons"], keep=False)]
    top = top.assign(is_generated=top["origin"] == "generated").sort_values(["is_generated", "rank"], kind="stable")
    keys = find_twins(top, ["molecule"], identity, "search", threads)["key"]
    return top.index[top.assign(key=keys).duplicated(["molecule", "key"])]
