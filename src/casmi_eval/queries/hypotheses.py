"""The neutral masses that a molecule may have. Each is a hypothesis, which gives every spectrum an adduct."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from math import isnan, log
from statistics import median_low
from typing import NamedTuple

import numpy as np

from casmi_eval.chem.adducts import parse_adduct
from casmi_eval.queries.query_spectra import QuerySpectra
from casmi_eval.settings import Pool
from casmi_eval.support.arrays import Array

# A model-written guess at how often each ion of a polarity is fragmented. A batch's own evidence corrects it.
_USUAL_SHARES = {
    "[M+H]+": 0.72,
    "[M+Na]+": 0.12,
    "[M+NH4]+": 0.06,
    "[M-H2O+H]+": 0.05,
    "[M+K]+": 0.02,
    "[M-H]-": 0.82,
    "[M+CH2O2-H]-": 0.1,
    "[M+Cl]-": 0.03,
}
_RARE_SHARE = 0.01
_SAME_PRECURSOR_DA = 0.5
_AGREEMENT_TOLERANCES = 1.5  # Two precursors' errors can add up.
_LEAST_RELATIVE_ODDS = 1e-3  # A hypothesis that hints make this much less likely than another is not tried.


def usual_share(adduct: str) -> float:
    return _USUAL_SHARES.get(adduct, _RARE_SHARE)


@dataclass(frozen=True)
class Hypothesis:
    """`adducts` and `masses_da` have a value for each of the molecule's spectra: "" and NaN for one left out."""

    adducts: Array
    masses_da: Array
    adduct: str  # of the molecule's first own spectrum that takes part
    is_stated: bool = False
    hint_odds: float = 1.0  # how much likelier the file's hints and the ion group make it

    @property
    def rows(self) -> Array:
        return np.flatnonzero(self.adducts != "")

    @property
    def neutral_da(self) -> float:
        """The lower median, so that a wrong stated adduct is outvoted and not averaged in."""
        return median_low(mass_da for mass_da in self.masses_da.tolist() if not isnan(mass_da))

    @property
    def log_prior(self) -> float:
        return log(usual_share(self.adduct) * self.hint_odds)

    def applied_to(self, query: QuerySpectra) -> QuerySpectra:
        return query.labelled(self.adducts)


class _Ion(NamedTuple):
    """One way to read one spectrum."""

    row: int
    adduct: str
    neutral_da: float


def _ions(query: QuerySpectra, row: int, adducts: Sequence[str]) -> Iterator[_Ion]:
    precursor_mz, polarity = float(query.spectra.precursor_mz[row]), int(query.spectra.polarity[row])
    hints = query.hints[row]
    listed = [] if hints.is_borrowed else [name for name in adducts if parse_adduct(name).charge * polarity > 0]
    names = list(dict.fromkeys([*listed, *hints.odds])) or ["[M+H]+" if polarity > 0 else "[M-H]-"]
    for name in names:
        neutral_da = parse_adduct(name).neutral_mass_da(precursor_mz)
        if neutral_da > 0:
            yield _Ion(row, name, neutral_da)


def _hypothesis_of(query: QuerySpectra, ions: Sequence[_Ion], *, is_stated: bool) -> Hypothesis:
    adducts, masses_da = np.full(len(query.hints), "", object), np.full(len(query.hints), np.nan)
    for ion in reversed(ions):
        adducts[ion.row], masses_da[ion.row] = ion.adduct, ion.neutral_da
    first = min(ions, key=lambda ion: (query.hints[ion.row].is_borrowed, ion.row))
    hint_odds = query.hints[first.row].odds.get(first.adduct, 1.0)
    return Hypothesis(adducts, masses_da, first.adduct, is_stated, hint_odds)


def _n_own_precursors(query: QuerySpectra, hypothesis: Hypothesis) -> int:
    """How many different ions of the molecule itself agree on the mass."""
    spectra = query.spectra
    rows = [row for row, adduct in enumerate(hypothesis.adducts) if adduct and not query.hints[row].is_borrowed]
    signed_mz = sorted(float(spectra.precursor_mz[row]) * int(spectra.polarity[row]) for row in rows)
    return 1 + sum(higher - lower > _SAME_PRECURSOR_DA for lower, higher in pairwise(signed_mz))


def hypotheses_of(query: QuerySpectra, pool: Pool) -> list[Hypothesis]:
    """List what the molecule may weigh: first as its stated adducts have it, if any is stated, then by falling prior.

    The others are the masses on which most of its precursors agree, under `pool.adducts` and the hinted adducts.
    """
    reach = _AGREEMENT_TOLERANCES * max(pool.tolerances_ppm) * 1e-6
    stated_adducts = query.conditions.adduct
    ions = [ion for row in range(len(stated_adducts)) for ion in _ions(query, row, pool.adducts)]

    def agree(first_da: float, second_da: float) -> bool:
        return abs(first_da - second_da) <= reach * first_da

    stated = [
        _Ion(row, adduct, parse_adduct(adduct).neutral_mass_da(query.spectra.precursor_mz[row]))
        for row, adduct in enumerate(stated_adducts)
        if adduct
    ]
    stated = [ion for ion in stated if ion.neutral_da > 0]
    taken_da, found, others = [ion.neutral_da for ion in stated], [], []
    if stated:
        unstated = [ion for ion in ions if not stated_adducts[ion.row]]
        joining = [ion for ion in unstated if any(agree(mass_da, ion.neutral_da) for mass_da in taken_da)]
        found.append(_hypothesis_of(query, stated + joining, is_stated=True))
    for lead in ions:
        if query.hints[lead.row].is_borrowed or any(agree(mass_da, lead.neutral_da) for mass_da in taken_da):
            continue
        taken_da.append(lead.neutral_da)
        agreeing = [ion for ion in ions if agree(lead.neutral_da, ion.neutral_da)]
        others.append(_hypothesis_of(query, agreeing, is_stated=False))
    n_precursors = [_n_own_precursors(query, other) for other in others]
    others = [other for other, count in zip(others, n_precursors, strict=True) if count == max(n_precursors)]
    others.sort(key=lambda other: (-other.log_prior, other.neutral_da))
    least_log_prior = others[0].log_prior + log(_LEAST_RELATIVE_ODDS) if others else 0.0
    return found + [other for other in others if other.log_prior >= least_log_prior]


def likeliest(query: QuerySpectra, pool: Pool) -> tuple[int, Hypothesis] | None:
    """Choose a hypothesis before any candidate is known: the stated one, or else by the prior and the formulas."""
    hypotheses = list(enumerate(hypotheses_of(query, pool)))
    if not hypotheses or hypotheses[0][1].is_stated or query.formulas is None:
        return next(iter(hypotheses), None)
    formulas = query.formulas
    return max(hypotheses, key=lambda each: each[1].log_prior + formulas.under(each[0]).log_evidence)


def masses_to_search(query: QuerySpectra, pool: Pool) -> tuple[list[float], list[float]]:
    """The neutral masses that are searched at once, and those that a stated adduct puts second."""
    if query.formulas is None:
        return query.masses_da(pool.adducts)
    hypotheses = hypotheses_of(query, pool)
    masses_da = [own.masses_da[own.rows].tolist() for own in hypotheses]
    n_first = 1 if hypotheses and hypotheses[0].is_stated else len(hypotheses)
    return list(chain(*masses_da[:n_first])), list(chain(*masses_da[n_first:]))
