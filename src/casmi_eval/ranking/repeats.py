"""Keep a molecule's submitted guesses free of tautomers of each other, which its pool may still hold."""

from pathlib import Path

import pandas as pd

from casmi_eval.chem.identity import Identity
from casmi_eval.ranking.policy import Policy
from casmi_eval.ranking.routing import Router
from casmi_eval.retrieval.twin_table import find_twins

REPEATS_FILE = "repeats.parquet"
CANDIDATE = ["molecule", "tiebreak"]


def _repeats(ranked: pd.DataFrame, k: int, identity: Identity, threads: int) -> pd.Index:
    """The rows within k whose key a better one has."""
    top = ranked.loc[ranked["rank"].between(1, k), ["molecule", "rank", "smiles", "skeleton", "protons"]]
    top = top[top.duplicated(["molecule", "skeleton", "protons"], keep=False)].sort_values("rank", kind="stable")
    keys = find_twins(top, ["molecule"], identity, "search", threads)["key"]
    return top.index[top.assign(key=keys).duplicated(["molecule", "key"])]


def rank_without_repeats(
    scored: pd.DataFrame, policy: Policy, k: int, identity: Identity, threads: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What `Router.rank` gives without the repeats, and those."""
    ranked = unchecked = Router(scored).rank(policy)
    while len(repeats := _repeats(unchecked, k, identity, threads)):
        # Others move up into their slots, and may be repeats in turn.
        molecules = ranked.loc[repeats, "molecule"]
        ranked = Router(scored.loc[ranked.index.difference(repeats)]).rank(policy)
        unchecked = ranked[ranked["molecule"].isin(molecules)]
    return ranked, scored.loc[scored.index.difference(ranked.index), CANDIDATE]


def without_repeats(scored: pd.DataFrame, ranking: Path) -> pd.DataFrame:
    """Less those that the step which wrote `ranking` has found."""
    repeats = pd.MultiIndex.from_frame(pd.read_parquet(ranking / REPEATS_FILE))
    return scored[~pd.MultiIndex.from_frame(scored[CANDIDATE]).isin(repeats)].reset_index(drop=True)
