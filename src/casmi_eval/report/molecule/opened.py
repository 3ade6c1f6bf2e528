"""What a molecule's row opens to: its candidates, why they rank so, and its spectra."""

from collections import defaultdict
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from casmi_eval.report.molecule.edit_words import edit_in_words
from casmi_eval.report.molecule.reasons import Scored, reason, scored_candidates
from casmi_eval.report.molecule.shown_spectra import Evidence, SpectraOfAMolecule, Spectrum, known_facts, most_for_each
from casmi_eval.results.details import SEED_NAMES, SHOWN_EVIDENCE, SHOWN_FACTS, SHOWN_GUESSES, Details
from casmi_eval.support.parallel import progress

# These bound a page's size, where molecules have many spectra each.
_MOST_EXPLAINED_SPECTRA, _MOST_OTHER_SPECTRA = 900, 1500
_Row = dict[Any, Any]


class Candidate(TypedDict, total=False):
    smiles: str
    name: str
    database_id: str
    formula: str
    rank: int
    origin: str
    adduct: str
    edit: str  # in words
    parent_smiles: str
    parent_name: str
    donor_smiles: str
    donor_name: str
    evidence: dict[str, float]


class Opened(TypedDict, total=False):
    guesses: list[Candidate]
    answer: Candidate
    reasons: list[tuple[str, str]]  # a question and its answer
    spectra: list[Spectrum]  # the one that best supports the first guess leads
    n_spectra_left_out: int
    has_one_stored_spectrum: bool


def _candidate(row: _Row) -> Candidate:
    candidate = Candidate(**known_facts(row, (*SHOWN_FACTS, *SEED_NAMES, *SEED_NAMES.values())))
    if "edit" in candidate:
        candidate["edit"] = edit_in_words(candidate["edit"])
    candidate["evidence"] = {
        label: round(row[name], 4) for name, label in SHOWN_EVIDENCE.items() if pd.notna(row[name])
    }
    return candidate


def _reasons(by_rank: dict[int, Scored], answer_rank: int | None) -> list[tuple[str, str]]:
    questions = {2: "Why is guess 1 above guess 2?"}
    other_kind = [rank for rank, each in by_rank.items() if each.is_generated != by_rank[1].is_generated]
    if other_kind:
        questions[min(other_kind)] = f"Why is guess 1 above guess {min(other_kind)}?"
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


def _by_molecule(table: pd.DataFrame) -> defaultdict[str, list[_Row]]:
    rows = defaultdict(list)
    for row in table.to_dict("records"):
        rows[row["molecule_id"]].append(row)
    return rows


def _candidates(rows: list[_Row], answer_rank: int | None) -> Opened:
    guesses = [row for row in rows if row["rank"] <= SHOWN_GUESSES or row["rank"] != answer_rank]
    opened = Opened(guesses=list(map(_candidate, guesses)))
    for row in rows:
        if row["rank"] == answer_rank:
            opened["answer"] = _candidate(row)
    return opened


def open_molecules(
    details: Details, molecule_ids: list[str], explained: set[str], answer_ranks: dict[str, int]
) -> dict[str, Opened]:
    """Only the `explained` molecules get reasons, explained peaks and more than one reference for a spectrum."""
    table = details.candidates(molecule_ids)
    scored = scored_candidates(_with_needed_inputs(table, explained, answer_ranks), details)
    candidates = _by_molecule(table.assign(scored=pd.Series(scored, dtype=object)))
    spectra, references = _by_molecule(details.spectra(molecule_ids)), _by_molecule(details.references(molecule_ids))
    precursor_mz = details.annotations.set_index("molecule_id")["precursor_mz"].astype(float).to_dict()

    counts = np.array([len(spectra[name]) for name in molecule_ids], int)
    is_explained = np.array([name in explained for name in molecule_ids], bool)
    most_in_full = most_for_each(counts[is_explained], _MOST_EXPLAINED_SPECTRA)
    most_in_brief = most_for_each(counts[~is_explained], _MOST_OTHER_SPECTRA)
    found = {}
    for name in progress(molecule_ids, "Explaining the guesses"):
        opened = found[name] = _candidates(candidates[name], answer_ranks.get(name))
        evidence = Evidence(candidates[name], spectra[name], references[name], precursor_mz.get(name, np.nan))
        own = SpectraOfAMolecule(evidence, details.notes["tolerance_da"])
        if name in explained:
            by_rank = {row["rank"]: row["scored"] for row in candidates[name]}
            opened["reasons"] = _reasons(by_rank, answer_ranks.get(name)) if 1 in by_rank else []
            opened["spectra"] = own.in_full(most_in_full)
        else:
            opened["spectra"] = own.in_brief(most_in_brief)
        if n_left_out := len(spectra[name]) - len(opened["spectra"]):
            opened["n_spectra_left_out"] = n_left_out
        if not details.has_every_spectrum:
            opened["has_one_stored_spectrum"] = True
    return found
