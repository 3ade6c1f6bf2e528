"""From scored candidates and a fitted policy to the ranking and the submission."""

import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from casmi_eval.candidates.stored import POOL_COLUMNS
from casmi_eval.chem.identity import Identity
from casmi_eval.errors import InputError
from casmi_eval.io.contest import write_submission
from casmi_eval.ranking.confidence import confidence
from casmi_eval.ranking.fallbacks import PLACEHOLDER_SMILES, MoleculeError, errors_of, fallback_causes
from casmi_eval.ranking.policy import Calibration, Tuning
from casmi_eval.ranking.repeats import REPEATS_FILE, rank_without_repeats
from casmi_eval.ranking.scored import load_scored
from casmi_eval.retrieval.failures import Failure, read_failures
from casmi_eval.retrieval.queries import SPELLINGS_FILE, QuerySet
from casmi_eval.settings import Peaks
from casmi_eval.steps import Resources, step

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
]
_INTERNAL = {*POOL_COLUMNS, "best_similarity", "within_tolerance", "class1_rank", "class2_rank"}


def final_ranking(
    ranked: pd.DataFrame, queries: QuerySet, peaks: Peaks, calibration: Calibration | None, failures: Sequence[Failure]
) -> pd.DataFrame:
    """Each molecule's pool in order, with a placeholder where it is empty."""
    ids = queries.molecules.select(["molecule", "molecule_id"]).to_pandas().set_index("molecule")["molecule_id"]
    kept = ranked[ranked["rank"] > 0]
    empty = pd.DataFrame({"molecule": ids.index.difference(kept["molecule"])})
    table = pd.concat([kept, empty.assign(rank=1, smiles=PLACEHOLDER_SMILES, formula="CH4", route="class2")])
    table = table.sort_values(["molecule", "rank"], ignore_index=True)
    fallback = table["molecule"].map(fallback_causes(queries, peaks, kept["molecule"], failures)).astype("string")
    probability = table["molecule"].map(confidence(ranked, calibration)).astype(float)
    if calibration:
        probability = probability.fillna(0.0)
    return table.assign(molecule_id=table["molecule"].map(ids), confidence=probability, fallback=fallback)


def evidence_columns(ranking: pd.DataFrame) -> list[str]:
    optional = [name for name in ("prior", "outside_score") if ranking[name].notna().any()]
    return [name for name in ranking if name not in _INTERNAL and name not in _LEADING] + optional


def public_ranking(ranking: pd.DataFrame, evidence: list[str]) -> pd.DataFrame:
    """As `ranking.parquet` has it."""
    public = ranking.reindex(columns=[*_LEADING, *evidence])
    public.attrs = {"format_version": RANKING_FORMAT_VERSION}
    return public


def top_guesses(ranking: pd.DataFrame, k: int) -> dict[str, list[str]]:
    top = ranking[ranking["rank"] <= k].groupby("molecule_id", sort=False)["smiles"]
    return {str(name): guesses.tolist() for name, guesses in top}


def write_ranking(out: Path, public: pd.DataFrame, errors: list[MoleculeError], queries: Path, k: int) -> None:
    public.to_parquet(out / "ranking.parquet", index=False)
    spellings = json.loads((queries / SPELLINGS_FILE).read_bytes()) if (queries / SPELLINGS_FILE).exists() else {}
    write_submission(top_guesses(public, k), out / "submission.csv", spellings)
    fallbacks = public.loc[public["rank"] == 1, "fallback"].value_counts()
    (out / FINDINGS_FILE).write_text(json.dumps({"fallbacks": fallbacks.to_dict(), "errors": errors}), "utf-8")


@step(
    "rank",
    "Cut, route and rank; write the submission.",
    "predict",
    Resources(1500, per_database_mb=1, threads="all"),
    group="ranking",
)
def rank_candidates(
    out: Path,
    *,
    queries: Path,
    purpose: str,
    scored: Path,
    policy: Path,
    peaks: Peaks,
    identity: Identity,
    k: int,
    threads: int = 1,
) -> None:
    molecules = QuerySet.load(queries).for_purpose(purpose)
    if not len(molecules):
        raise InputError(
            "library: too small to hold out a panel. It needs spectra with an adduct and a matching precursor, of "
            "some tens of structures. Give `queries` to predict with it all the same."
        )
    tuning, failures = Tuning.load(policy), read_failures(scored)
    ranked, repeats = rank_without_repeats(load_scored(scored, molecules), tuning.policy, k, identity, threads)
    repeats.to_parquet(out / REPEATS_FILE, index=False)
    ranking = final_ranking(ranked, molecules, peaks, tuning.calibration, failures)
    write_ranking(out, public_ranking(ranking, evidence_columns(ranking)), errors_of(failures, molecules), queries, k)
