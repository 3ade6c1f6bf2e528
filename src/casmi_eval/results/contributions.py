"""What each piece of evidence adds to a candidate's score.

Only a scorer's inputs are stored. Their contributions are costly, and are computed for the molecules that a page shows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.evidence.columns import ColumnRoles
from casmi_eval.ranking import fusion
from casmi_eval.ranking.ranker import Ranker, features_of, proposal_readings
from casmi_eval.ranking.routing import is_generated, is_preferred, is_wide
from casmi_eval.ranking.table import Groups, column, hypothesis_keys
from casmi_eval.support.arrays import Array

# A fixed scorer's inputs are its contributions. A learned one's score is the mean of these rankers'.
LEARNED_MATCH, FIXED_MATCH = "learned match", "fixed match"
_LEARNED_BLEND = "learned blend"  # of the two routes' rankers, by `Ranker.class1_share`
_RANKERS = {"learned": ("class2",), LEARNED_MATCH: ("class2", "class1"), "learned proposal": ("generated",)}
_MOLECULES_AT_ONCE = 500  # Bounds the memory of the features.


class _Inputs(NamedTuple):
    scorer: str
    rows: pd.DataFrame  # of the scored table
    values: pd.DataFrame  # in the same order


def _terms(table: pd.DataFrame) -> pd.DataFrame:
    """The untrained score is a sum, so a column's term is the score of that column alone."""
    groups = Groups(hypothesis_keys(table))
    return pd.DataFrame(
        {name: fusion.untrained_score(table.filter([name]), groups) for name in fusion.UNTRAINED_COLUMNS}
    )


def _inputs(scored: pd.DataFrame, ranker: Ranker | None, roles: ColumnRoles) -> Iterator[_Inputs]:
    known, generated = scored[is_preferred(scored)], scored[is_generated(scored)]
    own = {name: roles[name] for name in ranker.evidence} if ranker else {}
    if len(known):
        is_routed = (known["route"] == "class1").to_numpy(bool)
        is_match = fusion.has_library_match(known) & is_routed
        if ranker and ranker.class1_share:
            features, is_blend = features_of(known, own)[0], fusion.pool_has_library_match(known) & is_routed
            yield _Inputs("learned", known[~is_blend], features[~is_blend])
            yield _Inputs(_LEARNED_BLEND, known[is_blend], features[is_blend])
        elif ranker:
            features = features_of(known, own)[0]
            yield _Inputs("learned", known[~is_match], features[~is_match])
            yield _Inputs(LEARNED_MATCH, known[is_match], features[is_match])
        else:
            similarity = pd.DataFrame({"library_similarity": fusion.untrained_library_score(known)})
            yield _Inputs("fixed", known[~is_match], _terms(known)[~is_match])
            yield _Inputs(FIXED_MATCH, known[is_match], similarity[is_match])
    if is_wide(scored).any():  # They were scored in one pool with the preferred ones.
        both = scored[~is_generated(scored)]
        values = features_of(both, own)[0] if ranker else _terms(both)
        yield _Inputs("learned" if ranker else "fixed", both[is_wide(both)], values[is_wide(both)])
    if len(generated) and ranker and "generated" in ranker.names:
        yield _Inputs("learned proposal", generated, features_of(generated, proposal_readings(own))[0])
    elif len(generated):
        yield _Inputs(
            "fixed proposal", generated, pd.DataFrame({"proposal_score": column(generated, "proposal_score")})
        )


def with_inputs(
    shown: pd.DataFrame, scored: pd.DataFrame, ranker: Ranker | None, roles: ColumnRoles
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """Add each candidate's `scorer` and `inputs`; and give the inputs' names by scorer."""
    keys = ["molecule", "smiles", "origin"]
    scored = scored.assign(
        route=scored["molecule"].map(shown.groupby("molecule")["route"].first()),
        shown_row=scored[keys].merge(shown[keys].assign(row=range(len(shown))), how="left")["row"].to_numpy(),
    )
    scorers, inputs = np.full(len(shown), None), np.full(len(shown), None)
    names = {}
    for _, batch in scored.groupby(scored["molecule"] // _MOLECULES_AT_ONCE):
        for scorer, rows, values in _inputs(batch, ranker, roles):
            names[scorer] = list(values.columns)
            is_shown = rows["shown_row"].notna().to_numpy()
            for row, own in zip(rows["shown_row"][is_shown].astype(int), values.to_numpy()[is_shown], strict=True):
                scorers[row], inputs[row] = scorer, own.astype(np.float32)
    return shown.assign(scorer=scorers, inputs=inputs), names


def contributions(scorer: str, inputs: Array, ranker: Ranker | None) -> Array:
    """A row for each row of `inputs`. Its sum is the score, but for a constant and what was added after the ranker."""
    if scorer == _LEARNED_BLEND and ranker and (share := ranker.class1_share):
        return (1 - share) * ranker.contributions("class2", inputs) + share * ranker.contributions("class1", inputs)
    if scorer not in _RANKERS or ranker is None:
        return inputs.astype(float)
    return np.mean([ranker.contributions(name, inputs) for name in _RANKERS[scorer] if name in ranker.names], axis=0)
