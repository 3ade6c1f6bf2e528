"""Each molecule's shortlist of formulas under each hypothesis, with all that the ranking reads. It needs no model."""

from functools import cache
from hashlib import sha256
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.chem.adducts import PROTON_DA, parse_adduct
from casmi_eval.fragments.formulas.elements import ATOM_DA, BR, CL, SYMBOLS, UNSATURATION, H, masses_da
from casmi_eval.fragments.formulas.enumeration import formulas_of_mass
from casmi_eval.fragments.formulas.isotopes import isotope_scores
from casmi_eval.fragments.formulas.peaks import WINDOW_DA, WINDOW_PPM, NeutralPeaks, PeakIndex, index_of, pooled_peaks
from casmi_eval.fragments.formulas.subformulas import MEASURES, measure, rough_gains
from casmi_eval.fragments.ions import metal_shift_da
from casmi_eval.queries.failures import Failure, attempt_each
from casmi_eval.queries.hypotheses import Hypothesis, hypotheses_of
from casmi_eval.queries.query_set import BLIND, FITTED_PURPOSES, Query, QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries, QuerySpectra
from casmi_eval.settings import Pool
from casmi_eval.support.arrays import Array

MAX_LISTED, _MAX_TRIED = 60, 300
_PAIRED_NATS = 3.0
_STATED_LOG_PRIOR = 2.0
_MAX_RIVALS = 12  # of a hypothesis that is listed only to train on
_ROUGH_TRUST, _ONE_KEPT_FOR_ITS_PRIOR_IN = 0.8, 10
_MAX_ROUGH_GAP = 13.0  # A formula this many nats behind the best is not listed.
_ONE_TRAINED_IN = 4  # Of the molecules with the commonest adducts, so many give one lesson in choosing the adduct.
_COMMONEST_ADDUCTS = ("[M+H]+", "[M-H]-")
_COMPUTED_PPM, _ROUNDING_DA = 0.2, 0.00006  # A precursor this close to a formula may have been computed from it.
_SIMULATED_PPM, _SIMULATED_DEGREES = 1.5, 4

_OF_A_HYPOTHESIS = (
    "hypothesis",
    "is_asked",  # 0 if it is listed only to train on
    "log_prior",  # It only decides which formulas tell of the batch.
    "polarity",
    "n_peaks",  # effective, by their weights
    "has_metal",
    "has_carrier",  # whether the ion holds more than the molecule and a proton or a metal
    "has_loss",
    "bare_ion",  # the weight of the peak of the molecule without its carrier
    "carrier_ion",  # that of the carrier alone
    "beyond_bare",  # that of the peaks that are heavier than the molecule
)
_EXACT = ("neutral_da", "positive_da", "negative_da", "simulated_error_ppm")
_OF_A_FORMULA = ("isotope_score", *MEASURES)


class _IonParts(NamedTuple):
    """What an adduct means for the fragments."""

    metal_da: float
    carrier_da: float  # of the neutral that rides on the molecule, such as ammonia or a second molecule's adduct
    is_multimer: bool
    lost: Array  # the atoms that the molecule lost in the source
    allows_ions: bool  # The molecule must be a radical cation or a permanent ion.


@cache
def _ion_parts(name: str) -> _IonParts:
    adduct = parse_adduct(name)
    atoms = dict(adduct.atoms)
    counts = np.array([atoms.get(symbol, 0) for symbol in SYMBOLS])
    n_others = sum(count for symbol, count in atoms.items() if symbol not in SYMBOLS)
    is_odd = (counts @ UNSATURATION + n_others + adduct.charge) % 2 == 1
    counts[H] += n_others - adduct.charge
    has_gained = np.delete(counts, H).max() > 0
    lost = (-counts).clip(0) if np.delete(counts, H).min() < 0 else np.zeros_like(counts)
    carrier_da = float(counts @ ATOM_DA) if has_gained else 0.0
    return _IonParts(metal_shift_da(name), carrier_da, adduct.multimer > 1, lost, bool(is_odd))


class _Shortlist(NamedTuple):
    adduct: str
    counts: Array
    of_hypothesis: list[float]
    masses_da: list[float]  # the hypothesis's own, and as each polarity has it
    of_formulas: Array


def _weight_at(peaks: NeutralPeaks, neutral_da: float) -> float:
    reach_da = WINDOW_DA + 1e-6 * WINDOW_PPM * neutral_da
    gaps_da = peaks.neutral_da - neutral_da
    return float(peaks.weight[np.minimum(np.abs(gaps_da), np.abs(gaps_da - peaks.metal_da)) <= reach_da].sum())


def _adduct_signs(peaks: NeutralPeaks, ions: list[_IonParts], neutral_da: float) -> list[float]:
    """The values of `_OF_A_HYPOTHESIS` from `has_metal` on."""
    has_metal, has_loss = all(ion.metal_da for ion in ions), all(ion.lost.any() for ion in ions)
    if not all(ion.carrier_da or ion.is_multimer for ion in ions):
        return [has_metal, False, has_loss, 0.0, 0.0, 0.0]
    carrier_ion = _weight_at(peaks, ions[0].carrier_da) if ions[0].carrier_da else 0.0
    beyond_bare = peaks.weight[peaks.neutral_da - peaks.metal_da > neutral_da + 1.5 * PROTON_DA].sum()
    return [has_metal, True, has_loss, _weight_at(peaks, neutral_da), carrier_ion, beyond_bare]


def _halogen_gains(peaks: NeutralPeaks, counts: Array) -> Array:
    """What formulas with chlorine or bromine gain, before any peak is matched, if fragments seem to hold either."""
    n_pairs = np.count_nonzero(peaks.halogen_ratio > 0)
    return _PAIRED_NATS * np.sqrt(n_pairs) * (counts[:, CL] + counts[:, BR] > 0)


def _promising(priors: Array, gains: Array, count: int) -> Array:
    """The places of the best few, and of the likeliest before any peak is seen, in case that the peaks mislead."""
    rough = priors + gains
    least = rough.max(initial=-np.inf) - _MAX_ROUGH_GAP
    rough[np.argsort(-priors, kind="stable")[: count // _ONE_KEPT_FOR_ITS_PRIOR_IN]] = np.inf
    best = np.argsort(-rough, kind="stable")[:count]
    return best[rough[best] >= least]


def _lower_median(values: list[float]) -> float:
    return sorted(values)[(len(values) - 1) // 2] if values else np.nan


class _Lister:
    """Lists one molecule's formulas. Hypotheses that read its peaks alike share their index."""

    def __init__(self, query: QuerySpectra, tolerance_ppm: float) -> None:
        self._query, self._tolerance_ppm = query, tolerance_ppm
        self._indexed: dict[tuple[bytes, bytes], tuple[NeutralPeaks, PeakIndex]] = {}

    def _peaks(self, rows: Array, metals_da: Array) -> tuple[NeutralPeaks, PeakIndex]:
        key = rows.tobytes(), metals_da.tobytes()
        if key not in self._indexed:
            peaks = pooled_peaks(self._query.spectra.take(rows), metals_da)
            self._indexed[key] = peaks, index_of(peaks)
        return self._indexed[key]

    def _isotope_scores(self, counts: Array, hypothesis: Hypothesis, rows: Array) -> Array:
        """The mean over the ions, since several spectra often repeat one measurement."""
        patterns = {(hypothesis.adducts[row], self._query.hints[row].isotope_ratios) for row in rows}
        scores = [isotope_scores(counts, parse_adduct(name), ratios) for name, ratios in sorted(patterns) if ratios]
        return np.mean(scores, axis=0) if scores else np.zeros(len(counts))

    def shortlist(self, place: int, hypothesis: Hypothesis, *, is_asked: bool) -> _Shortlist:
        rows = hypothesis.rows
        neutral_da = _lower_median(hypothesis.masses_da[rows].tolist())
        # A spectrum whose stated adduct points to another mass was outvoted.
        rows = rows[np.abs(hypothesis.masses_da[rows] - neutral_da) <= 2e-6 * self._tolerance_ppm * neutral_da]
        ions, polarities = [_ion_parts(name) for name in hypothesis.adducts[rows]], self._query.spectra.polarity[rows]
        peaks, index = self._peaks(rows, np.array([ion.metal_da for ion in ions]))
        n_peaks = 1 / (peaks.weight**2).sum() if len(peaks.weight) else 0.0

        allows_ions = all(ion.allows_ions for ion in ions)
        counts, costs = formulas_of_mass(neutral_da, self._tolerance_ppm, allows_ions=allows_ions)
        remains = counts - np.minimum.reduce([ion.lost for ion in ions])
        isotopes = self._isotope_scores(counts, hypothesis, rows)
        priors, possible = isotopes - costs + _halogen_gains(peaks, counts), np.flatnonzero(remains.min(axis=1) >= 0)
        possible = possible[np.argsort(-priors[possible], kind="stable")[: _MAX_TRIED if is_asked else 4 * _MAX_RIVALS]]
        gains = _ROUGH_TRUST * (1 + np.sqrt(n_peaks)) * rough_gains(peaks, index, remains[possible])
        kept = possible[_promising(priors[possible], gains, MAX_LISTED if is_asked else _MAX_RIVALS)]

        polarity = np.sign(parse_adduct(hypothesis.adduct).charge)
        log_prior = _STATED_LOG_PRIOR if hypothesis.is_stated else hypothesis.log_prior
        by_polarity = [_lower_median(hypothesis.masses_da[rows[polarities == sign]].tolist()) for sign in (1, -1)]
        return _Shortlist(
            hypothesis.adduct,
            counts[kept],
            [place, is_asked, log_prior, polarity, n_peaks, *_adduct_signs(peaks, ions, neutral_da)],
            [neutral_da, *by_polarity],
            np.column_stack([isotopes[kept], measure(peaks, index, remains[kept])]).astype(np.float32),
        )


def _seed_of(query: Query) -> int:
    return int.from_bytes(sha256(query.molecule_id.encode()).digest()[:8])


def _hypotheses(spectra: QuerySpectra, pool: Pool, *, needs_others: bool) -> list[Hypothesis]:
    if all(spectra.conditions.adduct) and not needs_others:  # The others would take long, only to be dropped.
        first = hypotheses_of(spectra, pool.model_copy(update={"adducts": []}))[:1]
        if first and first[0].is_stated:
            return first
    return hypotheses_of(spectra, pool)


def _shortlists(query: Query, spectra: QuerySpectra, pool: Pool) -> list[_Shortlist]:
    stated, tries_all = spectra.conditions.adduct, pool.try_other_adducts == "always"
    is_drawn = not set(stated) <= set(_COMMONEST_ADDUCTS) or _seed_of(query) % _ONE_TRAINED_IN == 0
    has_rivals = is_drawn and query.purpose in FITTED_PURPOSES and query.molecule < BLIND
    hypotheses = _hypotheses(spectra, pool, needs_others=tries_all or has_rivals)
    lister = _Lister(spectra, max(pool.tolerances_ppm))
    if not hypotheses:
        return []
    first = hypotheses[0]
    n_asked = 1 if first.is_stated and not tries_all else len(hypotheses)
    lists = [lister.shortlist(place, hypotheses[place], is_asked=True) for place in range(n_asked)]
    if has_rivals:
        rivals = [place for place in range(n_asked, len(hypotheses)) if len(hypotheses[place].rows) == len(first.rows)]
        lists += [lister.shortlist(place, hypotheses[place], is_asked=False) for place in rivals]
    return lists


def _simulated_error_ppm(query: Query, lists: list[_Shortlist]) -> float:
    """An error for a panel molecule whose precursor may have been computed. No answer is needed to tell.

    A measured precursor that meets some formula by chance gets one too, which can only make a panel harder.
    """
    if query.purpose == "queries":
        return 0.0
    for own in lists:
        neutral_da = own.masses_da[0]
        if (np.abs(masses_da(own.counts) - neutral_da) <= _ROUNDING_DA + 1e-6 * _COMPUTED_PPM * neutral_da).any():
            return _SIMULATED_PPM * float(np.random.default_rng(_seed_of(query)).standard_t(_SIMULATED_DEGREES))
    return 0.0


def _table(by_molecule: dict[int, tuple[list[_Shortlist], float]]) -> pd.DataFrame:
    owned = [(molecule, own, error) for molecule, (lists, error) in sorted(by_molecule.items()) for own in lists]
    sizes = np.array([len(own.counts) for _, own, _ in owned], np.int64)

    def repeated(rows: list[list[float]], names: tuple[str, ...], kind: type) -> pd.DataFrame:
        return pd.DataFrame(np.array(rows, kind).reshape(-1, len(names)).repeat(sizes, axis=0), columns=list(names))

    def stacked(blocks: list[Array], names: tuple[str, ...], kind: type) -> pd.DataFrame:
        return pd.DataFrame(
            np.vstack([np.zeros((0, len(names))), *blocks], dtype=kind, casting="unsafe"), columns=list(names)
        )

    parts = [
        repeated([[molecule] for molecule, _, _ in owned], ("molecule",), np.int64),
        repeated([own.of_hypothesis for _, own, _ in owned], _OF_A_HYPOTHESIS, np.float32),
        repeated([[*own.masses_da, error] for _, own, error in owned], _EXACT, np.float64),
        stacked([own.counts for _, own, _ in owned], SYMBOLS, np.int16),
        stacked([own.of_formulas for _, own, _ in owned], _OF_A_FORMULA, np.float32),
    ]
    adducts = np.array([own.adduct for _, own, _ in owned], object).repeat(sizes)
    table = pd.concat(parts, axis=1).assign(adduct=pd.array(adducts, "str"))
    return table.astype({"hypothesis": np.int64, "is_asked": bool})


def list_formulas(
    queries: QuerySet, cleaned: CleanedQueries, pool: Pool, threads: int = 1
) -> tuple[pd.DataFrame, list[Failure]]:
    """Return a row for each molecule, hypothesis and formula, in that order, and the molecules that failed."""

    def work(query: Query) -> tuple[list[_Shortlist], float]:
        lists = _shortlists(query, cleaned.of(query), pool)
        return lists, _simulated_error_ppm(query, lists)

    by_molecule, failures = attempt_each("formula search", queries, work, threads, "Listing formulas")
    return _table(by_molecule), failures
