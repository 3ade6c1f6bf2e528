"""The molecules whose first guess is confident and is not the given answer, with what a chemist needs to judge them.

The list changes no score. Each of its molecules stays a miss, since the guess may be the one that is wrong.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.chem.adducts import HYDROGEN_DA
from casmi_eval.chem.describe import describe_batch
from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.chem.identity.keys import same_structure
from casmi_eval.contest.submission import split_answers
from casmi_eval.evidence.columns import Comparability
from casmi_eval.fragments.matching import explained_shares
from casmi_eval.library.inverted_index import pair_similarities
from casmi_eval.library.library import Library
from casmi_eval.library.masses import masses_of_spectrum, true_adducts
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries, QuerySpectra
from casmi_eval.ranking.confidence.isomers import COMPARED_RANKS, TELLING_SIMILARITY_GAP, inseparable_pairs
from casmi_eval.settings import Peaks, Pool, Search

LEAST_CONFIDENCE = 0.8  # of the first guess and its inseparable isomers together
_GOOD_SIMILARITY = 0.7
_LEAST_PEAKS_TO_MATCH = 3
_TELLING_EXPLAINED_GAP = 0.15  # as a share of the peaks' weight
_GUESS, _NEITHER, _ANSWER = "guess", "neither", "answer"  # what the evidence favours, in the order of the list


class _Structure(NamedTuple):
    """A guess or an answer, held against one molecule's spectra. What cannot be told is NaN or None."""

    smiles: str
    name: str | None = None
    formula: str | None = None
    adduct: str | None = None  # under which its mass fits the precursor, or else the stated one
    mass_error_ppm: float = np.nan
    fits_precursor: bool | None = None
    explained_share: float = np.nan  # of the peaks' weight, by one or two broken bonds
    library_similarity: float = np.nan
    library_accession: str | None = None
    library_source: str | None = None
    library_has_ion: bool = False  # If no reference is of an adduct that fits, a poor match says nothing.


class _Reading(NamedTuple):
    """One spectrum's precursor as an ion of a structure. The fields are in the order in which they decide."""

    misfits: bool
    contradicts_file: bool
    row: int
    distance_ppm: float
    adduct: str
    error_ppm: float
    ion_charge: int  # the structure's own, if the reading takes it for a permanent ion


COLUMNS = [
    "molecule_id",
    "precursor_mz",
    "confidence",
    "confidence_with_isomers",
    "answer_rank",
    "evidence_favours",
    "reason",
    *(f"{side}_{name}" for side in (_GUESS, _ANSWER) for name in _Structure._fields),
]


@dataclass(frozen=True)
class LabelChecker:
    """Holds a guess and an answer against the spectra alike, whether or not the answer was a candidate."""

    library: Library
    accession_of: Callable[[int], str]  # a spectrum of the library, by its number
    peaks: Peaks
    search: Search
    pool: Pool

    def _readings(self, mass_da: float, charge: int, query: QuerySpectra) -> list[_Reading]:
        """Each way to read the precursors as this structure, the most natural first."""
        # A permanent ion is often labelled as if a proton had charged it.
        masses_da, found = {0: mass_da, charge: mass_da - charge * HYDROGEN_DA}, []
        for row, own_adduct in enumerate(query.conditions.adduct):
            ion = query.spectra.precursor_mz[row], query.spectra.polarity[row], own_adduct
            for neutral_da, is_stated, adduct in masses_of_spectrum(*ion, self.pool.adducts):
                errors_ppm = {each: 1e6 * (neutral_da / each_da - 1) for each, each_da in masses_da.items()}
                ion_charge, error_ppm = min(errors_ppm.items(), key=lambda item: abs(item[1]))
                misfits = bool(abs(error_ppm) > max(self.pool.tolerances_ppm))
                found.append(_Reading(misfits, not is_stated, row, abs(error_ppm), adduct, error_ppm, ion_charge))
        return sorted(found)

    def _with_library_match(
        self, structure: _Structure, skeleton: int, adducts: list[str], query: QuerySpectra
    ) -> _Structure:
        """Add its best reference spectrum of the query's polarity. `adducts` are those under which its mass fits."""
        library, spectra = self.library, self.library.index.spectra
        alike = library.structures[library.structures["skeleton"] == skeleton]
        same = alike.loc[[same_structure(structure.smiles, smiles) for smiles in alike["smiles"]]]
        if structure.name is None:
            structure = structure._replace(name=next(iter(same["name"].dropna()), None))
        numbers = library.visible_spectra_of(same.index.to_numpy(), hidden=np.zeros(0, np.int64))
        own, theirs = np.nonzero(query.spectra.polarity[query.usable, None] == spectra.polarity[numbers])
        if not len(own):
            return structure
        references = numbers[theirs]
        similarity, _ = pair_similarities(query.spectra, query.usable[own], spectra, references, self.search)
        best = references[similarity.argmax()]
        return structure._replace(
            library_similarity=round(float(similarity.max()), 3),
            library_accession=self.accession_of(best),
            library_source=library.spectra["source"].iat[best],
            library_has_ion=not {"", *adducts}.isdisjoint(library.conditions_of(references).adduct),
        )

    def examine(self, text: str, name: str | None, query: QuerySpectra) -> _Structure:
        """`text` is a SMILES in any spelling. One that is no usable structure is kept as it is, with no facts."""
        facts, arrays = describe_batch([text])
        if not facts.smiles[0]:
            return _Structure(text)
        shares = explained_shares(Descriptors(arrays).graphs, query, self.search.tolerance_da)
        structure = _Structure(facts.smiles[0], name, facts.formula[0], explained_share=round(shares[0, 1], 3))
        if readings := self._readings(facts.mass_da[0], facts.charge[0], query):
            best = readings[0]
            adduct = true_adducts(np.array(best.adduct), np.array(best.ion_charge)).item()
            structure = structure._replace(
                adduct=adduct, mass_error_ppm=round(best.error_ppm, 1), fits_precursor=not best.misfits
            )
        fitting = [reading.adduct for reading in readings if not reading.misfits]
        return self._with_library_match(structure, facts.skeleton[0], fitting, query)


def _are_inseparable(guess: _Structure, answer: _Structure) -> bool:
    if answer.formula is None:
        return False
    both = (guess, answer)
    candidates = {
        "molecule": 0,
        "smiles": [each.smiles for each in both],
        "fragment_two_cuts": [each.explained_share for each in both],
        "library_similarity": [each.library_similarity for each in both],
        "library_comparability": [Comparability.SAME_ADDUCT * each.library_has_ion for each in both],
    }
    # Tautomers disagree only under the identity `inchikey14`.
    return len(inseparable_pairs(pd.DataFrame(candidates))) > 0 or same_structure(guess.smiles, answer.smiles)


class _Sign(NamedTuple):
    favours: str
    sentence: str


def _mass_sign(guess: _Structure, answer: _Structure) -> _Sign | None:
    if answer.fits_precursor is False:
        miss = f"as {answer.adduct} it is off by {abs(answer.mass_error_ppm):,.0f} ppm"
        return _Sign(_GUESS, f"The answer's mass fits the precursor under no adduct that was tried: {miss}.")
    if guess.fits_precursor and answer.adduct != guess.adduct:
        return _Sign(_NEITHER, f"The answer fits the precursor as {answer.adduct}, and the guess as {guess.adduct}.")
    return None


def _library_sign(guess: _Structure, answer: _Structure, n_peaks: int) -> _Sign | None:
    if n_peaks < _LEAST_PEAKS_TO_MATCH:
        return _Sign(_NEITHER, "The spectrum has too few peaks for a library match to mean much.")
    of_guess, of_answer = guess.library_similarity, answer.library_similarity
    if guess.library_has_ion and answer.library_has_ion:
        favours = _NEITHER
        if abs(of_guess - of_answer) > TELLING_SIMILARITY_GAP:
            favours = _GUESS if of_guess > of_answer else _ANSWER
        return _Sign(favours, f"In the library, the guess matches at {of_guess:.2f} and the answer at {of_answer:.2f}.")
    for side, own, other_side in ((_GUESS, guess, _ANSWER), (_ANSWER, answer, _GUESS)):
        if own.library_similarity >= _GOOD_SIMILARITY:
            match = f"A library spectrum of the {side} matches at {own.library_similarity:.2f}"
            return _Sign(_NEITHER, f"{match}, but the library cannot show how well the {other_side}'s would.")
    return None


def _peaks_sign(guess: _Structure, answer: _Structure) -> _Sign | None:
    gap = guess.explained_share - answer.explained_share
    if abs(gap) <= _TELLING_EXPLAINED_GAP:
        return None
    shares = f"{guess.explained_share:.0%} of the spectrum, and those of the answer {answer.explained_share:.0%}"
    return _Sign(_GUESS if gap > 0 else _ANSWER, f"Pieces of the guess explain {shares}.")


def _verdict(guess: _Structure, answer: _Structure, n_peaks: int) -> tuple[str, str]:
    """What the evidence favours, and the reason in words. A mass that does not fit outweighs the rest."""
    if answer.formula is None:
        return _NEITHER, "The answer is no structure that can be searched, so it was not held against the spectrum."
    found = _mass_sign(guess, answer), _library_sign(guess, answer, n_peaks), _peaks_sign(guess, answer)
    signs = sorted((sign for sign in found if sign), key=lambda sign: sign.favours == _NEITHER)
    favoured, sentences = {sign.favours for sign in signs} - {_NEITHER}, [sign.sentence for sign in signs]
    if answer.fits_precursor is False:
        favoured = {_GUESS}
    if not favoured:
        sentences.append("Neither the peaks nor the library decide between the two.")
    return favoured.pop() if len(favoured) == 1 else _NEITHER, " ".join(sentences)


def _first_guesses(ranking: pd.DataFrame) -> pd.DataFrame:
    """By molecule, with `confidence_with_isomers`: a guess that shares with an isomer still rules out all else."""
    compared = ranking[ranking["rank"] <= COMPARED_RANKS].reset_index(drop=True)
    pairs = inseparable_pairs(compared)
    of_isomers = np.bincount(pairs["one"], compared["probability"].fillna(0).to_numpy()[pairs["other"]], len(compared))
    compared["confidence_with_isomers"] = (compared["confidence"] + of_isomers).clip(upper=1)
    return compared[compared["rank"] == 1].set_index("molecule")


def labels_to_check(
    molecules: pd.DataFrame, ranking: pd.DataFrame, queries: QuerySet, checker: LabelChecker
) -> pd.DataFrame:
    """Return `COLUMNS` for the confident disagreements, first those in which the evidence favours the guess.

    `molecules` has the `rank` and `answer_smiles` by molecule, and `ranking` is as `Ranked.final` gives it. `queries`
    are the user's own: a panel's masks are not applied. Of several accepted answers, the first is shown.
    """
    missed = molecules[molecules["rank"].fillna(0) != 1]
    of_missed = ranking[ranking["molecule"].isin(missed.index)]
    firsts = _first_guesses(of_missed)
    confident = queries.among(firsts.index[firsts["confidence_with_isomers"] >= LEAST_CONFIDENCE])
    names = of_missed[of_missed["molecule"].isin(confident.numbers)].dropna(subset="name")
    name_at = names.set_index(["molecule", "rank"])["name"].to_dict()
    cleaned, rows = CleanedQueries(confident, checker.peaks), []
    for query in confident:
        spectra, number = cleaned.of(query), query.molecule
        if not len(spectra.usable):  # Nothing could speak against its label.
            continue
        first, judged = firsts.loc[number], missed.loc[number]
        guess = checker.examine(first["smiles"], name_at.get((number, 1)), spectra)
        accepted = split_answers(judged["answer_smiles"])
        name = name_at.get((number, judged["rank"])) if len(accepted) == 1 else None
        answers = [checker.examine(text, name, spectra) for text in accepted]
        if any(_are_inseparable(guess, answer) for answer in answers):
            continue
        precursor_mz = float(spectra.spectra.precursor_mz[0])
        confidences = first["confidence"], first["confidence_with_isomers"]
        verdict = _verdict(guess, answers[0], n_peaks=np.diff(spectra.spectra.offsets).max())
        rows.append((query.molecule_id, precursor_mz, *confidences, judged["rank"], *verdict, *guess, *answers[0]))
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"answer_rank": "Int64"})
    table["place"] = table["evidence_favours"].map([_GUESS, _NEITHER, _ANSWER].index)
    table = table.sort_values(["place", "confidence_with_isomers", "molecule_id"], ascending=[True, False, True])
    return table[COLUMNS].reset_index(drop=True)
