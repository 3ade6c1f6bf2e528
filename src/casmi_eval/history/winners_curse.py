"""How much of the best of several scores on the same molecules is owed to picking the best.

The answers are drawn anew, the same for all tries, and each try's score moves by its luck in that draw. The luckiest
try's luck, averaged over the draws, is what a choice among equally good tries adds. Tries that are alike move together,
and so add little. A try that is clearly below the best could not have won, and is no part of the choice.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from casmi_eval.comparison.verdict import ALPHA
from casmi_eval.measures.significance import MIN_GROUPS, Groups, group_totals, resampled_totals

_N_RESAMPLES = 1_000
Floats = NDArray[np.float64]


class Curse(NamedTuple):
    n_distinct: int  # tries whose results differ
    n_independent: float  # so many unrelated tries would have as much luck as all of these
    n_contenders: int  # distinct tries that cannot be told from the best, which is among them
    lead: float  # of the best over the mean of the distinct tries
    luck: float  # the part of the best score that the choice explains


def _resampled_luck(values: Floats, groups: Groups, seed: int) -> Floats:
    """A row for each draw and a column for each try: the score in that draw, less the try's own."""
    totals = np.array([group_totals(row - row.mean(), groups) for row in values])
    sizes = np.unique(groups, return_counts=True)[1]
    drawn = resampled_totals(np.vstack([totals, sizes]), _N_RESAMPLES, seed)
    return drawn[:, :-1] / drawn[:, -1:]


def _luck_of_the_luckiest(luck: Floats) -> float:
    """The tries' mean luck is 0 in the long run. To take it off removes only the noise of the draws."""
    return float((luck.max(axis=1) - luck.mean(axis=1)).mean())


def _contenders(scores: Floats, luck: Floats) -> NDArray[np.bool_]:
    """The best was picked after looking, so the bound holds for all pairs of tries at once."""
    best, n_ordered_pairs = scores.argmax(), len(scores) * (len(scores) - 1)
    standard_errors = (luck - luck[:, [best]]).std(axis=0)
    return np.asarray(scores[best] - scores <= NormalDist().inv_cdf(1 - ALPHA / n_ordered_pairs) * standard_errors)


def _luck_of_the_choice(scores: Floats, luck: Floats) -> float:
    """Of the contenders. They are taken to be equally good, unless the best leads them by more than luck would."""
    luck = luck - luck.mean(axis=1, keepdims=True)
    lead = max(0.0, float(scores.max() - scores.mean()))
    if lead <= np.quantile(luck.max(axis=1), 1 - ALPHA):
        return min(_luck_of_the_luckiest(luck), lead)  # Their mean is then the truth, so only the lead can be luck.
    winners = (scores + luck).argmax(axis=1)
    return max(0.0, float(luck[np.arange(len(luck)), winners].mean()))


def _n_independent(luck: Floats) -> float:
    """Blom's approximation of the largest of n normal values, solved for n."""
    spread = float(luck.std(axis=0).mean())
    if spread == 0:
        return 1.0
    share_below = NormalDist().cdf(_luck_of_the_luckiest(luck) / spread)
    n_tries = luck.shape[1]
    return float(min(n_tries, (0.375 + 0.25 * share_below) / (1 - share_below)) if share_below < 1 else n_tries)


def winners_curse(values: Floats, groups: Groups, seed: int = 0) -> Curse | None:
    """`values` has a row for each try and a column for each molecule. None if there are too few answers to draw."""
    if len(np.unique(groups)) < MIN_GROUPS:
        return None
    values = np.array([np.frombuffer(row) for row in sorted({row.tobytes() for row in values})])
    if len(values) == 1:
        return Curse(n_distinct=1, n_independent=1.0, n_contenders=1, lead=0.0, luck=0.0)
    scores, luck = values.mean(axis=1), _resampled_luck(values, groups, seed)
    contenders = _contenders(scores, luck)
    return Curse(
        n_distinct=len(values),
        n_independent=_n_independent(luck),
        n_contenders=int(contenders.sum()),
        lead=max(0.0, float(scores.max() - scores.mean())),
        luck=_luck_of_the_choice(scores[contenders], luck[:, contenders]),
    )
