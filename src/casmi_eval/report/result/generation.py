"""What generated structures gain and cost, and where class 3 is lost."""

from typing import NamedTuple

import pandas as pd

from casmi_eval.assessment.summary import Metrics, Scores
from casmi_eval.contest.judged_guesses import LEFT_OUT, UNPARSEABLE

_OUTRANKED = (
    "misrouted_to_library",
    "misrouted_to_ranking",
    "beyond_cutoff",
    "outranked_by_isomer",
    "outranked_by_other",
    "displaced_by_wide",
    "wide_answer_held_back",
)
# By category, what became of an answer of class 3.
OUTCOMES = {
    "correct": "ranked first",
    **dict.fromkeys(_OUTRANKED, "outranked"),
    "proposal_cut": "generated, then cut",
    "edit_not_made": "edit not made",
    "no_seed_in_reach": "no seed within reach",
    **dict.fromkeys(
        ("no_usable_spectrum", "not_in_database", "outside_mass_window", "cut_from_pool", "not_in_pool"),
        "lost otherwise",
    ),
    **dict.fromkeys(("cut_by_formula", "cut_from_wide_pool", LEFT_OUT, UNPARSEABLE), "lost otherwise"),
}


class Outcome(NamedTuple):
    label: str
    n: int
    mrr_lost: float  # of class 3's own MRR


def gains(metrics: Metrics) -> dict[str, Scores]:
    """By group of molecules, the scores that show what generated structures gain and cost. Empty without any."""
    if metrics.get("known_only_mrr") is None:
        return {}
    classes = {f"Class {level}": scores for level, scores in metrics["by_class"].items()}
    reach = metrics["by_slice"].get("class 3", {})
    class3 = {f"Class 3: {level}": scores for level, scores in reach.items() if "edit" in level}
    return {**classes, **class3, "All": metrics}


def class3_outcomes(molecules: pd.DataFrame) -> list[Outcome]:
    """Their losses add up to 1 less the MRR of class 3. Empty without that class."""
    if "novelty_class" not in molecules:
        return []
    class3 = molecules[molecules["novelty_class"].isin([3])]
    labels, lost = class3["category"].map(OUTCOMES), 1 - class3["reciprocal_rank"]
    return [
        Outcome(label, int((labels == label).sum()), float(lost[labels == label].sum()) / len(class3))
        for label in dict.fromkeys(OUTCOMES.values())
        if len(class3)
    ]
