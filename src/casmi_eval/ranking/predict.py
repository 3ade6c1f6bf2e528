"""From scored candidates and a fitted policy to the ranking and the submission."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from casmi_eval.errors import InputError
from casmi_eval.io.contest import write_submission
from casmi_eval.ranking.candidates import POOL_COLUMNS, SCORED_FILE
from casmi_eval.ranking.confidence import confidence
from casmi_eval.ranking.routing import Policy, Router
from casmi_eval.retrieval.queries import BLIND, QuerySet
from casmi_eval.settings import Peaks

POLICY_FILE = "policy.json"
RANKING_FORMAT_VERSION = 1
PLACEHOLDER_SMILES = "C"  # The contest rejects a whole file for one row without a guess.
NO_CANDIDATE, NO_SPECTRUM = "no candidate", "no usable spectrum"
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
]
_INTERNAL = {*POOL_COLUMNS, "best_similarity", "within_tolerance", "class1_rank", "class2_rank"}


def read_policy(folder: Path) -> tuple[Policy, dict[str, Any]]:
    """The policy, and the whole record of its fit."""
    fit = json.loads((folder / POLICY_FILE).read_text(encoding="utf-8"))
    return Policy(**fit["policy"]), fit


def load_scored(folder: Path, queries: QuerySet, *, blind: bool = False) -> pd.DataFrame:
    """The molecules' candidates; if `blind`, as their controls scored them."""
    table = pq.read_table(folder / SCORED_FILE)
    rows = table.filter(
        np.isin(table["molecule"].to_numpy() - BLIND * blind, queries.molecules["molecule"].to_numpy())
    ).to_pandas()
    return rows.assign(molecule=rows["molecule"] % BLIND)


def fallback_causes(queries: QuerySet, peaks: Peaks, with_candidates: pd.Series) -> pd.Series:
    """By molecule, why its guesses rest on no evidence; NA where they do."""
    molecules = pd.Index(queries.molecules["molecule"].to_numpy())
    usable = molecules.isin(queries.molecule_of[np.diff(queries.cleaned(peaks).offsets) > 0])
    causes = pd.Series(pd.NA, molecules, "string").mask(~molecules.isin(with_candidates), NO_CANDIDATE)
    return causes.mask(~usable, NO_SPECTRUM)


def final_ranking(
    ranked: pd.DataFrame, queries: QuerySet, peaks: Peaks, calibration: dict[str, Any] | None
) -> pd.DataFrame:
    """Each molecule's pool in order, with a placeholder where it is empty."""
    ids = queries.molecules.select(["molecule", "molecule_id"]).to_pandas().set_index("molecule")["molecule_id"]
    kept = ranked[ranked["rank"] > 0]
    empty = pd.DataFrame({"molecule": ids.index.difference(kept["molecule"])})
    table = pd.concat([kept, empty.assign(rank=1, smiles=PLACEHOLDER_SMILES, formula="CH4", route="class2")])
    table = table.sort_values(["molecule", "rank"], ignore_index=True)
    fallback = table["molecule"].map(fallback_causes(queries, peaks, kept["molecule"])).astype("string")
    probability = table["molecule"].map(confidence(ranked, calibration)).astype(float)
    if calibration:
        probability = probability.fillna(0.0)
    return table.assign(molecule_id=table["molecule"].map(ids), confidence=probability, fallback=fallback)


def evidence_columns(ranking: pd.DataFrame) -> list[str]:
    optional = [name for name in ("prior", "outside_score") if ranking[name].notna().any()]
    return [name for name in ranking if name not in _INTERNAL and name not in _LEADING] + optional


def write_ranking(out: Path, ranking: pd.DataFrame, evidence: list[str], k: int) -> None:
    public = ranking.reindex(columns=[*_LEADING, *evidence])
    public.attrs = {"format_version": RANKING_FORMAT_VERSION}
    public.to_parquet(out / "ranking.parquet", index=False)
    top = ranking[ranking["rank"] <= k].groupby("molecule_id", sort=False)["smiles"]
    write_submission({str(name): guesses.tolist() for name, guesses in top}, out / "submission.csv")
    fallbacks = public.loc[public["rank"] == 1, "fallback"].value_counts()
    (out / "fallbacks.json").write_text(json.dumps(fallbacks.to_dict()))


def rank_candidates(
    out: Path, *, queries: Path, purpose: str, scored: Path, policy: Path, peaks: Peaks, k: int
) -> None:
    molecules = QuerySet.load(queries).for_purpose(purpose)
    if not len(molecules):
        raise InputError(
            "library: too small to hold out a panel. It needs spectra with an adduct and a matching precursor, of "
            "some tens of structures. Give `queries` to predict with it all the same."
        )
    chosen, fit = read_policy(policy)
    ranking = final_ranking(Router(load_scored(scored, molecules)).rank(chosen), molecules, peaks, fit["calibration"])
    write_ranking(out, ranking, evidence_columns(ranking), k)
