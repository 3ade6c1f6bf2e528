"""From links to compounds: the likeliest grouping, and for each feature the groupings that differ from it there.

A grouping's weight is the product of its groups' odds against their features being unrelated.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from heapq import heapify, heappop, heappush
from math import exp, inf, log
from typing import NamedTuple

from casmi_eval.queries.ion_groups.links import Link
from casmi_eval.support.arrays import Array

# The chance that a link misleads in a way that the run's rates do not show, as between two compounds of one peak.
_DOUBT_OF_A_LINK = 0.03


class Member(NamedTuple):
    feature: int
    adduct: str
    log_share: float
    log_ratio: float  # of its link to the lead; infinite for the lead


Group = list[Member]  # with the lead first


class Reading(NamedTuple):
    """The probabilities of what one feature is. They sum to 1."""

    alone: float  # that it is no other feature's companion
    linked: dict[str, float]  # by adduct


def _log_odds(members: Group) -> float:
    """One member sets the mass and the time, so its closeness to the others is no evidence."""
    if len(members) < 2:
        return 0.0
    return sum(member.log_share for member in members) + sum(sorted(member.log_ratio for member in members)[:-1])


def _gain(member: Member) -> float:
    return member.log_share + member.log_ratio


def _chosen(required: Group, others: Iterable[Member]) -> Group:
    """Add those that raise the odds, one for each ion. `others` come by falling gain."""
    members = list(required)
    for other in others:
        if _gain(other) > 0 and all(other.adduct != each.adduct and other.feature != each.feature for each in members):
            members.append(other)
    return members


def _candidates(links: Iterable[Link], shares: Mapping[str, Array]) -> list[Group]:
    """For each reading of a lead, all the features that might join it."""
    by_lead: defaultdict[tuple[int, str], Group] = defaultdict(list)
    for link in links:
        member = Member(link.partner, link.adduct, log(shares[link.adduct][link.partner]), log(link.ratio))
        by_lead[link.lead, link.lead_adduct].append(member)
    return [
        [Member(lead, adduct, log(shares[adduct][lead]), inf), *sorted(partners, key=_gain, reverse=True)]
        for (lead, adduct), partners in sorted(by_lead.items())
    ]


def _likeliest_groups(candidates: list[Group]) -> list[Group]:
    """Take the group with the best odds, again and again, from the features that are still free."""
    taken: set[int] = set()
    groups = []

    def best_of(number: int) -> Group:
        lead, *partners = candidates[number]
        return [] if lead.feature in taken else _chosen([lead], (one for one in partners if one.feature not in taken))

    waiting = [(-_log_odds(best_of(number)), number) for number in range(len(candidates))]
    heapify(waiting)
    while waiting:
        cost, number = heappop(waiting)
        group = best_of(number)
        log_odds = _log_odds(group)
        if log_odds <= 0:
            continue
        if log_odds < -cost:
            heappush(waiting, (-log_odds, number))
        else:
            groups.append(group)
            taken.update(member.feature for member in group)
    return groups


class Compounds:
    def __init__(self, links: Iterable[Link], shares: Mapping[str, Array]) -> None:
        candidates = _candidates(links, shares)
        self.groups = _likeliest_groups(candidates)
        self._group_of = {member.feature: number for number, group in enumerate(self.groups) for member in group}
        self._log_odds = list(map(_log_odds, self.groups))
        # By feature and adduct, the log weight of the best grouping that reads it so, against the likeliest one's.
        self._log_weights: defaultdict[int, dict[str, float]] = defaultdict(dict)
        for group in self.groups:
            self._credit(group)
        for lead, *partners in candidates:
            for partner in partners:
                open_groups = (None, self._group_of.get(lead.feature), self._group_of.get(partner.feature))
                others = (other for other in partners if self._group_of.get(other.feature) in open_groups)
                self._credit(_chosen([lead, partner], others))

    def _log_loss(self, features: set[int]) -> float:
        """What the likeliest grouping loses if these leave their groups."""
        loss = 0.0
        for number in sorted({self._group_of[feature] for feature in features if feature in self._group_of}):
            rest = [member for member in self.groups[number] if member.feature not in features]
            loss += self._log_odds[number] - max(0.0, _log_odds(rest))
        return loss

    def _credit(self, group: Group) -> None:
        log_weight = _log_odds(group) - self._log_loss({member.feature for member in group})
        for member in group:
            own = self._log_weights[member.feature]
            own[member.adduct] = max(log_weight, own.get(member.adduct, -inf))

    def reading_of(self, feature: int) -> Reading:
        log_weights = self._log_weights.get(feature)
        if not log_weights:
            return Reading(1.0, {})
        log_alone = -self._log_loss({feature})
        highest = max(log_alone, *log_weights.values())
        weights = {adduct: exp(log_weight - highest) for adduct, log_weight in log_weights.items()}
        n_links = len(self.groups[self._group_of[feature]]) - 1 if feature in self._group_of else 1
        trust = 1 - _DOUBT_OF_A_LINK / n_links**2
        total = exp(log_alone - highest) + sum(weights.values())
        linked = {adduct: trust * weight / total for adduct, weight in weights.items()}
        return Reading(1 - sum(linked.values()), linked)
