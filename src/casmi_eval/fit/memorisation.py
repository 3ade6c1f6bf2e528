"""Signs that a scorer knows panel molecules which its training list leaves out."""

import numpy as np
import pandas as pd

from casmi_eval.measures.significance import bootstrap_interval

_LEAST_MOLECULES = 15
_LEAST_CONTESTED_POOL = 3
_TOO_OFTEN_FIRST = 0.95  # Published models put under half of such answers first.
_LEAST_BLIND_GAIN = 0.03  # in MRR


def _standings(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """By molecule: the pool's size, whether the answer alone is first, and its reciprocal rank over chance's."""
    rows = rows[rows[name].notna()]
    of_answer = rows[name].where(rows["right"]).groupby(rows["molecule"]).transform("max")
    counts = pd.DataFrame(
        {"above": rows[name] > of_answer, "tied": (rows[name] == of_answer) & ~rows["right"], "size": 1}
    )
    counts = counts[of_answer.notna()].groupby(rows["molecule"]).sum()
    above, tied, size = (counts[column].to_numpy(int) for column in counts)
    harmonic = np.concatenate([[0], np.cumsum(1 / np.arange(1, size.max(initial=0) + 1))])
    reciprocal_rank = (harmonic[above + tied + 1] - harmonic[above]) / (tied + 1)  # Its mean over the tied places.
    return counts.assign(is_first=above + tied == 0, gain=reciprocal_rank - harmonic[size] / size)


def sign_of_memorising(sighted: pd.DataFrame, blind: pd.DataFrame, name: str, seed: int) -> str | None:
    """From the known candidates of panel molecules, as the column `name` scores them and their controls."""
    own, control = (_standings(rows, name).query(f"size >= {_LEAST_CONTESTED_POOL}") for rows in (sighted, blind))
    if len(own) >= _LEAST_MOLECULES and own["is_first"].mean() >= _TOO_OFTEN_FIRST:
        return f"it puts {own['is_first'].sum()} of {len(own)} answers first in pools of several candidates"
    if len(control) < _LEAST_MOLECULES:
        return None
    blind_gain = control["gain"].mean()
    is_large = blind_gain >= max(_LEAST_BLIND_GAIN, own["gain"].mean() / 2)
    if is_large and bootstrap_interval(control["gain"].to_numpy(), seed=seed)[0] > 0:
        return f"given another molecule's spectra, it still ranks the answers {blind_gain:.2f} MRR above chance"
    return None
