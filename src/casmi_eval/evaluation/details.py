"""What a molecule's row in the report opens to: its answer, its top guesses, and a mirror plot."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from casmi_eval.arrays import Array
from casmi_eval.retrieval.library import Library
from casmi_eval.retrieval.peaks import Spectra
from casmi_eval.retrieval.queries import QuerySet

_GUESSES = 3
_SHOWN_EVIDENCE = {
    "probability": "probability",
    "score": "score",
    "library_similarity": "library_similarity",
    "analog_morgan_best": "analog_score",
    "fingerprint_score": "fingerprint_score",
    "fragment_score": "fragment_score",
    "cleavage_score": "cleavage_score",
    "placement_score": "placement_score",
    "formula_score": "formula_score",
    "mass_error_ppm": "mass_error_ppm",
    "outside_score": "outside_score",
    "prior": "prior",
}


def _candidate(row: dict[Any, Any]) -> dict[str, Any]:
    facts = {
        name: row[name]
        for name in ("smiles", "name", "database_id", "formula", "rank", "origin", "parent_smiles", "edit")
        if pd.notna(row.get(name))
    }
    evidence = {label: round(float(row[name]), 4) for name, label in _SHOWN_EVIDENCE.items() if pd.notna(row.get(name))}
    return facts | {"evidence": evidence}


def candidate_details(ranking: pd.DataFrame, molecules: pd.DataFrame) -> dict[str, dict[str, Any]]:
    details: dict[str, dict[str, Any]] = {
        name: {"answer": {"smiles": answers.split(",")[0]}, "guesses": []}
        for name, answers in zip(molecules["molecule_id"], molecules["answer_smiles"], strict=True)
    }
    shown = ranking[ranking["molecule_id"].isin(details) & (ranking["right"] | (ranking["rank"] <= _GUESSES))]
    for row in shown.sort_values("rank", ascending=False).to_dict("records"):
        if row["rank"] <= _GUESSES:
            details[row["molecule_id"]]["guesses"].insert(0, _candidate(row))
        if row["right"]:
            details[row["molecule_id"]]["answer"] = _candidate(row)
    return details


def read_matches(folders: list[Path], name: str) -> pd.DataFrame:
    """References or analog hits of all shards; no rows for a method without them."""
    empty = pd.DataFrame(columns=["molecule", "spectrum", "hit", "structure"], dtype=int).assign(similarity=0.0)
    return pd.concat(
        [empty, *(pd.read_parquet(folder / name, columns=list(empty)) for folder in folders)], ignore_index=True
    )


def _peaks(spectra: Spectra, row: int) -> list[list[float]]:
    mz, intensity = spectra.peaks_of(row)
    points: Array = np.column_stack([mz, intensity / intensity.max()]).astype(float)
    return points.round(4).tolist()


def mirror_plots(
    queries: QuerySet, spectra: Spectra, library: Library, references: pd.DataFrame, analogs: pd.DataFrame
) -> dict[str, dict[str, Any]]:
    """By molecule id, against the best library match of a candidate, or else the best analog."""
    matches = pd.concat([references.assign(kind="library match"), analogs.assign(kind="analog")]).query(
        "similarity > 0"
    )
    best = matches.sort_values(["kind", "similarity"], ascending=False, kind="stable").drop_duplicates("molecule")
    best_of = best.set_index("molecule").to_dict("index")
    plots = {}
    for query in queries:
        if match := best_of.get(query.molecule):
            row, hit = query.rows[match["spectrum"]], match["hit"]
            plots[query.molecule_id] = {
                "query": _peaks(spectra, row),
                "reference": _peaks(library.index.spectra, hit),
                "query_precursor_mz": float(spectra.precursor_mz[row]),
                "reference_precursor_mz": float(library.index.spectra.precursor_mz[hit]),
                "reference_smiles": library.structures["smiles"].iat[match["structure"]],
                "reference_source": library.spectra["source"].iat[hit],
                "similarity": float(match["similarity"]),
                "kind": match["kind"],
            }
    return plots
