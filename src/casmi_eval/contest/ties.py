"""How much of a score rests on the order of candidates with equal scores."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from casmi_eval.chem.identity.keys import Identity
from casmi_eval.contest.judged_guesses import Attempt, first_right_ranks
from casmi_eval.contest.ranked_guesses import RankedGuesses
from casmi_eval.ranking.table import reciprocal

# The answer's rank with its tie in the best and in the worst order. Only a ranking by scores has these columns.
BEST_RANK, WORST_RANK = "best_rank", "worst_rank"


class Ties(TypedDict):
    n_tied: int  # molecules whose answer has the score of a wrong guess
    best_mrr: float
    worst_mrr: float


def measure_ties(
    run: RankedGuesses, answers: Mapping[str, Sequence[str]], ranks: Mapping[str, int | None], identity: Identity
) -> dict[str, Any]:
    """Columns for the molecules of `ranks`, which are as ranked: `tied` and, if the run has scores, the two bounds."""
    if not run.scores:
        return {"tied": False}
    best, worst = dict(ranks), dict(ranks)
    later: list[tuple[str, Attempt]] = []  # each guess that follows the first right one in its tie
    for name, rank in ranks.items():
        if rank is not None and name in run.scores:
            tie = np.flatnonzero(run.scores[name] == run.scores[name][rank - 1])
            best[name] = int(tie[0]) + 1
            later += [(name, Attempt(tuple(answers[name]), [guess])) for guess in run.guesses[name][rank : tie[-1] + 1]]
    # At the worst order, the wrong ones among those come first too.
    verdicts = first_right_ranks([attempt for _, attempt in later], identity)
    for (name, _), verdict in zip(later, verdicts, strict=True):
        if verdict is None:
            worst[name] = (worst[name] or 0) + 1
    return {
        "tied": [best[name] != worst[name] for name in ranks],
        BEST_RANK: pd.array(list(best.values()), dtype="Int64"),
        WORST_RANK: pd.array(list(worst.values()), dtype="Int64"),
    }


def reciprocal_rank_bounds(molecules: pd.DataFrame, k: int) -> tuple[np.ndarray, np.ndarray]:
    """At the worst and at the best order of the ties. Without scores, both are as ranked."""
    if BEST_RANK not in molecules:
        as_ranked = molecules["reciprocal_rank"].to_numpy(float)
        return as_ranked, as_ranked
    return reciprocal(molecules[WORST_RANK], k), reciprocal(molecules[BEST_RANK], k)


def ties_of(molecules: pd.DataFrame, k: int) -> Ties | None:
    """None for a ranking that does not tell which guesses tie."""
    if BEST_RANK not in molecules:
        return None
    worst, best = reciprocal_rank_bounds(molecules, k)
    return {"n_tied": int(molecules["tied"].sum()), "best_mrr": float(best.mean()), "worst_mrr": float(worst.mean())}


def ties_in_words(ties: Ties | None) -> str:
    """Empty if no answer ties."""
    if not ties or not ties["n_tied"]:
        return ""
    answers = "1 answer ties" if ties["n_tied"] == 1 else f"{ties['n_tied']:,} answers tie"
    return (
        f"{answers} with a wrong guess: MRR is {ties['best_mrr']:.3f} at the best order of the ties, "
        f"and {ties['worst_mrr']:.3f} at the worst"
    )
