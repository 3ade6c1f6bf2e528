"""What a molecule's row opens to: its candidates, why they rank so, and its spectra."""

from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd

from casmi_eval.report.molecule.explained_peaks import ExplainedPeak, PeakExplainer
from casmi_eval.report.molecule.reasons import Scored, reason, scored_candidates
from casmi_eval.results import layout
from casmi_eval.results.details import SHOWN_EVIDENCE, SHOWN_FACTS, SHOWN_GUESSES, Details
from casmi_eval.support.parallel import progress

_Row = dict[Any, Any]


class Candidate(TypedDict, total=False):
    smiles: str
    name: str
    database_id: str
    formula: str
    rank: int
    origin: str
    parent_smiles: str
    edit: str
    evidence: dict[str, float]
    explained: list[ExplainedPeak] | None


class Mirror(TypedDict):
    query: list[list[float]]
    reference: list[list[float]]
    query_precursor_mz: float
    reference_precursor_mz: float
    reference_name: NotRequired[str | None]
    reference_smiles: str
    reference_source: str
    similarity: float
    kind: str


class Spectrum(TypedDict):
    peaks: list[list[float]]  # by m/z
    precursor_mz: float
    polarity: int


class Opened(TypedDict, total=False):
    guesses: list[Candidate]
    answer: Candidate
    reasons: list[tuple[str, str]]  # a question and its answer
    spectrum: Spectrum
    mirror: Mirror


def _candidate(row: _Row, explainer: PeakExplainer | None) -> Candidate:
    candidate = Candidate(**{name: row[name] for name in SHOWN_FACTS if pd.notna(row[name])})  # type: ignore[typeddict-item]
    candidate["evidence"] = {
        label: round(row[name], 4) for name, label in SHOWN_EVIDENCE.items() if pd.notna(row[name])
    }
    if explainer:
        candidate["explained"] = explainer.explain(row["smiles"])
    return candidate


def _peaks(row: _Row, prefix: str = "") -> list[list[float]]:
    mz, intensity = row[f"{prefix}mz"].astype(float), row[f"{prefix}intensity"].astype(float)
    return np.column_stack([mz.round(4), (intensity / intensity.max()).round(3)]).tolist()


def _spectra(row: _Row) -> Opened:
    opened = Opened(spectrum=Spectrum(peaks=_peaks(row), precursor_mz=row["precursor_mz"], polarity=row["polarity"]))
    if pd.notna(row["reference_kind"]):
        opened["mirror"] = Mirror(
            query=opened["spectrum"]["peaks"],
            reference=_peaks(row, "reference_"),
            query_precursor_mz=row["precursor_mz"],
            reference_precursor_mz=row["reference_precursor_mz"],
            reference_name=row["reference_name"],
            reference_smiles=row["reference_smiles"],
            reference_source=row["reference_source"],
            similarity=row["reference_similarity"],
            kind=row["reference_kind"],
        )
    return opened


def _explainer(row: _Row, tolerance_da: float) -> PeakExplainer:
    adduct = row["adduct"] if pd.notna(row["adduct"]) else ""
    return PeakExplainer(row["mz"], row["precursor_mz"], row["polarity"], adduct, tolerance_da)


def _reasons(by_rank: dict[int, Scored], answer_rank: int | None) -> list[tuple[str, str]]:
    questions = {2: "Why is guess 1 above guess 2?"}
    if answer_rank and answer_rank > 1:
        questions[answer_rank] = f"Why is guess 1 above the answer, at rank {answer_rank}?"
    return [(question, reason(by_rank[1], by_rank[rank])) for rank, question in questions.items() if rank in by_rank]


def _with_needed_inputs(candidates: pd.DataFrame, explained: set[str], answer_ranks: dict[str, int]) -> pd.DataFrame:
    """Contributions are costly. They are needed only where the first guess meets a rival of its own scorer."""
    ids, rank = candidates["molecule_id"], candidates["rank"]
    first_scorer = ids.map(candidates[rank == 1].set_index("molecule_id")["scorer"])
    is_rival = (rank > 1) & ((rank == 2) | (rank == ids.map(answer_ranks))) & (candidates["scorer"] == first_scorer)
    is_rival &= ids.isin(explained)
    is_needed = is_rival | ((rank == 1) & ids.isin(ids[is_rival]))
    return candidates.assign(inputs=candidates["inputs"].where(is_needed, None))


def open_molecules(
    details: Details, molecule_ids: list[str], explained: set[str], answer_ranks: dict[str, int]
) -> dict[str, Opened]:
    """Only the `explained` molecules get reasons and explained peaks."""
    candidates = details.rows_of(layout.DETAIL_CANDIDATES, molecule_ids)
    scored = scored_candidates(_with_needed_inputs(candidates, explained, answer_ranks), details)
    rows, places = candidates.to_dict("records"), candidates.groupby("molecule_id").indices
    spectra = details.rows_of(layout.DETAIL_PEAKS, molecule_ids).set_index("molecule_id").to_dict("index")
    found = {}
    for name in progress(molecule_ids, "Explaining the guesses"):
        opened = _spectra(spectra[name]) if name in spectra else Opened()
        explains_peaks = name in spectra and name in explained
        explainer = _explainer(spectra[name], details.notes["tolerance_da"]) if explains_peaks else None
        own, answer_rank = list(places.get(name, ())), answer_ranks.get(name)
        by_rank = {rows[place]["rank"]: _candidate(rows[place], explainer) for place in own}
        opened["guesses"] = [candidate for rank, candidate in by_rank.items() if rank <= SHOWN_GUESSES]
        if name in explained:
            opened["reasons"] = _reasons({scored[place].rank: scored[place] for place in own}, answer_rank)
        if answer_rank in by_rank:
            opened["answer"] = by_rank[answer_rank]
        found[name] = opened
    return found
