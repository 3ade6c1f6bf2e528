"""Any number of runs side by side: their order, whether it is more than noise, and what each adds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import combinations
from typing import NamedTuple, TypedDict

import numpy as np
import pandas as pd

from casmi_eval.assessment.answer_groups import count_answers, groups_of
from casmi_eval.assessment.fit_spread import FitSpread
from casmi_eval.assessment.molecule_columns import numbers
from casmi_eval.assessment.near_misses.means import NearMisses, summarise_near_misses
from casmi_eval.assessment.slices import slice_levels
from casmi_eval.assessment.summary import Loss, Scores, lost_by_category
from casmi_eval.comparison.fits import Fits
from casmi_eval.comparison.pairing import IS_LEAKED, is_ranks_alone, leak_free, line_up
from casmi_eval.comparison.verdict import ALPHA, BETTER, WORSE, TieRange, tie_range, verdict
from casmi_eval.measures.fit_luck import paired_test, resampled_luck
from casmi_eval.measures.significance import (
    N_RESAMPLES,
    Groups,
    PairedTest,
    Tally,
    bootstrap_interval,
    check_seed,
    first_place_shares,
    holm,
)
from casmi_eval.results.folders import Result
from casmi_eval.support.errors import InputError

FORMAT_VERSION = 1
_EQUAL_DIGITS = 12  # Equal means, summed in another order, must still tie.
_REVERSED = {BETTER: WORSE, WORSE: BETTER}


class Standing(Scores):
    name: str
    path: str
    place: int  # Equal MRRs share one.
    against_first: str | None  # the verdict; None for the first itself
    first_share: float
    only_solved: list[str]
    n_only_first: int
    n_leaked: int
    doubts: list[str]  # why its score cannot be trusted
    is_ranks_alone: bool  # published ranks, without categories or near misses
    by_class: dict[str, Scores]
    lost_by_category: list[Loss]
    near_misses: NearMisses | None
    fits: FitSpread | None  # None for one fit


class PairRecord(Tally):
    """From the side of `first`, which stands higher."""

    first: str
    second: str
    delta: float
    delta_interval: list[float]
    delta_without_leaks: float  # what the p-value and the verdict are about
    p_value: float
    p_value_corrected: float
    verdict: str
    tie_range: TieRange | None  # of the lead without leaks
    best_choice_mrr: float
    detectable_gain: float | None


class BestChoice(TypedDict):
    mrr: float
    mrr_interval: list[float]
    gain: float  # over the first run
    gain_interval: list[float]


class Summary(TypedDict):
    """`compare.json`. `docs/reference/evaluation/compare.md` describes it."""

    format_version: int
    n: int
    n_answers: int
    n_without_leaks: int
    k: int
    seed: int
    notes: list[str]
    runs: list[Standing]
    pairs: list[PairRecord]
    never_solved: list[str]
    best_choice: BestChoice
    verdict_pair: int | None  # its place in `pairs`: the first run, and the highest that it does not beat
    detectable_gain: float | None  # of that pair
    detectable_gain_corrected: float | None


class Entrant(NamedTuple):
    path: str
    result: Result


@dataclass(frozen=True)
class Leaderboard:
    summary: Summary
    molecules: pd.DataFrame  # a row for each: its id, class and answer, and how many runs solve it
    tables: list[pd.DataFrame]  # each run's own rows for those molecules, in the order of the summary's runs
    results: list[Result] = field(repr=False)  # in that order too


def rank_runs(entrants: Sequence[Entrant], *, common: bool = False, seed: int = 0) -> Leaderboard:
    check_seed(seed)
    for entrant in entrants:
        if not entrant.result.has_answers:
            raise InputError(f"{entrant.path} was run without answers. Add --solution F.")
    lineup = line_up([entrant.result for entrant in entrants], common=common)
    mrrs = [round(float(own.reciprocal_ranks.means.mean()), _EQUAL_DIGITS) for own in lineup.fits]
    order = sorted(range(len(entrants)), key=lambda run: (-mrrs[run], entrants[run].result.name))
    entrants, tables = [entrants[run] for run in order], [lineup.tables[run] for run in order]
    fits = [lineup.fits[run] for run in order]
    by_fit = [own.reciprocal_ranks for own in fits]
    values = np.array([own.means for own in by_fit])
    molecules = _molecules(tables, values)
    answer_groups, is_leak_free = groups_of(tables[0]), leak_free(tables)
    tests = [paired_test(first, second, seed, answer_groups) for first, second in combinations(by_fit, 2)]
    pairs = _pair_records([entrant.result for entrant in entrants], fits, tests, lineup.k)
    against_first = [None, *(_REVERSED.get(pair["verdict"], pair["verdict"]) for pair in pairs)]
    luck = resampled_luck([own.among(is_leak_free) for own in by_fit], seed)
    first_shares = first_place_shares(values[:, is_leak_free], seed=seed, groups=answer_groups[is_leak_free], luck=luck)
    verdict_pair = _verdict_pair(pairs[: len(entrants) - 1])
    deciding = None if verdict_pair is None else tests[verdict_pair].among(is_leak_free)
    classes = _class_masks(molecules)
    runs: list[Standing] = []
    for run, (entrant, table) in enumerate(zip(entrants, tables, strict=True)):
        is_only_solver = (values[run] > 0) & (molecules["n_runs_solved"] == 1)
        runs.append(
            {
                "name": entrant.result.name,
                "path": entrant.path,
                "place": 1 + sum(mrr > mrrs[order[run]] for mrr in mrrs),
                **fits[run].scores(lineup.k, seed),
                "against_first": against_first[run],
                "first_share": first_shares[run],
                "only_solved": molecules.loc[is_only_solver, "molecule_id"].tolist(),
                "n_only_first": int(((values[run] == 1) & (molecules["n_runs_first"] == 1)).sum()),
                "n_leaked": int(table[IS_LEAKED].sum()),
                "doubts": entrant.result.doubts,
                "is_ranks_alone": is_ranks_alone(table),
                "by_class": {level: fits[run].among(mask).scores(lineup.k, seed) for level, mask in classes.items()},
                "lost_by_category": lost_by_category(table),
                "near_misses": summarise_near_misses(table),
                "fits": fits[run].spread,
            }
        )
    summary: Summary = {
        "format_version": FORMAT_VERSION,
        "n": len(molecules),
        "n_answers": count_answers(tables[0]),
        "n_without_leaks": int(is_leak_free.sum()),
        "k": lineup.k,
        "seed": seed,
        "notes": [*lineup.notes, *_cautions(len(pairs))],
        "runs": runs,
        "pairs": pairs,
        "never_solved": molecules.loc[molecules["n_runs_solved"] == 0, "molecule_id"].tolist(),
        "best_choice": _best_choice(values, seed, answer_groups),
        "verdict_pair": verdict_pair,
        "detectable_gain": deciding.detectable_gain(ALPHA) if deciding else None,
        "detectable_gain_corrected": deciding.detectable_gain(ALPHA / len(pairs)) if deciding else None,
    }
    return Leaderboard(summary, molecules, tables, [entrant.result for entrant in entrants])


def _class_masks(molecules: pd.DataFrame) -> dict[str, np.ndarray]:
    classes = slice_levels(molecules).get("class")
    if classes is None:
        return {}
    return {str(level): molecules.index.isin(rows.index) for level, rows in molecules.groupby(classes, observed=True)}


def _molecules(tables: list[pd.DataFrame], values: np.ndarray) -> pd.DataFrame:
    """A molecule has a class only if the runs that know one agree: each derives it from its own library."""
    classes = pd.DataFrame([numbers(table, "novelty_class") for table in tables])
    agreed = classes.min().where(classes.min() == classes.max())
    answers = [table["answer_smiles"] for table in tables if "answer_smiles" in table]
    return tables[0][["molecule_id"]].assign(
        novelty_class=agreed.astype("Int64"),
        **({"answer_smiles": reduce(pd.Series.combine_first, answers)} if answers else {}),
        n_runs_solved=(values > 0).sum(axis=0),
        n_runs_first=(values == 1).sum(axis=0),
    )


def _pair_records(results: list[Result], fits: list[Fits], tests: list[PairedTest], k: int) -> list[PairRecord]:
    """`tests` are in the order of `combinations`, so the first run's pairs come first."""
    tables = [own.tables[0] for own in fits]
    is_leak_free = leak_free(tables)
    values = [own.reciprocal_ranks.means for own in fits]
    leads = [own.among(is_leak_free).lead_over_the_first for own in fits]
    without_leaks = [table[is_leak_free] for table in tables]
    deciding = [test.among(is_leak_free) for test in tests]
    sides, corrected = combinations(range(len(results)), 2), holm([test.p_value for test in deciding])
    return [
        {
            "first": results[first].name,
            "second": results[second].name,
            "delta": test.delta,
            "delta_interval": test.interval,
            **test.tally,
            "delta_without_leaks": clean.delta,
            "p_value": clean.p_value,
            "p_value_corrected": p_value,
            "verdict": verdict(clean.delta, p_value, (bool(results[first].doubts), bool(results[second].doubts))),
            "tie_range": tie_range(without_leaks[first], without_leaks[second], k, leads[first] - leads[second]),
            "best_choice_mrr": float(np.maximum(values[first], values[second]).mean()),
            "detectable_gain": clean.detectable_gain(ALPHA),
        }
        for (first, second), test, clean, p_value in zip(sides, tests, deciding, corrected, strict=True)
    ]


def _best_choice(values: np.ndarray, seed: int, groups: Groups) -> BestChoice:
    best = values.max(axis=0)
    gain = PairedTest(best - values[0], seed, groups)
    interval = list(bootstrap_interval(best, seed=seed, groups=groups))
    return {"mrr": float(best.mean()), "mrr_interval": interval, "gain": gain.delta, "gain_interval": gain.interval}


def _verdict_pair(of_the_first: list[PairRecord]) -> int | None:
    """If the first run beats all others, the verdict turns on the runner-up."""
    undecided = (place for place, pair in enumerate(of_the_first) if pair["verdict"] != BETTER)
    return next(undecided, 0) if of_the_first else None


def _cautions(n_pairs: int) -> list[str]:
    if n_pairs / (N_RESAMPLES + 1) < ALPHA:
        return []
    return [f"Among {n_pairs} pairs no corrected p-value can fall below {ALPHA}. Compare fewer runs to test."]
