"""How closely the ions of one compound agree in a run, in time and mass, and how common such ions are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import binom

from casmi_eval.chem.adducts import isotope_peak_of
from casmi_eval.queries.ion_groups.features import Run
from casmi_eval.queries.ion_groups.ions import Ion, ion_named
from casmi_eval.support.arrays import Array

ISOTOPE_SHARE = 0.1  # of features whose 13C peak is a feature too, if the abundance is 1
WIDEST_PPM = 20.0  # Wider links would not agree on a neutral mass when candidates are searched.
_WIDEST_S = 30.0
_LEAST_MZ_OF_PPM = 200.0  # Below it, errors no longer shrink with the mass.
_REACH_SCALES = 6.0
_USUAL_S, _BOUNDS_S = 2.0, (0.4, 5.0)
_USUAL_PPM, _BOUNDS_PPM = 2.5, (0.7, 7.0)
_PRIOR_PAIRS = 2.0  # The usual values count for this many pairs.
_MOST_ABUNDANCE = 3.0
_ROUNDS = 30
_TIGHT_S, _TIGHT_PPM, _SIGNIFICANCE = 4.0, 10.0, 1e-3
_LEAST_PAIRS_FOR_OFFSET = 5
_COMMON_PAIRS = [
    *(("[M+H]+", other) for other in ("[M+Na]+", "[M+NH4]+", "[M-H2O+H]+", "[M+K]+", "[2M+H]+", "[2M+Na]+")),
    *(("[M-H]-", other) for other in ("[M+CH2O2-H]-", "[M+Cl]-", "[2M-H]-", "[M+C2H4O2-H]-", "[2M+Na-2H]-")),
]


class Matches(NamedTuple):
    """Pairs of features whose masses fit a pair of ions, at any times."""

    leads: Array
    partners: Array
    errors_ppm: Array
    delays_s: Array

    def where(self, chosen: Array) -> "Matches":
        return Matches(*(column[chosen] for column in self))


def ppm_in_da(mzs: Array) -> Array:
    one_ppm_da: Array = np.maximum(mzs, _LEAST_MZ_OF_PPM) * 1e-6
    return one_ppm_da


def partner_mzs(lead_mzs: Array, lead: Ion, partner: Ion) -> Array:
    at_zero, at_one = (partner.adduct.precursor_mz(lead.adduct.neutral_mass_da(mz)) for mz in (0.0, 1.0))
    return at_zero + (at_one - at_zero) * lead_mzs


def mass_matches(run: Run, lead: Ion, partner: Ion, reach_ppm: float, reach_s: float) -> Matches:
    leads, others = (np.flatnonzero(run.polarities == ion.polarity) for ion in (lead, partner))
    expected_mzs, mzs = partner_mzs(run.mzs[leads], lead, partner), run.mzs[others]
    one_ppm_da = ppm_in_da(expected_mzs)
    starts = mzs.searchsorted(expected_mzs - reach_ppm * one_ppm_da)
    counts = mzs.searchsorted(expected_mzs + reach_ppm * one_ppm_da) - starts
    owners = np.repeat(np.arange(len(leads)), counts)
    partners = others[np.arange(len(owners)) + np.repeat(starts - counts.cumsum() + counts, counts)]
    delays_s = run.times_s[partners] - run.times_s[leads[owners]]
    near = np.flatnonzero(np.abs(delays_s) <= reach_s)
    owners, partners = owners[near], partners[near]
    errors_ppm = (run.mzs[partners] - expected_mzs[owners]) / one_ppm_da[owners]
    found = Matches(leads[owners], partners, errors_ppm, delays_s[near])
    may_cross_files = lead.polarity != partner.polarity
    is_one_file = run.files[found.leads] == run.files[found.partners]
    return found.where((found.leads != found.partners) & (is_one_file | may_cross_files))


def _density(values: Array, scale: float) -> Array:
    """Student's t with 3 degrees of freedom: weak ions stray much farther than strong ones."""
    density: Array = 6 * np.sqrt(3) / (np.pi * (3 + (values / scale) ** 2) ** 2 * scale)
    return density


def _refitted(values: Array, weights: Array, scale: float, usual: float, bounds: tuple[float, float]) -> float:
    squares = weights * values**2 * 4 / (3 + (values / scale) ** 2)
    return float(np.clip(np.sqrt((squares.sum() + _PRIOR_PAIRS * usual**2) / (weights.sum() + _PRIOR_PAIRS)), *bounds))


class Spread(NamedTuple):
    scale_s: float = _USUAL_S
    scale_ppm: float = _USUAL_PPM
    abundance: float = 1.0  # the number of true pairs, over what the ions' shares predict
    offset_s: float = 0.0
    offset_ppm: float = 0.0

    @property
    def reach_s(self) -> float:
        return _REACH_SCALES * self.scale_s

    @property
    def reach_ppm(self) -> float:
        return min(_REACH_SCALES * self.scale_ppm, WIDEST_PPM)

    def density(self, matches: Matches) -> Array:
        """Of true pairs, per second and ppm."""
        in_time = _density(matches.delays_s - self.offset_s, self.scale_s)
        density: Array = in_time * _density(matches.errors_ppm - self.offset_ppm, self.scale_ppm)
        return density


def _fitted(matches: Matches, start: Spread) -> tuple[Spread, Array]:
    """Also each match's chance to be true. The others fit by formula at any time, or by chance at any mass too."""
    spread, counts = start, np.ones(3)
    delays_s, errors_ppm = matches.delays_s - start.offset_s, matches.errors_ppm - start.offset_ppm
    for _ in range(_ROUNDS):
        by_formula = _density(errors_ppm, spread.scale_ppm) / (2 * _WIDEST_S)
        by_chance = np.full(len(delays_s), 1 / (4 * _WIDEST_S * WIDEST_PPM))
        weights = counts[:, None] * np.array([spread.density(matches), by_formula, by_chance])
        weights /= weights.sum(axis=0)
        counts = weights.sum(axis=1) + 1
        spread = spread._replace(
            scale_s=_refitted(delays_s, weights[0], spread.scale_s, _USUAL_S, _BOUNDS_S),
            scale_ppm=_refitted(errors_ppm, weights[0], spread.scale_ppm, _USUAL_PPM, _BOUNDS_PPM),
        )
    return spread, weights[0]


def _with_abundance(spread: Spread, n_true: float, n_expected: float) -> Spread:
    return spread._replace(abundance=min((n_true + _PRIOR_PAIRS) / (n_expected + _PRIOR_PAIRS), _MOST_ABUNDANCE))


def _joined(run: Run, pairs: Sequence[tuple[Ion, Ion]]) -> Matches:
    found = [mass_matches(run, lead, partner, WIDEST_PPM, _WIDEST_S) for lead, partner in pairs]
    return Matches(*map(np.concatenate, zip(*found, strict=True)))


def _exceed_chance(matches: Matches) -> bool:
    """Whether more of the matches elute together than their times elsewhere in the window predict."""
    delays_s = np.abs(matches.delays_s[np.abs(matches.errors_ppm) <= _TIGHT_PPM])
    n_tight = int((delays_s <= _TIGHT_S).sum())
    return bool(binom.sf(n_tight - 1, len(delays_s), _TIGHT_S / _WIDEST_S) < _SIGNIFICANCE)


def _across_polarities(run: Run) -> Spread:
    """Two injections may differ in time and in calibration."""
    positive, negative = ion_named("[M+H]+"), ion_named("[M-H]-")
    matches, start = _joined(run, [(positive, negative)]), Spread()
    delays_s = np.sort(matches.delays_s)
    n_within = delays_s.searchsorted(delays_s + 2 * _TIGHT_S) - np.arange(len(delays_s))
    if n_within.max(initial=0) >= _LEAST_PAIRS_FOR_OFFSET:
        middle_s = delays_s[n_within.argmax()] + _TIGHT_S
        densest = matches.where(np.abs(matches.delays_s - middle_s) <= _TIGHT_S)
        if _exceed_chance(matches._replace(delays_s=matches.delays_s - middle_s)):
            start = Spread(offset_s=float(np.median(densest.delays_s)), offset_ppm=float(np.median(densest.errors_ppm)))
    spread, chances = _fitted(matches, start)
    n_fewer = min((run.polarities > 0).sum(), (run.polarities < 0).sum())
    return _with_abundance(spread, chances.sum(), n_fewer * positive.share * negative.share)


class Spreads(NamedTuple):
    adducts: Spread
    isotopes: Spread
    across: Spread  # from a positive ion to a negative one
    is_significant: bool  # whether ions that fit by mass elute together more often than chance has it

    def between(self, lead: Ion, partner: Ion) -> Spread:
        if lead.polarity == partner.polarity:
            return self.adducts
        across = self.across
        return across._replace(offset_s=lead.polarity * across.offset_s, offset_ppm=lead.polarity * across.offset_ppm)


def spreads_of(run: Run) -> Spreads:
    pairs = [(ion_named(lead), ion_named(partner)) for lead, partner in _COMMON_PAIRS]
    isotope_pairs = [(ion_named(name), ion_named(isotope_peak_of(name, "i"))) for name in ("[M+H]+", "[M-H]-")]
    adducts, isotopes = _joined(run, pairs), _joined(run, isotope_pairs)
    both = Matches(*map(np.concatenate, zip(adducts, isotopes, strict=True)))
    spread, chances = _fitted(both, Spread())
    of_adducts, of_isotopes = np.split(chances, [len(adducts.leads)])
    n_expected = sum((run.polarities == lead.polarity).sum() * lead.share * partner.share for lead, partner in pairs)
    # Standards that were infused, or injected without a column, all have one time.
    first_s, last_s = np.quantile(run.times_s, [0.1, 0.9])
    return Spreads(
        _with_abundance(spread, of_adducts.sum(), n_expected),
        _with_abundance(spread, of_isotopes.sum(), len(run) * ISOTOPE_SHARE),
        _across_polarities(run),
        is_significant=bool(last_s - first_s > _WIDEST_S) and _exceed_chance(both),
    )
