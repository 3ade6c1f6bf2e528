"""Pairs of features that may be ions of one compound, each with its evidence against a chance meeting."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from casmi_eval.queries.ion_groups.features import Run
from casmi_eval.queries.ion_groups.ions import LEADING_ADDUCTS, Ion, ion_named, known_ions
from casmi_eval.queries.ion_groups.spreads import WIDEST_PPM, Matches, Spread, mass_matches, partner_mzs, ppm_in_da
from casmi_eval.support.arrays import Array

_FLANK_S = 120.0  # Chance is judged by the features up to this far from a lead.
_USUAL_MATCHES_PER_DA = 0.01  # between two features, for a run too small to tell
_LEAST_NEUTRAL_DA = 50.0
_SHOWN_IF_TRUE = 0.8  # the chance that an ion's MS/MS shows the lighter ion that it gives in the source
_LEAST_SHOWN_BY_CHANCE = 0.02
_SPECTRA_FOR_CHANCE = 2000
_DECOY_SHIFTS_DA = (-14.01565, 14.01565, 15.99491)  # from a monomer, to peaks that are as likely but mean nothing
_DEFAULT_ADDUCT_ODDS = 2.0
_SUGGESTED_ADDUCT_ODDS = 3000.0
_STATED_LINK_RATIO = 1000.0
_LARGEST_STATED_GROUP = 50


class Link(NamedTuple):
    lead: int
    lead_adduct: str
    partner: int
    adduct: str
    ratio: float  # Times the partner's share as this adduct, it gives the odds that the link is no chance.


def _shown_ratio(is_shown: Array, has_peaks: Array, chance: float) -> Array:
    chance = float(np.clip(chance, _LEAST_SHOWN_BY_CHANCE, _SHOWN_IF_TRUE))
    return np.where(has_peaks, np.where(is_shown, _SHOWN_IF_TRUE / chance, (1 - _SHOWN_IF_TRUE) / (1 - chance)), 1.0)


class Evidence:
    """What one run shows for the readings of its features."""

    def __init__(self, run: Run) -> None:
        self.run = run
        stated = sorted({feature.adduct_in_file for feature in run.features if feature.adduct_in_file})
        ions = known_ions() | {name: ion_named(name) for name in stated}
        self.ions = {name: ion for name, ion in ions.items() if ion.polarity in run.polarities}
        self._times_s = {sign: np.sort(run.times_s[run.polarities == sign]) for sign in (1, -1)}

    def _sample(self, polarity: int) -> Array:
        numbers = np.flatnonzero((self.run.polarities == polarity) & self.run.has_peaks)
        return numbers[:: 1 + len(numbers) // _SPECTRA_FOR_CHANCE]

    def _monomer_ratio(self, ion: Ion) -> Array:
        """A multimer falls apart into its monomer. One with a metal may keep it or not."""
        run, sample = self.run, self._sample(ion.polarity)
        plain = ion_named("[M+H]+" if ion.polarity > 0 else "[M-H]-")
        same_carrier = ion_named("[" + ion.name.lstrip("[0123456789"))
        monomer_mzs = [partner_mzs(run.mzs, ion, monomer) for monomer in (plain, same_carrier)]

        def shows_monomer(numbers: Array, shift_da: float) -> Array:
            return np.any([run.shows(numbers, mzs[numbers] + shift_da) for mzs in monomer_mzs], axis=0)

        n_decoys = sum(shows_monomer(sample, shift_da).sum() for shift_da in _DECOY_SHIFTS_DA)
        chance = n_decoys / (1 + len(sample) * len(_DECOY_SHIFTS_DA))
        return _shown_ratio(shows_monomer(np.arange(len(run)), 0.0), run.has_peaks, chance)

    @cached_property
    def shares(self) -> dict[str, Array]:
        """By adduct, each feature's chance to be that ion, before any other feature is looked at."""
        run = self.run
        weights = {}
        for name, ion in self.ions.items():
            is_heavy_enough = run.mzs > ion.adduct.precursor_mz(_LEAST_NEUTRAL_DA)
            weights[name] = ion.share * ((run.polarities == ion.polarity) & is_heavy_enough)
            if ion.adduct.multimer > 1:
                weights[name] *= self._monomer_ratio(ion)
        for number, feature in enumerate(run.features):
            if feature.suggested_adduct:
                weights[feature.suggested_adduct][number] *= _SUGGESTED_ADDUCT_ODDS
            elif feature.default_adduct:
                weights[feature.default_adduct][number] *= _DEFAULT_ADDUCT_ODDS
        totals = np.maximum(sum(weights.values()), np.finfo(float).tiny)
        is_stated = run.stated_adducts != ""
        return {name: np.where(is_stated, run.stated_adducts == name, own / totals) for name, own in weights.items()}

    @cached_property
    def _stated_groups(self) -> list[list[int]]:
        """As the program that picked the features has them."""
        sets = DisjointSet()
        for number, feature in enumerate(self.run.features):
            for link in feature.stated_links:
                sets.add(number)
                sets.add((feature.file, link))
                sets.merge(number, (feature.file, link))
        return sorted(sorted(member for member in members if isinstance(member, int)) for members in sets.subsets())

    @cached_property
    def _stated_group_of(self) -> Array:
        labels = np.arange(len(self.run))
        for members in self._stated_groups:
            labels[members] = members[0]
        return labels

    def _n_eluting(self, polarity: int, times_s: Array, reach_s: float) -> Array:
        own = self._times_s[polarity]
        return own.searchsorted(times_s + reach_s, "right") - own.searchsorted(times_s - reach_s)

    def coeluting(self, lead: Ion, partner: Ion, spread: Spread) -> tuple[Matches, Array]:
        """The matches that elute together, and how much likelier each is as a true pair than as a chance one.

        The same masses at other times give the rate of chance. So a difference that is common between compounds, such
        as water, counts for less, and so does a background ion that is found all along the run.
        """
        run, reach_ppm = self.run, min(spread.reach_ppm + abs(spread.offset_ppm), WIDEST_PPM)
        found = mass_matches(run, lead, partner, reach_ppm, _FLANK_S + abs(spread.offset_s))
        is_near = np.abs(found.delays_s - spread.offset_s) <= spread.reach_s
        near = found.where(is_near)
        if not len(near.leads):
            return near, np.empty(0)
        times_s = run.times_s[run.polarities == lead.polarity] + spread.offset_s
        times_s = np.concatenate([run.times_s[near.leads] + spread.offset_s, np.sort(times_s)])
        n_near = self._n_eluting(partner.polarity, times_s, spread.reach_s)
        n_apart = self._n_eluting(partner.polarity, times_s, _FLANK_S) - n_near
        own = slice(len(near.leads))
        usual_rate = _USUAL_MATCHES_PER_DA * 2 * reach_ppm * ppm_in_da(run.mzs[near.partners])
        run_rate = (1 + (~is_near).sum()) / (1 / usual_rate + n_apart[own.stop :].sum())
        n_matches_apart = np.bincount(found.leads[~is_near], minlength=len(run))[near.leads]
        own_rate = (1 + n_matches_apart) / (1 / run_rate + n_apart[own])
        chance_density = own_rate * np.maximum(n_near[own], 1) / (4 * spread.reach_s * reach_ppm)
        is_stated = self._stated_group_of[near.leads] == self._stated_group_of[near.partners]
        ratios = spread.abundance * spread.density(near) / chance_density
        return near, np.where(is_stated, np.maximum(ratios, 1.0) * _STATED_LINK_RATIO, ratios)

    def loss_ratios(self, matches: Matches, lead: Ion, partner: Ion) -> Array:
        """An ion that forms in the source shows in its parent's MS/MS. Many spectra show a loss of water anyway."""
        if not (len(matches.leads) and lead.can_turn_into(partner)):
            return np.ones(len(matches.leads))
        run, sample = self.run, self._sample(lead.polarity)
        gain_mz = partner.adduct.precursor_mz(0) - lead.adduct.precursor_mz(0)
        parents = matches.partners if gain_mz > 0 else matches.leads
        chance = run.shows(sample, run.mzs[sample] - abs(gain_mz)).sum() / (1 + len(sample))
        return _shown_ratio(run.shows(parents, run.mzs[parents] - abs(gain_mz)), run.has_peaks[parents], chance)

    def ion_pairs(self) -> Iterator[tuple[Ion, Ion]]:
        """A lead is a common ion, or one that the file states."""
        ions, stated = list(self.ions.values()), set(self.run.stated_adducts)
        for place, lead in enumerate(ions):
            if lead.name in LEADING_ADDUCTS or lead.name in stated:
                yield from ((lead, partner) for partner in ions[place + 1 :])

    def stated_links(self) -> Iterator[Link]:
        """Within the program's own groups, those whose adducts agree on a mass, however far apart they elute."""
        places = {name: place for place, name in enumerate(self.ions)}
        for members in self._stated_groups:
            readings = defaultdict(list)
            for number in members[:_LARGEST_STATED_GROUP]:
                feature = self.run.features[number]
                if adduct := feature.adduct_in_file:
                    readings[adduct].append((number, self.ions[adduct].adduct.neutral_mass_da(feature.mz)))
            for lead_adduct, adduct in permutations(readings, 2):
                if places[lead_adduct] < places[adduct]:
                    yield from (
                        Link(lead, lead_adduct, partner, adduct, _STATED_LINK_RATIO)
                        for lead, lead_da in readings[lead_adduct]
                        for partner, mass_da in readings[adduct]
                        if abs(mass_da - lead_da) <= WIDEST_PPM * 1e-6 * lead_da
                    )
