"""A molecule's spectra and their references, in the order in which its view offers them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np
import pandas as pd

from casmi_eval.report.molecule.explained_peaks import ExplainedPeak, PeakExplainer, PeakTolerance, peak_tolerance
from casmi_eval.report.render import plain
from casmi_eval.support.arrays import Array

# Unrelated compounds often reach a lower similarity by chance.
_LEAST_TELLING_SIMILARITY = 0.3
_SAME_ION_DA = 0.5
# The view's heading names the guessed ion, so another ion leads only if it explains far more.
_WEIGHT_OF_ANOTHER_ION = 0.5
_OF_A_SPECTRUM = ("spectrum_id", "adduct", "polarity", "precursor_mz", "instrument", "energies_ev")
_OF_A_REFERENCE = ("kind", "rank", "name", "smiles", "source", "accession", "similarity")
_OF_ITS_MEASUREMENT = ("adduct", "precursor_mz", "instrument", "energy_ev")
_Row = dict[Any, Any]


class Reference(TypedDict, total=False):
    kind: str
    rank: int  # of its structure, if that is a candidate
    name: str
    smiles: str
    source: str
    accession: str
    similarity: float
    is_weak: bool
    adduct: str
    precursor_mz: float
    instrument: str
    energy_ev: float
    peaks: list[list[float]]


class Spectrum(TypedDict):
    peaks: list[list[float]]  # by m/z
    precursor_mz: float
    polarity: int
    references: list[Reference]  # the most telling first
    spectrum_id: NotRequired[str]
    adduct: NotRequired[str]
    instrument: NotRequired[str]
    energies_ev: NotRequired[list[float]]
    tolerance: NotRequired[PeakTolerance]
    explained: NotRequired[dict[str, list[ExplainedPeak] | None]]  # by a candidate's rank


def known_facts(row: _Row, names: Sequence[str]) -> _Row:
    facts = {name: plain(row.get(name)) for name in names}
    return {name: value for name, value in facts.items() if value is not None}


def _peaks(row: _Row) -> list[list[float]]:
    mz, intensity = row["mz"].astype(float), row["intensity"].astype(float)
    return np.column_stack([mz.round(4), (intensity / intensity.max(initial=0)).round(3)]).tolist()


def _support_for_the_guess(reference: _Row) -> float:
    is_own = pd.notna(reference["rank"]) and reference["rank"] == 1
    return float(reference["similarity"]) if is_own and reference["similarity"] >= _LEAST_TELLING_SIMILARITY else 0.0


def _reference(row: _Row) -> Reference:
    facts = known_facts(row, (*_OF_A_REFERENCE, *_OF_ITS_MEASUREMENT))
    return Reference(**facts, is_weak=row["similarity"] < _LEAST_TELLING_SIMILARITY, peaks=_peaks(row))


class Evidence(NamedTuple):
    """A molecule's rows of `details/`."""

    candidates: list[_Row]  # by rank
    spectra: list[_Row]
    references: list[_Row]
    precursor_mz: float  # of the first guess's ion


class SpectraOfAMolecule:
    def __init__(self, evidence: Evidence, search_tolerance_da: float) -> None:
        self._evidence, self._search_tolerance_da = evidence, search_tolerance_da
        self._stated_adducts = {row["adduct"] for row in evidence.spectra if pd.notna(row["adduct"])}
        self._explainers: dict[tuple[int, str], PeakExplainer] = {}
        self._explained: dict[tuple[int, int], list[ExplainedPeak] | None] = {}

    def _references(self, spectrum: _Row) -> list[_Row]:
        """A telling match with the first guess leads. The others go by similarity, whether analog or candidate."""
        own = [row for row in self._evidence.references if row["spectrum"] == spectrum["spectrum"]]
        return sorted(own, key=lambda row: (-_support_for_the_guess(row), -row["similarity"]))

    def _tolerance(self, spectrum: _Row) -> PeakTolerance:
        return peak_tolerance(plain(spectrum.get("instrument")), self._search_tolerance_da)

    def _adduct(self, spectrum: _Row, candidate: _Row) -> str:
        """The spectrum's own, unless the candidate was found as an ion that no spectrum states."""
        stated, guessed = plain(spectrum["adduct"]) or "", plain(candidate.get("adduct")) or ""
        fits_polarity = guessed.endswith("+" if spectrum["polarity"] > 0 else "-")
        return guessed if fits_polarity and not (stated and guessed in self._stated_adducts) else stated

    def _explain(self, spectrum: _Row, candidate: _Row) -> list[ExplainedPeak] | None:
        if not len(spectrum["mz"]):
            return []
        pair, adduct = (spectrum["spectrum"], candidate["rank"]), self._adduct(spectrum, candidate)
        ion = (spectrum["spectrum"], adduct)
        if ion not in self._explainers:
            self._explainers[ion] = PeakExplainer(
                spectrum["mz"], spectrum["precursor_mz"], spectrum["polarity"], adduct, self._tolerance(spectrum)
            )
        if pair not in self._explained:
            self._explained[pair] = self._explainers[ion].explain(candidate["smiles"])
        return self._explained[pair]

    def _match(self, spectrum: _Row) -> float:
        return max(map(_support_for_the_guess, self._references(spectrum)), default=0.0)

    def _is_the_guessed_ion(self, spectrum: _Row) -> bool:
        return bool(abs(spectrum["precursor_mz"] - self._evidence.precursor_mz) <= _SAME_ION_DA)

    def _standing(self, spectrum: _Row) -> tuple[float, bool, int]:
        """What can be told without fragmenting."""
        n_peaks = len(spectrum["mz"])
        return self._match(spectrum), self._is_the_guessed_ion(spectrum) and n_peaks > 0, n_peaks

    def _support_by_peaks(self, spectrum: _Row) -> float:
        """The drawn heights of the peaks that the first guess's fragments explain, times their share of intensity."""
        found = self._explain(spectrum, self._evidence.candidates[0]) or []
        intensity = spectrum["intensity"]
        explained = intensity[[each.peak for each in found if each.atoms]]
        if not explained.any():
            return 0.0
        height, share = np.sqrt(explained / intensity.max()).sum(), explained.sum() / intensity.sum()
        weight = 1.0 if self._is_the_guessed_ion(spectrum) else _WEIGHT_OF_ANOTHER_ION
        return float(weight * height * share)

    def _in_order(self, most: int) -> list[_Row]:
        """The one that best supports the first guess leads: by its library match, or else by its explained peaks."""
        spectra = sorted(self._evidence.spectra, key=self._standing, reverse=True)[:most]
        n_tied = sum(self._match(row) == self._match(spectra[0]) for row in spectra)
        if n_tied > 1 and self._evidence.candidates:
            spectra[:n_tied] = sorted(spectra[:n_tied], key=self._support_by_peaks, reverse=True)
        return spectra

    def _spectrum(self, row: _Row, references: list[_Row]) -> Spectrum:
        facts = known_facts(row, _OF_A_SPECTRUM)
        return Spectrum(**facts, peaks=_peaks(row), references=list(map(_reference, references)))  # type: ignore[typeddict-item]

    def in_brief(self, most: int) -> list[Spectrum]:
        """Each with its most telling reference."""
        return [self._spectrum(row, self._references(row)[:1]) for row in self._in_order(most)]

    def in_full(self, most: int) -> list[Spectrum]:
        """Each with its explained peaks and its references, less weak matches with structures that are not shown."""
        candidates = self._evidence.candidates
        shown = {candidate[name] for candidate in candidates for name in ("smiles", "parent_smiles")}
        spectra = []
        for row in self._in_order(most):
            references = [
                reference
                for place, reference in enumerate(self._references(row))
                if place == 0 or reference["smiles"] in shown or reference["similarity"] >= _LEAST_TELLING_SIMILARITY
            ]
            spectrum = self._spectrum(row, references)
            spectrum["tolerance"] = self._tolerance(row)
            spectrum["explained"] = {str(candidate["rank"]): self._explain(row, candidate) for candidate in candidates}
            spectra.append(spectrum)
        return spectra


def most_for_each(counts: Array, total: int) -> int:
    """The largest limit on a molecule's spectra that keeps all within `total`. Each molecule gets at least one."""
    limits = range(1, int(counts.max(initial=1)) + 1)
    return max((limit for limit in limits if np.minimum(counts, limit).sum() <= total), default=1)
