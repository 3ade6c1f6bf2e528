"""The table with a row per query molecule, from which every figure, report and diff derives."""

import numpy as np
import pandas as pd

from casmi_eval.assessment.molecule_columns import ANSWER_PROBABILITY, numbers
from casmi_eval.contest.judged_guesses import LEFT_OUT, UNPARSEABLE, is_isomer, with_faults_of_the_file, with_outcomes
from casmi_eval.contest.submission import split_answers
from casmi_eval.panels.tables import WideStage
from casmi_eval.ranking.fallbacks import NO_CANDIDATE, NO_SPECTRUM
from casmi_eval.ranking.routing import is_generated
from casmi_eval.ranking.table import Groups, answer_ranks, column, reciprocal
from casmi_eval.support.arrays import Array

_MISSED_BY_GENERATION = ("no_seed_in_reach", "edit_not_made", "proposal_cut")
# The categories that each kind of method cannot tell.
UNKNOWABLE_WITH_FIXED_LISTS = ["not_in_database", "outside_mass_window"]
UNKNOWABLE_OUTSIDE = [*UNKNOWABLE_WITH_FIXED_LISTS, "cut_from_pool", "misrouted_to_library", "misrouted_to_ranking"]


def categories(molecules: pd.DataFrame, *, given_pools: bool) -> Array:
    """The first cause of failure that applies, or else the `category` that the list alone shows.

    Fixed lists and outside rankings are `given_pools`: no source or mass window is to blame for what they lack.
    """
    rank = molecules["rank"].to_numpy(float, na_value=np.inf)
    missed = np.isinf(rank)
    is_only_wide = numbers(molecules, "is_only_wide") == 1
    wide_stage = np.where(is_only_wide, molecules.get("wide_stage", 0), WideStage.OUTSIDE_WINDOW)
    is_wide_first = molecules["top_origin"].isin(["wide"])
    rules = {
        "correct": rank == 1,
        "no_usable_spectrum": molecules["fallback"].fillna("") == NO_SPECTRUM,
        **{name: molecules["category"] == name for name in (LEFT_OUT, UNPARSEABLE)},
        "not_in_pool": missed & ~molecules["retrieved"] & given_pools,
        **{name: missed & molecules["if_missed"].isin([name]) for name in _MISSED_BY_GENERATION},
        "cut_by_formula": missed & (wide_stage == WideStage.CUT_BY_FORMULA),
        "cut_from_wide_pool": missed & (wide_stage > WideStage.CUT_BY_FORMULA),
        "not_in_database": missed & ~molecules["in_source"],
        "outside_mass_window": missed & ~molecules["retrieved"],
        "cut_from_pool": missed,
        "displaced_by_wide": (numbers(molecules, "rank_without_wide") == 1) & is_wide_first,
        "wide_answer_held_back": is_only_wide & ~is_wide_first,
        "misrouted_to_library": numbers(molecules, "class2_rank") < rank,
        "misrouted_to_ranking": numbers(molecules, "class1_rank") < rank,
    }
    holds = [np.asarray(rule, bool) for rule in rules.values()]
    return np.select(holds, list(rules), molecules["category"].to_numpy(str))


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
    has_winners_formula = right["formula"].eq(right["molecule"].map(first["formula"])).fillna(False)
    table = answers.rename(columns={"smiles": "answer_smiles"}).assign(
        route=first["route"].fillna("class2"),
        pool_size=by_molecule.size().reindex(answers.index, fill_value=0),
        rank=right.groupby("molecule")["rank"].min().reindex(answers.index).astype("Int64"),
        top_smiles=first["smiles"],
        confidence=first["confidence"],
        q_value=first["q_value"],
        top_origin=first["origin"],
        fallback=first["fallback"].astype("string").mask(answers.index < 0, NO_SPECTRUM),
        tied=answers.index.isin(tied_answers(ranking)),
        n_right=by_molecule["right"].sum().reindex(answers.index, fill_value=0),
        winner_is_isomer=answers.index.isin(right.loc[has_winners_formula, "molecule"]),
        if_missed=None,
    )
    if "probability" in ranking and ranking["probability"].notna().any():
        best_right = right.sort_values("rank").drop_duplicates("molecule").set_index("molecule")
        table[ANSWER_PROBABILITY] = best_right["probability"].reindex(answers.index, fill_value=0.0)
    return with_outcomes(table, k)


def outside_outcomes(ranking: pd.DataFrame, answers: pd.DataFrame, k: int) -> pd.DataFrame:
    """The `outcomes` of a file's ranking, in the categories that `score` gives it."""
    table = outcomes(ranking, answers, k)
    rows = zip(table["top_smiles"], table["answer_smiles"], table["rank"].notna(), strict=True)
    winner_is_isomer = [is_listed and is_isomer(guess, split_answers(accepted)) for guess, accepted, is_listed in rows]
    table = with_outcomes(table.assign(winner_is_isomer=winner_is_isomer), k)
    return with_faults_of_the_file(table, table["fallback"].isin([NO_CANDIDATE]))


def route_outcomes(ranked: pd.DataFrame, molecules: pd.Index, k: int, *, routing: bool) -> pd.DataFrame:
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
