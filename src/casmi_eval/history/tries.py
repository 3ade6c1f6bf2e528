"""The versions, of any method, that were scored on one panel or solution, and the best of them."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.assessment.answer_groups import answer_groups
from casmi_eval.assessment.molecule_columns import column_or_empty
from casmi_eval.comparison.pairing import are_different_panels, common_ids, with_normal_ids
from casmi_eval.history.versions import PANEL, PANEL_ESTIMATE, QUERIES, Version
from casmi_eval.history.winners_curse import Curse, winners_curse
from casmi_eval.results.folders import Result

_KINDS = {QUERIES: "solution", PANEL: "panel", PANEL_ESTIMATE: "estimate's panel"}
_MOST_LEAKED_SHARE = 0.5  # With more, too few molecules would be left to judge the other tries on.


class Best(NamedTuple):
    """The figures are of the molecules that leak in none of the tries that can win."""

    version: Version
    mrr: float
    n_molecules: int
    curse: Curse | None


@dataclass(frozen=True)
class Tries:
    name: str  # such as "panel 2"
    versions: list[Version]  # oldest first
    n_molecules: int
    n_untrusted: int  # These cannot win.
    best: Best | None


class _Try(NamedTuple):
    version: Version
    result: Result
    molecules: pd.DataFrame  # by id, sorted

    @property
    def can_win(self) -> bool:
        leaked_share = self.molecules.index.isin(self.result.leaked_ids).mean()
        return not self.result.doubts and bool(leaked_share <= _MOST_LEAKED_SHARE)


def _as_try(version: Version, scored: Result) -> _Try:
    result = with_normal_ids(scored)
    molecules = result.molecules[["molecule_id", "reciprocal_rank"]]
    molecules = molecules.assign(answer_smiles=column_or_empty(result.molecules, "answer_smiles"))
    return _Try(version, result, molecules.set_index("molecule_id").sort_index())


def _have_the_same_answers(first: _Try, other: _Try) -> bool:
    """A solution is worn out by tries with any spectra, so only its ids and answers count."""
    if first.result.run["scored_on"] != other.result.run["scored_on"]:
        return False
    if are_different_panels(first.result, other.result) or not first.molecules.index.equals(other.molecules.index):
        return False
    answers, other_answers = first.molecules["answer_smiles"], other.molecules["answer_smiles"]
    if answers.equals(other_answers):
        return True
    # Only a user's solution can spell its answers anew.
    return first.result.run["scored_on"] == QUERIES and len(common_ids(first.result, other.result)) == len(answers)


def _best_of(tries: list[_Try]) -> Best | None:
    if not tries:
        return None
    molecules = tries[0].molecules
    is_leak_free = ~molecules.index.isin(frozenset().union(*(each.result.leaked_ids for each in tries)))
    if not is_leak_free.any():
        return None
    values = np.array([each.molecules["reciprocal_rank"].to_numpy(float)[is_leak_free] for each in tries])
    scores = values.mean(axis=1).round(12)  # So that the first of equal scores wins, however each was summed.
    are_plain_keys = all(each.result.run.get("identity") == "inchikey14" for each in tries)
    answers = molecules["answer_smiles"][is_leak_free]
    groups = answer_groups(answers, "inchikey14" if are_plain_keys else "contest") if len(tries) > 1 else None
    curse = None if groups is None else winners_curse(values, groups)
    return Best(tries[scores.argmax()].version, float(scores.max()), int(is_leak_free.sum()), curse)


def group_tries(versions: list[Version]) -> list[Tries]:
    """In the order of each one's first try. A version that kept no molecules is in none."""
    groups: list[list[_Try]] = []
    for version in versions:
        if version.scored is None:
            continue
        this = _as_try(version, version.scored)
        if group := next((group for group in groups if _have_the_same_answers(group[0], this)), None):
            group.append(this)
        else:
            groups.append([this])
    counts: Counter[str] = Counter()
    found = []
    for group in groups:
        kind = _KINDS[group[0].result.run["scored_on"]]
        counts[kind] += 1
        trusted = [each for each in group if each.can_win]
        tries = Tries(
            name=f"{kind} {counts[kind]}",
            versions=[each.version for each in group],
            n_molecules=len(group[0].molecules),
            n_untrusted=len(group) - len(trusted),
            best=_best_of(trusted),
        )
        found.append(tries)
    return found
