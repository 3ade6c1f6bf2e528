"""Panels for a wide database, and where each answer is in it.

A panel molecule of class 3 has its preferred rows hidden. For half of them the answer is surely in the wide database,
which makes them of class 2, and for the others it is hidden there too. Nothing else tells the two apart.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.candidates.tables import WIDE_FORMULAS_FILE
from casmi_eval.candidates.wide.cascade import MASS_DECIMALS
from casmi_eval.candidates.wide.masks import MASKS_FILE
from casmi_eval.chem.adducts import HYDROGEN_DA
from casmi_eval.chem.canonical import parents_and_causes
from casmi_eval.chem.describe import describe_batch
from casmi_eval.chem.identity.keys import Identity, stable_hash
from casmi_eval.chem.identity.skeletons import written_skeletons
from casmi_eval.chem.identity.twins import IfOpen, are_twins
from casmi_eval.database.wide import WideDatabase
from casmi_eval.library.masses import MassWindows, window_da
from casmi_eval.panels.finding_answers import accepted_answers, judge_pool, matching
from casmi_eval.panels.tables import ANSWERS_FILE, JUDGED_FILE, WideStage
from casmi_eval.queries.query_set import FITTED_PURPOSES
from casmi_eval.support.arrays import Array
from casmi_eval.support.draws import Draws
from casmi_eval.support.errors import InputError
from casmi_eval.support.parallel import progress
from casmi_eval.support.steps import Record, Resources, step

_ONLY_WIDE_SHARE = 0.5
_SIZE_STEPS = (3, 10, 100, 1000)  # structures of a molecule's mass
_SAME_MASS_PPM = 0.5


def _look_alikes(database: WideDatabase, skeleton: int, neutral_da: float) -> pd.DataFrame:
    """The `row` and parent `smiles` of what may be one structure, as a neutral molecule or as a permanent ion."""
    rows = database.rows_within(MassWindows.around([neutral_da], _SAME_MASS_PPM))
    components = [text.split(".") for text in rows.smiles]  # A salt's parent is one of them.
    skeletons = written_skeletons(part for parts in components for part in parts)
    rows = rows.take(np.flatnonzero([skeleton in map(skeletons.get, parts) for parts in components]))
    parents = [smiles for smiles, _ in parents_and_causes(list(rows.smiles))]
    table = pd.DataFrame({"row": rows.row, "smiles": pd.array(parents, "str")})
    return table[table["smiles"] != ""]


def _neutral_da(mass_da: Array, charge: Array) -> Array:
    return mass_da - charge * HYDROGEN_DA


def _searched(fitted: pd.DataFrame, n_rows: Array, most: int, draws: Draws) -> pd.Index:
    """Choose among those with any wide candidate, evenly from pools of all sizes, so that rare large ones all count."""
    table = fitted.assign(size=np.digitize(n_rows, _SIZE_STEPS), lot=draws.uniform(fitted["hash"].to_numpy()))
    table = table[n_rows > 0].sort_values("lot")
    return table.groupby("size").cumcount().sort_values(kind="stable").index[:most]


class MaskSettings(Record):
    """`n_fitted` molecules at most are searched to calibrate on."""

    tolerance_ppm: float
    identity: Identity
    n_fitted: int
    seed: int


@step("wide_masks", Resources(1500))
def draw_wide_masks(out: Path, *, panel: Path, wide_database: list[Path], settings: MaskSettings) -> None:
    database, draws = WideDatabase(wide_database), Draws(settings.seed).about("wide")
    table = pd.read_parquet(panel / ANSWERS_FILE).query("purpose != 'train'").reset_index(drop=True)
    facts, _ = describe_batch(table["smiles"].tolist())
    table = table.assign(mass_da=facts.mass_da, charge=facts.charge, hash=table["molecule_id"].map(stable_hash))
    is_drawn = draws.about("only wide").uniform(table["hash"].to_numpy()) < _ONLY_WIDE_SHARE
    table["is_only_wide"] = (table["novelty_class"] == 3) & is_drawn
    n_rows = database.count(*window_da(facts.mass_da, settings.tolerance_ppm)) + table["is_only_wide"].to_numpy()
    is_fitted = table["purpose"].isin(FITTED_PURPOSES).to_numpy()
    searched = _searched(table[is_fitted], n_rows[is_fitted], settings.n_fitted, draws.about("searched"))
    table["is_searched"] = ~is_fitted | table.index.isin(searched)

    hidden_rows: list[list[int]] = [[] for _ in range(len(table))]
    is_added, neutral_da = np.zeros(len(table), bool), _neutral_da(facts.mass_da, facts.charge)
    for row in progress(np.flatnonzero(table["is_searched"] & (table["novelty_class"] == 3)), "Hiding answers"):
        is_only_wide, smiles = table["is_only_wide"].iat[row], table["smiles"].iat[row]
        if_open: IfOpen = "apart" if is_only_wide else "together"
        alike = _look_alikes(database, facts.skeleton[row], neutral_da[row])
        own = [number for number, text in alike.to_numpy() if are_twins(text, smiles, settings.identity, if_open)]
        is_added[row], hidden_rows[row] = is_only_wide and not own, [] if is_only_wide else own
    kept = ["molecule", "smiles", "mass_da", "charge", "is_only_wide", "is_searched"]
    table[kept].assign(is_added=is_added, hidden_rows=pd.Series(hidden_rows, dtype=object)).to_parquet(out / MASKS_FILE)


def _in_wide_database(accepted: pd.DataFrame, database: WideDatabase, identity: Identity, threads: int) -> pd.Series:
    """The ids of the molecules that have an accepted answer there."""
    pairs = [accepted[:0].assign(smiles="")]
    skeletons, neutral_da = accepted["skeleton"].to_numpy(), accepted["neutral_da"].to_numpy()
    for row in progress(np.flatnonzero(np.isfinite(neutral_da)), "Finding the answers"):
        if len(alike := _look_alikes(database, skeletons[row], neutral_da[row])):
            pairs.append(accepted.iloc[[row]].merge(alike[["smiles"]].drop_duplicates(), how="cross"))
    return matching(pd.concat(pairs), identity, threads)["molecule_id"]


def _stages(molecules: pd.Series, accepted: pd.DataFrame, wide_pools: list[Path], shortlisted: pd.Series) -> Array:
    formulas = pd.concat([pd.read_parquet(folder / WIDE_FORMULAS_FILE) for folder in wide_pools])
    met = accepted[["molecule", "neutral_da"]].merge(formulas)
    gap_da = np.abs(met["mass_da"] - met["neutral_da"])
    is_own = np.minimum(gap_da, np.abs(gap_da - HYDROGEN_DA)) < 10.0 ** (1 - MASS_DECIMALS)
    passed = {
        WideStage.SHORTLISTED: shortlisted,
        WideStage.CUT_FROM_SHORTLIST: met.loc[is_own & met["is_kept"], "molecule"],
        WideStage.CUT_BY_FORMULA: met.loc[is_own, "molecule"],
    }
    return np.select([molecules.isin(own) for own in passed.values()], list(passed), WideStage.OUTSIDE_WINDOW)


def _with_panel_truth(table: pd.DataFrame, masks: Path, shortlisted: pd.Series) -> pd.DataFrame:
    drawn = pd.read_parquet(masks / MASKS_FILE).set_index("molecule")
    table = table.assign(
        **{name: table["molecule"].map(drawn[name]).eq(True) for name in ("is_only_wide", "is_searched")}
    )
    is_leaked = (table["novelty_class"] == 3) & ~table["is_only_wide"] & table["molecule"].isin(shortlisted)
    if is_leaked.any():
        raise InputError(
            f"The panel leaks: the answer of {table['molecule_id'][is_leaked].iloc[0]}, of class 3, was found in the "
            "wide database. This is a fault of casmi-eval; please report it."
        )
    # Those that are fitted on keep the class that the preferred sources give them.
    is_of_class2 = table["is_only_wide"] & ~table["purpose"].isin(FITTED_PURPOSES)
    return table.assign(novelty_class=table["novelty_class"].mask(is_of_class2, 2))


@step("find_wide_answers", Resources(1500, threads="all"))
def find_wide_answers(
    out: Path,
    *,
    answers: Path,
    wide_pools: list[Path],
    wide_database: list[Path],
    masks: Path | None,
    identity: Identity,
    threads: int = 1,
) -> None:
    """Write the files of `find_answers` again, with `is_only_wide`, `is_searched` and `wide_stage` for each answer."""
    table = pd.read_parquet(answers / ANSWERS_FILE)
    accepted = accepted_answers(table)
    facts, _ = describe_batch(accepted["answer"].tolist())
    accepted["neutral_da"] = _neutral_da(facts.mass_da, facts.charge)
    judged = pd.concat([judge_pool(folder, accepted, identity, threads) for folder in wide_pools])
    both = pd.concat([pd.read_parquet(answers / JUDGED_FILE), judged.drop(columns="origin")], ignore_index=True)
    both.to_parquet(out / JUDGED_FILE)
    shortlisted = judged.loc[judged["right"], "molecule"]
    if masks:
        table = _with_panel_truth(table, masks, shortlisted)
    else:
        elsewhere = accepted[~accepted["in_source"] & ~accepted["molecule"].isin(shortlisted)]
        found = _in_wide_database(elsewhere, WideDatabase(wide_database), identity, threads)
        is_only_wide = ~table["in_source"] & (table["molecule"].isin(shortlisted) | table["molecule_id"].isin(found))
        is_of_class2 = is_only_wide & table["is_class_derived"] & (table["novelty_class"] == 3)
        classes = table["novelty_class"].mask(is_of_class2, 2)
        table = table.assign(is_only_wide=is_only_wide, is_searched=True, novelty_class=classes)
    stages = _stages(table["molecule"], accepted, wide_pools, shortlisted)
    table.assign(wide_stage=stages, in_source=table["in_source"] | table["is_only_wide"]).to_parquet(out / ANSWERS_FILE)
