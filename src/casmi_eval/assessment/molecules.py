"""The table with a row per query molecule, from which every figure, report and diff derives."""

import numpy as np
import pandas as pd

from casmi_eval.fit.ranks import answer_ranks, reciprocal
from casmi_eval.ranking.fallbacks import NO_SPECTRUM
from casmi_eval.ranking.routing import is_generated
from casmi_eval.ranking.table import Groups, column
from casmi_eval.support.arrays import Array

COLUMNS = (
    "molecule_id",
    "route",
    "pool_size",
    "rank",
    "reciprocal_rank",
    "category",
    "novelty_class",
    "answer_smiles",
    "top_smiles",
    "confidence",
    "library_similarity",
    "class1_rank",
    "class2_rank",
    "tied",
    "fallback",
    "chance_reciprocal_rank",
    "control_reciprocal_rank",
    "prior_reciprocal_rank",
    "instrument",
    "adduct",
    "polarity",
    "neutral_mass_da",
    "n_spectra",
    "q_value",
    "top_origin",
    "known_rank",
    "has_known_neighbour",
)


def chance_reciprocal_rank(pool_size: int, n_right: int, k: int) -> float:
    """Expected under a random order of the pool."""
    expected, none_yet = 0.0, 1.0
    for rank in range(1, min(k, pool_size) + 1):
        here = n_right / (pool_size - rank + 1)
        expected += none_yet * here / rank
        none_yet *= 1 - here
    return expected


def categories(molecules: pd.DataFrame, k: int, given_pools: bool = False) -> Array:
    """The first category that applies. Needs the columns `in_source`, `retrieved` and `winner_is_isomer` too.

    Fixed lists and outside rankings are `given_pools`: no source or mass window is to blame for what they lack.
    """
    rank = molecules["rank"].to_numpy(float, na_value=np.inf)
    class1, class2 = (column(molecules, f"class{number}_rank", np.inf) for number in (1, 2))
    missed = np.isinf(rank)
    if_missed = molecules.reindex(columns=["if_missed"])["if_missed"].astype("string").fillna("").to_numpy(str)
    rules = {
        "correct": rank == 1,
        "no_usable_spectrum": molecules["fallback"].fillna("") == NO_SPECTRUM,
        "not_in_pool": missed & ~molecules["retrieved"] & given_pools,
        **{name: missed & (if_missed == name) for name in ("no_seed_in_reach", "edit_not_made", "proposal_cut")},
        "not_in_database": missed & ~molecules["in_source"],
        "outside_mass_window": missed & ~molecules["retrieved"],
        "cut_from_pool": missed,
        "misrouted_to_library": class2 < rank,
        "misrouted_to_ranking": class1 < rank,
        "beyond_cutoff": rank > k,
        "outranked_by_isomer": molecules["winner_is_isomer"],
    }
    return np.select([np.asarray(holds, bool) for holds in rules.values()], list(rules), "outranked_by_other")


def tied_answers(ranking: pd.DataFrame) -> pd.Series:
    """The molecules whose answer shares its score with a wrong candidate."""
    scored = ranking.dropna(subset="score")
    sides = scored.groupby(["molecule", "score"])["right"].nunique()
    return pd.Series(sides[sides > 1].index.get_level_values("molecule").unique())


def outcomes(ranking: pd.DataFrame, answers: pd.DataFrame, k: int) -> pd.DataFrame:
    """What any ranking with a `right` column shows, a row for each of `answers`, which is indexed by molecule.

    An answer without a query, whose number is negative, was never searched for and scores 0.
    """
    by_molecule = ranking.groupby("molecule")
    first = ranking[ranking["rank"] == 1].set_index("molecule").reindex(answers.index)
    right = ranking[ranking["right"]]
    table = answers.rename(columns={"smiles": "answer_smiles"}).assign(
        route=first["route"].fillna("class2"),
        pool_size=by_molecule.size().reindex(answers.index, fill_value=0),
        rank=right.groupby("molecule")["rank"].min().reindex(answers.index).astype("Int64"),
        top_smiles=first["smiles"],
        confidence=first["confidence"],
        q_value=first.get("q_value"),
        top_origin=first.get("origin"),
        fallback=first["fallback"].astype("string").mask(answers.index < 0, NO_SPECTRUM),
        tied=answers.index.isin(tied_answers(ranking)),
        winner_is_isomer=answers.index.isin(
            right.loc[right["formula"].eq(right["molecule"].map(first["formula"])).fillna(False), "molecule"]
        ),
    )
    n_right = by_molecule["right"].sum().reindex(answers.index, fill_value=0)
    chance = [chance_reciprocal_rank(size, count, k) for size, count in zip(table["pool_size"], n_right, strict=True)]
    return table.assign(reciprocal_rank=reciprocal(table["rank"], k), chance_reciprocal_rank=chance)


def route_outcomes(ranked: pd.DataFrame, molecules: pd.Index, k: int, routing: bool) -> pd.DataFrame:
    """What only the uncut pool of a built-in method shows."""
    molecule, right = ranked["molecule"].to_numpy(), ranked["right"].to_numpy(bool)
    columns = {
        "library_similarity": ranked.groupby("molecule")["best_similarity"].first().reindex(molecules, fill_value=0.0),
        "retrieved": molecules.isin(molecule[right & ranked["within_tolerance"].to_numpy(bool)]),
    }
    if routing:
        columns |= {
            name: answer_ranks(molecule, ranked[name].to_numpy(), right, molecules)
            for name in ("class1_rank", "class2_rank")
        }
    if is_generated(ranked).any():
        columns["known_rank"] = answer_ranks(molecule, ranked["known_rank"].to_numpy(), right, molecules)
    if ranked["prior"].notna().any():
        groups = Groups(molecule)
        by_prior = groups.ranks(groups.order(column(ranked, "prior")), ranked["known_rank"].to_numpy() > 0)
        columns["prior_reciprocal_rank"] = reciprocal(answer_ranks(molecule, by_prior, right, molecules), k)
    return pd.DataFrame(columns, molecules)
