"""What changed between two results, and whether it is more than noise."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from casmi_eval.assessment.answer_groups import count_answers, groups_of
from casmi_eval.assessment.molecule_columns import column_or_empty, numbers
from casmi_eval.assessment.near_misses.means import MEASURES, near_miss_changes, summarise_near_misses
from casmi_eval.assessment.slices import MIN_MOLECULES_TO_RANK
from casmi_eval.chem.identity.keys import same_structure
from casmi_eval.comparison.changes import run_changes
from casmi_eval.comparison.close_calls import log_probability_change, reliable_moves, shares_its_fit, with_close_calls
from casmi_eval.comparison.fits import Fits
from casmi_eval.comparison.pairing import IS_LEAKED, Pair, leak_free, pair_up, shared_slices, with_shared_ids
from casmi_eval.comparison.verdict import WORSE, concentration, slice_p_values, tie_range, verdict
from casmi_eval.contest.ties import ties_of
from casmi_eval.measures.fit_luck import paired_test
from casmi_eval.measures.preferences import leximin, lexirecall
from casmi_eval.measures.significance import PairedTest, check_seed, holm
from casmi_eval.results.folders import Result

FORMAT_VERSION = 1
_WINNER = {1: "new", 0: "tie", -1: "old"}


@dataclass(frozen=True)
class Diff:
    summary: dict[str, Any]  # diff.json
    molecules: pd.DataFrame  # diff.csv
    results: tuple[Result, Result] = field(repr=False)  # old and new
    pair: Pair = field(repr=False)


def diff_results(old: Result, new: Result, *, common: bool = False, seed: int = 0) -> Diff:
    """Compare two results. Unless both have answers, only first guesses and routes are compared."""
    check_seed(seed)
    old, new = with_shared_ids([old, new])
    pair = pair_up(old, new, common=common)
    scored = old.has_answers and new.has_answers
    table, shared_fit = _table(pair, scored=scored), shares_its_fit(old, new)
    if scored:
        table = _largest_first(with_close_calls(table, pair, shared_fit))
    rerouted = table["old_route"].notna() & table["new_route"].notna() & (table["old_route"] != table["new_route"])
    summary: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "old": old.name,
        "new": new.name,
        "n": len(table),
        "n_old": len(old.molecules),
        "n_new": len(new.molecules),
        "k": pair.k,
        "has_answers": scored,
        "shared_fit": shared_fit,
        "fits": {"old": pair.old_fits.spread if scored else None, "new": pair.new_fits.spread if scored else None},
        "notes": pair.notes,
        "first_guesses_changed": int(table["first_guess_changed"].sum()),
        "routes_changed": int(rerouted.sum()),
        "changes": run_changes(old.run, new.run),
    }
    if scored:
        summary["doubts"] = {"old": old.doubts, "new": new.doubts}
        summary.update(_scores(pair, seed, _doubted(summary)))
        summary.update(reliable_moves(table), log_probability=log_probability_change(pair, seed, shared_fit))
        summary["reference_lexirecall"] = _reference_lexirecall(old, new, pair.new[leak_free([pair.old, pair.new])])
        _conclude(summary, summary["p_value"], 1)
    return Diff(summary, table, (old, new), pair)


def correct_among(diffs: Sequence[Diff]) -> None:
    """Revise the verdicts of several comparisons by Holm's correction."""
    summaries = [diff.summary for diff in diffs if diff.summary["has_answers"]]
    for summary, corrected in zip(summaries, holm([summary["p_value"] for summary in summaries]), strict=True):
        _conclude(summary, corrected, len(summaries))


def _doubted(summary: dict[str, Any]) -> tuple[bool, bool]:
    return bool(summary["doubts"]["new"]), bool(summary["doubts"]["old"])


def tested_change(summary: dict[str, Any]) -> float:
    """The change that the verdict is about."""
    return float((summary["without_leaks"] or summary)["delta"])


def _conclude(summary: dict[str, Any], p_value: float, n_comparisons: int) -> None:
    outcome = verdict(tested_change(summary), p_value, _doubted(summary))
    regressed = [f"{row['variable']}: {row['level']}" for row in summary["slices"] if row["verdict"] == WORSE]
    summary.update(
        p_value_corrected=p_value,
        n_comparisons=n_comparisons,
        verdict=outcome,
        regressed_slices=regressed,
        regression=outcome == WORSE or bool(regressed),
    )


def _changes(pair: Pair) -> np.ndarray:
    return _test(pair).changes


def _test(pair: Pair, seed: int = 0) -> PairedTest:
    return paired_test(pair.new_fits.reciprocal_ranks, pair.old_fits.reciprocal_ranks, seed, groups_of(pair.new))


def _ranks_by_fit(fits: Fits) -> list[str]:
    """Such as `1, 3, none`, for each molecule."""
    return [", ".join("none" if np.isnan(rank) else f"{rank:.0f}" for rank in ranks) for ranks in fits.column("rank").T]


def _deltas_by_stage(pair: Pair) -> dict[str, float]:
    """What the answers in one pool only add to the change, and those in both. Each old fit meets each new one."""
    old, new = pair.old_fits, pair.new_fits
    old_recall, new_recall = (1 - np.isnan(side.column("rank")).mean(axis=0) for side in (old, new))
    before, after = old.reciprocal_ranks.means, new.reciprocal_ranks.means
    return {
        "delta_from_recall": float((after * (1 - old_recall) - before * (1 - new_recall)).mean()),
        "delta_from_ranking": float((after * old_recall - before * new_recall).mean()),
    }


def _table(pair: Pair, *, scored: bool) -> pd.DataFrame:
    table = pair.new[["molecule_id"]].copy()
    if scored:
        table["delta"] = _changes(pair)
        table["outcome"] = np.select([table["delta"] > 0, table["delta"] < 0], ["improved", "worsened"], "unchanged")
    for column in ("rank", "route", "category", "top_smiles") if scored else ("route", "top_smiles"):
        table[f"old_{column}"] = column_or_empty(pair.old, column)
        table[f"new_{column}"] = column_or_empty(pair.new, column)
    # By the plain InChIKey14, since canonical tautomers would take longer than the whole diff.
    guesses = table[["old_top_smiles", "new_top_smiles"]].fillna("").itertuples(index=False)
    table["first_guess_changed"] = [a != b and not same_structure(a, b, "inchikey14") for a, b in guesses]
    if not scored:
        return table.sort_values("first_guess_changed", ascending=False, kind="stable", ignore_index=True)
    for column in ("novelty_class", "answer_smiles"):
        known = [side[column] for side in (pair.new, pair.old) if column in side and side[column].notna().any()]
        table[column] = known[0] if known else None
    if max(len(pair.old_fits), len(pair.new_fits)) > 1:
        table["old_ranks_by_fit"], table["new_ranks_by_fit"] = map(_ranks_by_fit, (pair.old_fits, pair.new_fits))
    if not leak_free([pair.old, pair.new]).all():
        table["old_leaks"], table["new_leaks"] = pair.old[IS_LEAKED], pair.new[IS_LEAKED]
    for column in ("isomer_kind", *MEASURES, "top_mces_status", "best_of_ten_mces_status"):
        if column in pair.old and column in pair.new:
            table[f"old_{column}"], table[f"new_{column}"] = pair.old[column], pair.new[column]
    return table


def _largest_first(table: pd.DataFrame) -> pd.DataFrame:
    columns = [name for name in ("probability_change", "delta") if name in table]
    return table.sort_values(columns, key=np.abs, ascending=False, kind="stable", ignore_index=True)


def _movement(test: PairedTest) -> dict[str, Any]:
    tally = test.tally
    counts = {"improved": tally["wins"], "worsened": tally["losses"], "unchanged": tally["ties"]}
    return {"delta": test.delta, "delta_interval": test.interval, **counts}


def _without_leaks(test: PairedTest) -> dict[str, Any]:
    interval = test.interval if len(test.changes) else [-1.0, 1.0]
    return {"n": len(test.changes), "n_answers": len(test.totals), "delta": test.delta, "delta_interval": interval}


def _scores(pair: Pair, seed: int, doubted: tuple[bool, bool]) -> dict[str, Any]:
    """The figures are of all molecules, as in each run's report. The tests are of those without a leak."""
    test, is_leak_free = _test(pair, seed), leak_free([pair.old, pair.new])
    deciding = test.among(is_leak_free)
    old_ranks, new_ranks = numbers(pair.old, "rank"), numbers(pair.new, "rank")
    old_lead, new_lead = (side.among(is_leak_free).lead_over_the_first for side in (pair.old_fits, pair.new_fits))
    slices = _slices(pair, test, doubted)
    return {
        **_movement(test),
        "p_value": deciding.p_value,
        "n_answers": count_answers(pair.new),
        "n_leaked": {"old": int(pair.old[IS_LEAKED].sum()), "new": int(pair.new[IS_LEAKED].sum())},
        "without_leaks": None if is_leak_free.all() else _without_leaks(deciding),
        "ties": {"old": ties_of(pair.old, pair.k), "new": ties_of(pair.new, pair.k)},
        "tie_range": tie_range(pair.new[is_leak_free], pair.old[is_leak_free], pair.k, new_lead - old_lead),
        "old_scores": pair.old_fits.two_stages(),
        "new_scores": pair.new_fits.two_stages(),
        **_deltas_by_stage(pair),
        "first_places_gained": int(((new_ranks == 1) & (old_ranks != 1)).sum()),
        "first_places_lost": int(((old_ranks == 1) & (new_ranks != 1)).sum()),
        "concentration": concentration(deciding),
        "category_moves": _category_moves(pair),
        "slices": slices,
        "slice_leximin": _slice_leximin(slices),
        "near_miss_changes": near_miss_changes(pair.old, pair.new, seed),
        "old_near_misses": summarise_near_misses(pair.old),
        "new_near_misses": summarise_near_misses(pair.new),
    }


def _slices(pair: Pair, whole: PairedTest, doubted: tuple[bool, bool]) -> list[dict[str, Any]]:
    masks, is_leak_free = shared_slices(pair), leak_free([pair.old, pair.new])
    tests = [whole.among(mask & is_leak_free) for mask in masks.values()]
    return [
        {
            "variable": variable,
            "level": level,
            "n": int(mask.sum()),
            "n_answers": count_answers(pair.new[mask]),
            "old_mrr": pair.old_fits.among(mask).two_stages()["mrr"],
            "new_mrr": pair.new_fits.among(mask).two_stages()["mrr"],
            **_movement(whole.among(mask)),
            "p_value_corrected": p_value,
            "verdict": verdict(test.delta, p_value, doubted),
        }
        for ((variable, level), mask), test, p_value in zip(masks.items(), tests, slice_p_values(tests), strict=True)
    ]


def _slice_leximin(slices: list[dict[str, Any]]) -> dict[str, Any] | None:
    """Which side serves its worst slice better, and the first pair of slices that differ."""
    large = [row for row in slices if row["n"] >= MIN_MOLECULES_TO_RANK]
    if not large:
        return None
    # Rounded, so that equal means summed in another order still tie.
    old, new = (
        sorted((round(row[f"{side}_mrr"], 9), f"{row['variable']}: {row['level']}") for row in large)
        for side in ("old", "new")
    )
    deciding = (
        {"old_slice": before[1], "old_mrr": before[0], "new_slice": after[1], "new_mrr": after[0]}
        for before, after in zip(old, new, strict=True)
        if before[0] != after[0]
    )
    preference = leximin([mrr for mrr, _ in new], [mrr for mrr, _ in old])
    return {"winner": _WINNER[preference], "n_slices": len(large), "decided_by": next(deciding, None)}


def _category_moves(pair: Pair) -> list[dict[str, Any]]:
    """Between the first fits, since only they have categories."""
    changes = numbers(pair.new, "reciprocal_rank") - numbers(pair.old, "reciprocal_rank")
    table = pd.DataFrame({"old": pair.old["category"], "new": pair.new["category"], "change": changes})
    moves: list[dict[str, Any]] = [
        {"old": old, "new": new, "n": len(group), "delta": float(group["change"].sum()) / len(table)}
        for (old, new), group in table.groupby(["old", "new"], observed=True)
        if old != new
    ]
    return sorted(moves, key=lambda move: -move["n"])


def _reference_lexirecall(old: Result, new: Result, molecules: pd.DataFrame) -> dict[str, Any] | None:
    """Wins are the new side's. A molecule counts only if both sides had as many reference spectra to find."""
    before, after = old.reference_ranks or {}, new.reference_ranks or {}
    group_of = dict(zip(molecules["molecule_id"], groups_of(molecules), strict=True))
    both = [name for name in group_of if name in before and name in after]
    comparable = [name for name in both if before[name]["n_relevant"] == after[name]["n_relevant"]]
    if not comparable:
        return None
    preferences = [lexirecall(after[name]["ranks"], before[name]["ranks"]) for name in comparable]
    test = PairedTest(np.array(preferences, float), groups=np.array([group_of[name] for name in comparable]))
    return {**test.tally, "p_value": test.sign_p_value}
