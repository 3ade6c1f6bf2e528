"""The router as a classifier: does a molecule have reference spectra in the library (class 1)?"""

from typing import TypedDict

import numpy as np
import pandas as pd

from casmi_eval.measures.precision_recall import Curve


class RouterJudgement(TypedDict):
    confusion: dict[str, int]
    precision: float | None
    recall: float
    auc: float
    average_precision: float
    pr: dict[str, list[float]]
    roc: dict[str, list[float]]


def judge_router(molecules: pd.DataFrame) -> RouterJudgement | None:
    """The confusion matrix of the routes taken, and curves over every threshold. Precision is None if nothing went
    to the library. Without routed molecules both of class 1 and of another known class, there is nothing to judge.
    """
    if not {"library_similarity", "route", "novelty_class"} <= set(molecules.columns):
        return None
    known = molecules[molecules["novelty_class"].notna() & molecules["route"].isin(["class1", "class2"])]
    is_class1 = (known["novelty_class"] == 1).to_numpy(dtype=bool)
    if is_class1.all() or not is_class1.any():
        return None
    sent = (known["route"] == "class1").to_numpy(dtype=bool)
    cells = {"tp": sent & is_class1, "fp": sent & ~is_class1, "fn": ~sent & is_class1, "tn": ~sent & ~is_class1}
    # A molecule without any library hit is the last that a threshold lets through.
    similarities = known["library_similarity"].astype("Float64").to_numpy(dtype=float, na_value=-np.inf)
    curve = Curve.from_scores(is_class1, similarities)
    fpr, tpr = curve.roc
    return {
        "confusion": {name: int(cell.sum()) for name, cell in cells.items()},
        "precision": float(is_class1[sent].mean()) if sent.any() else None,
        "recall": float(sent[is_class1].mean()),
        "auc": curve.auc,
        "average_precision": curve.average_precision,
        "pr": {"recall": curve.recall.tolist(), "precision": curve.precision.tolist()},
        "roc": {"fpr": fpr.tolist(), "tpr": tpr.tolist()},
    }
