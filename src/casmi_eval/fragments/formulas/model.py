"""The fitted ranking of formulas: what it reads of a listing, its weights by fold, and its file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.fragments.formulas.prior import Prior, fixed_prior
from casmi_eval.fragments.formulas.subformulas import MEASURES
from casmi_eval.support.arrays import Array
from casmi_eval.support.formats import check_format_version

FORMULA_MODEL_FILE = "formula_model.json"
_FORMAT_VERSION = 1
PRIOR = "prior"  # the weight of the log of the composition's prior
Weights = Mapping[str, float]

# Model-written, for a library that is too small to train on. Training starts from them, and is drawn towards them.
_FIXED_WEIGHTS = {
    PRIOR: 0.8,
    "fit": 1.0,
    "fit_by_peaks": 0.7,
    "common_loss": 1.0,
    "connected": 1.0,
    "paired": 3.0,
    "unpaired": -1.5,
    "bare_ion": 4.0,
    "carrier_ion": 3.0,
    "has_carrier": -0.5,
    "beyond_bare": -1.0,
}
_FIXED_UNLISTED = {"constant": -1.5, "explained": -2.0, "mass": 1.0, "error": -0.5}
_PER_PEAK = MEASURES[: MEASURES.index("unseen_elements")]


def _best_fit(listed: pd.DataFrame, name: str, n_counted: Array) -> Array:
    """The mean log-likelihood ratio of a peak, whichever width the molecule's errors have."""
    fits = np.array([listed[f"{name}_{level}"].to_numpy(float) for level in range(4)]) * n_counted
    return (np.logaddexp.reduce(fits, axis=0) - np.log(len(fits))) / n_counted


def features_of(listed: pd.DataFrame) -> dict[str, Array]:
    """What the spectra tell of each formula. The precursor's error is not among it."""

    def column(name: str) -> Array:
        return listed[name].to_numpy(float)

    root_peaks = np.sqrt(column("n_peaks"))
    features = {name: column(name) for name in _PER_PEAK}
    features["fit"] = _best_fit(listed, "fit", 1 + root_peaks)
    features["centred_fit"] = _best_fit(listed, "centred_fit", 1 + root_peaks)
    features["wide_fit"] = column("fit_3")
    features["unexplained"] = np.log(1.05 - features["explained"])
    features |= {name: column(name) for name in ("unseen_elements", "unparted_elements")}
    features |= {f"{name}_by_peaks": values * root_peaks for name, values in features.items()}
    is_negative = column("polarity") < 0
    features |= {f"{name}_if_negative": features[name] * is_negative for name in ("radicals", "fit", "oddness")}
    features |= {name: column(name) for name in ("has_metal", "has_carrier", "has_loss", "beyond_bare")}
    features |= {name: np.sqrt(column(name)) for name in ("bare_ion", "carrier_ion", "paired", "unpaired")}
    features["has_metal_by_peaks"] = features["has_metal"] * root_peaks
    features["has_carrier_by_peaks"] = features["has_carrier"] * root_peaks
    return features


class FoldModel(NamedTuple):
    left_out: int
    weights: Weights  # of `features_of` and `PRIOR`
    unlisted: Weights  # for the log-odds that the right formula is not listed


def fixed_fold(left_out: int) -> FoldModel:
    return FoldModel(left_out, _FIXED_WEIGHTS, _FIXED_UNLISTED)


class FormulaModel(NamedTuple):
    prior: Prior
    folds: list[FoldModel]
    is_trained: bool

    @classmethod
    def untrained(cls, prior: Prior | None = None) -> "FormulaModel":
        return cls(prior or fixed_prior(), [fixed_fold(-1)], is_trained=False)

    def save(self, folder: Path) -> None:
        record = {
            "format_version": _FORMAT_VERSION,
            "is_trained": self.is_trained,
            "folds": [fold._asdict() for fold in self.folds],
            "prior": {name: values.tolist() for name, values in self.prior._asdict().items()},
        }
        (folder / FORMULA_MODEL_FILE).write_text(json.dumps(record), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "FormulaModel":
        path = folder / FORMULA_MODEL_FILE
        record = json.loads(path.read_bytes())
        check_format_version(record, _FORMAT_VERSION, path, "Copy the model again, whole, or fit it again.")
        prior = Prior(**{name: np.array(values) for name, values in record["prior"].items()})
        return cls(prior, [FoldModel(**fold) for fold in record["folds"]], record["is_trained"])

    def _weighted(self, part: str, features: Mapping[str, Array], folds: Array) -> Array:
        """Sum the features by the weights that left each row's fold out, or by the mean of all if none did."""
        places = pd.Index([float(fold.left_out) for fold in self.folds]).get_indexer(pd.Index(folds))
        total = np.zeros(len(folds))
        for name, values in features.items():
            weights = [getattr(fold, part).get(name, 0.0) for fold in self.folds]
            total += np.array([*weights, np.mean(weights)])[places] * values
        return total

    def scores(self, features: Mapping[str, Array], folds: Array) -> Array:
        return self._weighted("weights", features, folds)

    def unlisted_log_odds(self, features: Mapping[str, Array], folds: Array) -> Array:
        return self._weighted("unlisted", features, folds)
