"""What each feature of a run may be, with the probability of each adduct."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from casmi_eval.chem.adducts import isotope_peak_of
from casmi_eval.queries.hypotheses import usual_share
from casmi_eval.queries.ion_groups.compounds import Compounds, Reading
from casmi_eval.queries.ion_groups.features import Run
from casmi_eval.queries.ion_groups.ions import LEADING_ADDUCTS, ion_named
from casmi_eval.queries.ion_groups.links import Evidence, Link
from casmi_eval.queries.ion_groups.spreads import ISOTOPE_SHARE, Spread, Spreads
from casmi_eval.support.arrays import Array

# By heavy atom and its count, the share of features that have such a peak as a feature too.
_ISOTOPE_SHARES = {("i", 1): ISOTOPE_SHARE, ("i", 2): 0.003, ("i37Cl", 1): 0.005, ("i81Br", 1): 0.002}
_ODDS_OF_A_MARKED_ISOTOPE = 10.0  # where the file or its MS1 scan says that a feature is one
_SUREST_ISOTOPE = 0.99
_LEAST_LINK_ODDS = 0.01
_LEAST_HINTED = 0.02  # An uncommon adduct with a lower probability is not worth a search.
_LEAST_ODDS_TOLD = 1.2


class _Isotope(NamedTuple):
    """A feature as an isotope peak."""

    odds: float
    parent: int | None  # None if the lighter peak is no feature
    kind: str
    n_atoms: int

    @property
    def probability(self) -> float:
        return min(self.odds / (1 + self.odds), _SUREST_ISOTOPE)


def _isotope_links(evidence: Evidence, spread: Spread) -> Iterator[tuple[int, _Isotope]]:
    for name, ((kind, n_atoms), share) in product(("[M+H]+", "[M-H]-"), _ISOTOPE_SHARES.items()):
        heavy = ion_named(isotope_peak_of(name, kind, n_atoms))
        matches, ratios = evidence.coeluting(ion_named(name), heavy, spread)
        for parent, number, ratio in zip(matches.leads.tolist(), matches.partners.tolist(), ratios, strict=True):
            yield number, _Isotope(share * ratio, parent, kind, n_atoms)


def _isotopes(evidence: Evidence, spreads: Spreads | None) -> dict[int, _Isotope]:
    """By feature, the likeliest way in which it is an isotope peak. A stated adduct is none."""
    features = evidence.run.features
    isotopes = {
        number: _Isotope(_ODDS_OF_A_MARKED_ISOTOPE, None, "i", feature.isotope_peak)
        for number, feature in enumerate(features)
        if feature.isotope_peak
    }
    for number, isotope in _isotope_links(evidence, spreads.isotopes) if spreads else ():
        odds = isotope.odds * (_ODDS_OF_A_MARKED_ISOTOPE if features[number].isotope_peak else 1.0)
        if number not in isotopes or odds > isotopes[number].odds:
            isotopes[number] = isotope._replace(odds=odds)
    return {number: isotope for number, isotope in isotopes.items() if not features[number].stated_adduct}


def _links(evidence: Evidence, spreads: Spreads, is_monoisotopic: Array) -> Iterator[Link]:
    shares = evidence.shares
    for lead, partner in evidence.ion_pairs():
        matches, ratios = evidence.coeluting(lead, partner, spreads.between(lead, partner))
        ratios = ratios * evidence.loss_ratios(matches, lead, partner)
        odds = ratios * shares[lead.name][matches.leads] * shares[partner.name][matches.partners]
        is_kept = (odds >= _LEAST_LINK_ODDS) & is_monoisotopic[matches.leads] & is_monoisotopic[matches.partners]
        kept = (column[is_kept].tolist() for column in (matches.leads, matches.partners, ratios))
        for first, second, ratio in zip(*kept, strict=True):
            yield Link(first, lead.name, second, partner.name, ratio)
    for link in evidence.stated_links():
        is_possible = shares[link.lead_adduct][link.lead] and shares[link.adduct][link.partner]
        if is_possible and is_monoisotopic[link.lead] and is_monoisotopic[link.partner]:
            yield link


class Readings:
    """Without `spreads` no features are linked, and only what each shows by itself counts."""

    def __init__(self, run: Run, spreads: Spreads | None) -> None:
        self.run, evidence = run, Evidence(run)
        isotopes = _isotopes(evidence, spreads)
        is_monoisotopic = np.ones(len(run), bool)
        is_monoisotopic[[number for number, isotope in isotopes.items() if isotope.odds > 1]] = False
        compounds = Compounds(_links(evidence, spreads, is_monoisotopic) if spreads else [], evidence.shares)
        self.leads = list(range(len(run)))  # of each feature's group
        self.adducts: dict[int, str] = {}  # in the likeliest grouping, of the monoisotopic ions that are linked
        for group in compounds.groups:
            for member in group:
                self.leads[member.feature], self.adducts[member.feature] = group[0].feature, member.adduct
        self._names = list(evidence.shares)
        self._shares = np.array(list(evidence.shares.values())).T
        self.probabilities: list[dict[str, float]] = []  # by feature and adduct
        for number in range(len(run)):  # by m/z, so a parent comes before its isotope peaks
            own = self._probabilities(number, compounds.reading_of(number))
            if isotope := isotopes.get(number):
                own = self._with_isotope(own, isotope)
                if isotope.parent is not None and not is_monoisotopic[number]:
                    self.leads[number] = self.leads[isotope.parent]
            self.probabilities.append(own)

    def _probabilities(self, number: int, reading: Reading) -> dict[str, float]:
        shares = zip(self._names, self._shares[number].tolist(), strict=True)
        every = {name: reading.alone * share + reading.linked.get(name, 0.0) for name, share in shares if share}
        # An uncommon adduct needs some evidence of its own.
        return {
            name: probability
            for name, probability in every.items()
            if name in LEADING_ADDUCTS or probability >= max(_LEAST_HINTED, 2 * ion_named(name).share)
        }

    def _with_isotope(self, own: dict[str, float], isotope: _Isotope) -> dict[str, float]:
        mixed = {name: probability * (1 - isotope.probability) for name, probability in own.items()}
        for name, probability in (own if isotope.parent is None else self.probabilities[isotope.parent]).items():
            if probability * isotope.probability >= _LEAST_HINTED:
                mixed[isotope_peak_of(name, isotope.kind, isotope.n_atoms)] = probability * isotope.probability
        return mixed

    def odds_of(self, number: int) -> dict[str, float]:
        """By adduct, against its usual share. The least likely of the common adducts has 1, as all unlisted ones do."""
        odds = {name: probability / usual_share(name) for name, probability in self.probabilities[number].items()}
        unit = min((odds[name] for name in LEADING_ADDUCTS if name in odds), default=1.0)
        told = {name: own / unit for name, own in odds.items()}
        return {name: own for name, own in told.items() if name not in LEADING_ADDUCTS or own >= _LEAST_ODDS_TOLD}
