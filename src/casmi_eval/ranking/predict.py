"""From scored candidates and a fitted policy to the ranking and the submission."""

import json
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd

from casmi_eval.candidates.tables import POOL_COLUMNS
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.io.contest import write_submission
from casmi_eval.queries.failures import read_failures
from casmi_eval.queries.query_set import SPELLINGS_FILE, QuerySet
from casmi_eval.ranking.confidence.forecast import CLAIMS, Forecast
from casmi_eval.ranking.confidence.outcomes import by_class
from casmi_eval.ranking.fallbacks import MoleculeError, errors_of
from casmi_eval.ranking.policy import ThresholdCurve, Tuning, curve_under
from casmi_eval.ranking.ranked import Ranked
from casmi_eval.ranking.repeats import note_compared, recall_compared
from casmi_eval.ranking.scored import load_scored
from casmi_eval.settings import Mix, Peaks
from casmi_eval.support.errors import InputError
from casmi_eval.support.steps import Record, Resources, step

RANKING_FORMAT_VERSION = 1
FINDINGS_FILE = "findings.json"
_LEADING = [
    "molecule_id",
    "rank",
    "smiles",
    "name",
    "database_id",
    "formula",
    "route",
    "score",
    "confidence",
    "fallback",
    "origin",
    "probability",
    "adduct",
    "parent_smiles",
    "edit",
    *CLAIMS[1:],
]
_INTERNAL = {*POOL_COLUMNS, "best_similarity", "within_tolerance", "class1_rank", "class2_rank", "known_rank"}
_PROMISED = ("placement_best", "placement_score")  # Programs read them, so they are null without that evidence.


class RankingFindings(TypedDict):
    errors: list[MoleculeError]
    forecast: NotRequired[Forecast]
    threshold: NotRequired[float]  # as it was used
    threshold_curves: NotRequired[list[ThresholdCurve]]


def evidence_columns(ranking: pd.DataFrame) -> list[str]:
    optional = [name for name in ("prior", "outside_score") if ranking[name].notna().any()]
    own = [name for name in ranking if name not in _INTERNAL and name not in _LEADING]
    return own + optional + [name for name in _PROMISED if name not in own]


def public_ranking(ranking: pd.DataFrame, evidence: list[str]) -> pd.DataFrame:
    """As `ranking.parquet` has it."""
    public = ranking.reindex(columns=[*_LEADING, *evidence])
    public.attrs = {"format_version": RANKING_FORMAT_VERSION}
    return public


def top_guesses(ranking: pd.DataFrame, k: int) -> dict[str, list[str]]:
    top = ranking[ranking["rank"] <= k].groupby("molecule_id", sort=False)["smiles"]
    return {str(name): guesses.tolist() for name, guesses in top}


def write_ranking(out: Path, public: pd.DataFrame, findings: RankingFindings, queries: Path, k: int) -> None:
    public.to_parquet(out / "ranking.parquet", index=False)
    spellings = json.loads((queries / SPELLINGS_FILE).read_bytes()) if (queries / SPELLINGS_FILE).exists() else {}
    write_submission(top_guesses(public, k), out / "submission.csv", spellings)
    fallbacks = public.loc[public["rank"] == 1, "fallback"].value_counts()
    (out / FINDINGS_FILE).write_text(json.dumps({"fallbacks": fallbacks.to_dict(), **findings}), "utf-8")


class RankingSettings(Record):
    """Without a `mix`, it is inferred from the molecules."""

    peaks: Peaks
    mix: Mix | None
    identity: Identity
    k: int


@step(
    "rank",
    "Cut, route and rank; write the submission.",
    "predict",
    Resources(1500, per_database_mb=1, threads="all"),
    group="ranking",
    priority=1,  # What else follows tuning takes one core, and fits better beside what follows this.
)
def rank_candidates(
    out: Path,
    *,
    queries: Path,
    purpose: str,
    scored: Path,
    policy: Path,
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
    ranked = Ranked(load_scored(scored, molecules), molecules.has_peaks(settings.peaks), tuning, settings.mix)
    compared = recall_compared(memo, settings.identity)
    ranked = ranked.without_repeats(settings.k, settings.identity, threads, compared)
    note_compared(memo, settings.identity, compared)
    ranked.save(out)
    findings: RankingFindings = {
        "errors": errors_of(failures, molecules),
        "threshold": ranked.decision.policy.threshold,
    }
    if forecast := ranked.forecast(settings.k):
        findings["forecast"] = forecast
    if tuning.chances and tuning.chances.curves and ranked.decision.is_inferred:
        findings["threshold_curves"] = [curve_under(tuning.chances.curves, by_class(np.array(ranked.decision.shares)))]
    ranking = ranked.final(molecules, failures)
    write_ranking(out, public_ranking(ranking, evidence_columns(ranking)), findings, queries, settings.k)
