"""The likeliest formula of each molecule, whether or not a candidate has it."""

import numpy as np
import pandas as pd

from casmi_eval.ranking.table import hypothesis_keys
from casmi_eval.support.arrays import Array

_DECIMALS = 12
FORMULA_CLAIMS = {
    "likeliest_formula": "str",
    "likeliest_formula_confidence": "float",
    "likeliest_formula_adduct": "str",
}


def formula_probabilities(
    candidates: pd.DataFrame, found: pd.DataFrame, hypotheses: pd.DataFrame, if_no_candidate: Array
) -> pd.DataFrame:
    """Give each `molecule` and `formula` its `probability`, and the `adduct` under which it is likeliest.

    A formula has the probability of its `candidates`. `if_no_candidate` has, for each of `hypotheses`, the chance that
    it holds and that no candidate is the answer. That is shared among the formulas that were `found` under it.
    """
    place = hypotheses.index.get_indexer(pd.Index(hypothesis_keys(found)))
    found, place = found[place >= 0], place[place >= 0]
    without_structure = pd.DataFrame(
        {
            "molecule": found["molecule"].to_numpy(np.int64),
            "formula": pd.array(found["formula"], "str"),
            "adduct": hypotheses["adduct"].to_numpy(object)[place],
            "probability": found["probability"].to_numpy(float) * if_no_candidate[place],
        }
    )
    parts = pd.concat([candidates[without_structure.columns], without_structure])
    parts = parts.sort_values("probability", ascending=False, kind="stable")
    summed = parts.groupby(["molecule", "formula"]).agg(probability=("probability", "sum"), adduct=("adduct", "first"))
    # Rounded, since the last bit of a sum can depend on the other molecules.
    return summed.assign(probability=summed["probability"].clip(0, 1).round(_DECIMALS)).reset_index()


def likeliest_formulas(probabilities: pd.DataFrame, molecules: pd.Index) -> pd.DataFrame:
    """`FORMULA_CLAIMS` by molecule, from `formula_probabilities`."""
    best = probabilities.sort_values("probability", ascending=False, kind="stable").drop_duplicates("molecule")
    claims = best.set_index("molecule")[["formula", "probability", "adduct"]].reindex(molecules)
    return claims.set_axis(list(FORMULA_CLAIMS), axis=1).astype(FORMULA_CLAIMS)
