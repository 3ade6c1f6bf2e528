"""The steps that write a result's ranking and submission: from our own scores, or from another model's file."""

import json
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd

from casmi_eval.chem.identity.keys import Identity
from casmi_eval.contest.ranked_guesses import by_falling_score, read_entry
from casmi_eval.contest.submission import some_of
from casmi_eval.database.database import Database
from casmi_eval.database.wide import WideDatabase
from casmi_eval.fit.database_drift import database_warnings, wide_differences, wide_warnings
from casmi_eval.io.contest import write_submission
from casmi_eval.io.rankings.candidates import read_scores
from casmi_eval.queries.failures import read_failures
from casmi_eval.queries.query_set import SPELLINGS_FILE, QuerySet
from casmi_eval.ranking.candidate_table import load_scored
from casmi_eval.ranking.confidence.forecast import Forecast
from casmi_eval.ranking.fallbacks import NO_CANDIDATE, PLACEHOLDER_SMILES, MoleculeError, errors_of
from casmi_eval.ranking.policy import Tuning
from casmi_eval.ranking.query_facts import QueryFacts
from casmi_eval.ranking.ranked import LEADING_COLUMNS, Ranked, evidence_columns, public_ranking, top_guesses
from casmi_eval.ranking.repeats import note_compared, recall_compared
from casmi_eval.ranking.threshold import ThresholdCurve
from casmi_eval.results import layout
from casmi_eval.settings import Mix, Peaks
from casmi_eval.support.errors import InputError
from casmi_eval.support.steps import Record, Resources, step

UNKNOWN_IDS_FILE = "unknown_ids.txt"
_FIXED_LISTS = (
    "With fixed `candidates` there is no forecast, confidence or q-value: those are calibrated on pools from a "
    "database, and nothing tells how often a list holds its answer."
)


class RankingFindings(TypedDict):
    errors: list[MoleculeError]
    warnings: NotRequired[list[str]]
    has_pools_like_panels: NotRequired[bool]
    forecast: NotRequired[Forecast]
    threshold: NotRequired[float]  # as it was used
    threshold_curves: NotRequired[list[ThresholdCurve]]


def _write_ranking(out: Path, public: pd.DataFrame, findings: RankingFindings, queries: Path, k: int) -> None:
    public.attrs = {"format_version": layout.RANKING_FORMAT_VERSION}
    public.to_parquet(out / layout.RANKING, index=False)
    spellings = json.loads((queries / SPELLINGS_FILE).read_bytes()) if (queries / SPELLINGS_FILE).exists() else {}
    write_submission(top_guesses(public, k), out / layout.SUBMISSION, spellings)
    fallbacks = public.loc[public["rank"] == 1, "fallback"].value_counts()
    (out / layout.FINDINGS).write_text(json.dumps({"fallbacks": fallbacks.to_dict(), **findings}), "utf-8")


class RankingSettings(Record):
    """Without a `mix`, it is inferred from the molecules."""

    peaks: Peaks
    mix: Mix | None
    identity: Identity
    k: int
    fixed_lists: bool


def _differences_from_panels(policy: Path, database_of_frozen: list[Path], settings: RankingSettings) -> list[str]:
    """Say why these pools are unlike those that the probabilities were calibrated on, if they are."""
    if settings.fixed_lists:
        return [_FIXED_LISTS]
    return database_warnings(policy, Database(database_of_frozen)) if database_of_frozen else []


@step("rank", Resources(1500, per_database_mb=1, threads="all"))
def rank_candidates(
    out: Path,
    *,
    queries: Path,
    purpose: str,
    scored: Path,
    policy: Path,
    database_of_frozen: list[Path],
    wide_of_frozen: list[Path],
    settings: RankingSettings,
    memo: Path,
    threads: int = 1,
) -> None:
    molecules = QuerySet.load(queries).for_purpose(purpose)
    if not len(molecules):
        raise InputError(
            "library: too small to hold out a panel. It needs spectra with an adduct and a matching precursor, of "
            "some tens of structures. Give `queries` to predict with it all the same."
        )
    tuning, failures = Tuning.load(policy), read_failures(scored)
    wide = WideDatabase(wide_of_frozen) if wide_of_frozen else None
    differences = _differences_from_panels(policy, database_of_frozen, settings)
    differences += wide_differences(policy, wide) if wide else []
    candidates, facts = load_scored(scored, molecules), QueryFacts.load(scored, molecules, settings.peaks)
    ranked = Ranked(candidates, facts, tuning, settings.mix, has_pools_like_panels=not differences)
    compared = recall_compared(memo, settings.identity)
    ranked = ranked.without_repeats(settings.k, settings.identity, threads, compared)
    note_compared(memo, settings.identity, compared)
    ranked.save(out)
    findings: RankingFindings = {
        "errors": errors_of(failures, molecules),
        "threshold": ranked.batch_policy.policy.threshold,
    }
    if differences:
        findings["has_pools_like_panels"] = False
    if warnings := differences + wide_warnings(policy, wide):
        findings["warnings"] = warnings
    if forecast := ranked.forecast(settings.k):
        findings["forecast"] = forecast
    if curve := ranked.inferred_curve():
        findings["threshold_curves"] = [curve]
    ranking = ranked.final(molecules, failures)
    _write_ranking(out, public_ranking(ranking, evidence_columns(ranking)), findings, queries, settings.k)


def _submitted_rows(submission: Path, k: int, ids: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """The rows, best first, and the warnings of their reading. Another tool's results keep their scores."""
    run = read_entry(submission, k, "submission", known_ids=ids)
    rows = [(name, text) for name, texts in run.guesses.items() for text in texts]
    table = pd.DataFrame(rows, columns=["molecule_id", "smiles"])
    if run.scores:
        table["score"] = np.concatenate([run.scores[name] for name in run.guesses])
    return table, run.warnings


def _scored_rows(scores: Path, ids: list[str]) -> tuple[pd.DataFrame, list[str]]:
    table, warnings = read_scores(scores, ids)
    if (joined := table["smiles"].str.contains(";")).any():
        raise InputError(f"{scores}: {table['smiles'][joined].iloc[0]!r} holds a ';'. Give one structure a row.")
    return by_falling_score(table.assign(outside_score=table["score"])), warnings


def _outside_ranking(guesses: pd.DataFrame, ids: list[str]) -> pd.DataFrame:
    """In the order of `ids`, with a placeholder for a molecule without guesses. What a file cannot tell is null."""
    absent = pd.DataFrame({"molecule_id": sorted(set(ids) - set(guesses["molecule_id"]))}, dtype="str")
    placeholders = absent.assign(smiles=PLACEHOLDER_SMILES, fallback=NO_CANDIDATE)
    ranking = pd.concat([guesses.assign(origin="outside"), placeholders], ignore_index=True)
    ranking = ranking.iloc[np.argsort(pd.Index(ids).get_indexer(ranking["molecule_id"]), kind="stable")]
    ranking = ranking.assign(rank=ranking.groupby("molecule_id").cumcount() + 1, route="outside")
    return ranking.assign(**{name: np.nan for name in LEADING_COLUMNS if name not in ranking})


@step("rank_outside", Resources(1500))
def rank_outside(
    out: Path, *, queries: Path, purpose: str, submission: Path | None, scores: Path | None, k: int
) -> None:
    """Take a file's ranking as it is: a repeated or unparseable guess keeps its rank, as in the contest."""
    source = submission or scores
    assert source
    ids = QuerySet.load(queries).for_purpose(purpose).molecules["molecule_id"].to_pylist()
    table, warnings = _submitted_rows(source, k, ids) if submission else _scored_rows(source, ids)
    is_known = table["molecule_id"].isin(ids)
    if not is_known.any():
        raise InputError(f"{source}: none of its ids is a query's, such as {some_of(ids)}. Predict for these queries.")
    ranking = public_ranking(_outside_ranking(table[is_known], ids), ["outside_score"] if scores else [])
    findings: RankingFindings = {"errors": [], "warnings": [f"{source.name}: {warning}." for warning in warnings]}
    _write_ranking(out, ranking, findings, queries, k)
    unknown = sorted(set(table["molecule_id"][~is_known]))
    (out / UNKNOWN_IDS_FILE).write_text("".join(f"{name!r}\n" for name in unknown), "utf-8")
