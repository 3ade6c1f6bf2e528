"""How much of a score rests on the order of candidates with equal scores."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from casmi_eval.chem.identity.keys import Identity
from casmi_eval.contest.judged_guesses import Attempt, first_right_ranks
from casmi_eval.contest.ranked_guesses import RankedGuesses
from casmi_eval.contest.scorer import Answers
from casmi_eval.ranking.table import reciprocal


@dataclass(frozen=True)
class Ties:
    k: int
    n_tied: int  # molecules whose answer has the score of a wrong guess
    mrr: float  # as ranked, with ties broken by a hash
    best_mrr: float
    worst_mrr: float
    molecules: pd.DataFrame  # molecule_id, rank, best_rank and worst_rank; NA where no guess is right

    def __str__(self) -> str:
        return (
            f"{self.n_tied} of {len(self.molecules)} answers tie with a wrong guess. MRR@{self.k} is {self.mrr:.3f} as "
            f"ranked, {self.best_mrr:.3f} at the best order of the ties and {self.worst_mrr:.3f} at the worst"
        )


def measure_ties(run: RankedGuesses, answers: Answers, *, k: int, identity: Identity, threads: int = 1) -> Ties:
    """Over all molecules of the solution. A ranking without scores has no ties."""
    attempts = {name: Attempt(tuple(row), run.guesses.get(name, [])) for name, row in answers.by_id.items()}
    ranks = dict(zip(attempts, first_right_ranks(list(attempts.values()), identity, threads), strict=True))
    best, worst = dict(ranks), dict(ranks)
    later: list[tuple[str, Attempt]] = []  # each guess that follows the first right one in its tie
    for name, rank in ranks.items():
        if rank is not None and name in run.scores:
            tie = np.flatnonzero(run.scores[name] == run.scores[name][rank - 1])
            best[name] = int(tie[0]) + 1
            later += [
                (name, Attempt(attempts[name].answers, [guess])) for guess in run.guesses[name][rank : tie[-1] + 1]
            ]
    # At the worst order, the wrong ones among those come first too.
    verdicts = first_right_ranks([attempt for _, attempt in later], identity, threads)
    for (name, _), verdict in zip(later, verdicts, strict=True):
        if verdict is None:
            worst[name] = (worst[name] or 0) + 1
    orders = {"rank": ranks, "best_rank": best, "worst_rank": worst}
    columns = {column: pd.array(list(order.values()), dtype="Int64") for column, order in orders.items()}
    molecules = pd.DataFrame({"molecule_id": list(ranks), **columns})
    mrr, best_mrr, worst_mrr = (float(reciprocal(molecules[column], k).mean()) for column in orders)
    return Ties(k, sum(best[name] != worst[name] for name in ranks), mrr, best_mrr, worst_mrr, molecules)
