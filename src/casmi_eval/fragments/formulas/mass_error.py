"""The error of a batch's precursors, by polarity. It is inferred from the batch, and never learned from panels."""

import json
from math import lgamma, log, pi
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from casmi_eval.support.arrays import Array

MASS_ERROR_FILE = "mass_error.json"
_DEGREES = 3  # of Student's distribution
_LOG_PEAK = lgamma((_DEGREES + 1) / 2) - lgamma(_DEGREES / 2) - log(_DEGREES * pi) / 2
_STRAY_SHARE = 0.02  # of precursors, whose error may be anything within the window
_USUAL_WIDTH_SHARE = 0.17  # of the window's reach: 2.5 of 15 ppm
_LEAST_WIDTH_PPM = 0.6
_PRIOR_MOLECULES = 3.0


class ErrorSpread(NamedTuple):
    centre_ppm: float
    width_ppm: float
    n_molecules: float  # that it rests on

    @classmethod
    def usual(cls, tolerance_ppm: float) -> "ErrorSpread":
        return cls(0.0, max(_USUAL_WIDTH_SHARE * tolerance_ppm, min(2.5, tolerance_ppm / 2)), 0.0)

    def _densities(self, errors_ppm: Array, tolerance_ppm: float) -> tuple[Array, Array]:
        """Of errors that are not stray, over that of an even spread; and how near the centre each is."""
        closeness = 1 / (1 + ((errors_ppm - self.centre_ppm) / self.width_ppm) ** 2 / _DEGREES)
        peak = (1 - _STRAY_SHARE) * np.exp(_LOG_PEAK) * 2 * tolerance_ppm / self.width_ppm
        return peak * closeness ** ((_DEGREES + 1) / 2), closeness

    def log_likelihood(self, errors_ppm: Array, tolerance_ppm: float) -> Array:
        return np.log(_STRAY_SHARE + self._densities(errors_ppm, tolerance_ppm)[0])

    def refitted(self, errors_ppm: Array, weights: Array, tolerance_ppm: float) -> "ErrorSpread":
        """One step of expectation maximisation. `weights` are the chances that the errors are of right formulas."""
        usual, (densities, closeness) = ErrorSpread.usual(tolerance_ppm), self._densities(errors_ppm, tolerance_ppm)
        weights = weights * densities / (densities + _STRAY_SHARE)
        pulls, n_molecules = weights * closeness * (_DEGREES + 1) / _DEGREES, weights.sum()
        centre_ppm = (pulls * errors_ppm).sum() / (pulls.sum() + _PRIOR_MOLECULES)
        scatter = (pulls * (errors_ppm - centre_ppm) ** 2).sum() + _PRIOR_MOLECULES * usual.width_ppm**2
        width_ppm = max(_LEAST_WIDTH_PPM, np.sqrt(scatter / (n_molecules + _PRIOR_MOLECULES)))
        return ErrorSpread(*(round(float(value), 4) for value in (centre_ppm, width_ppm, n_molecules)))


class MassError(NamedTuple):
    """An error is the measured neutral mass less the formula's, in ppm, as a pool's `mass_error_ppm` is."""

    positive: ErrorSpread
    negative: ErrorSpread
    tolerance_ppm: float

    @classmethod
    def usual(cls, tolerance_ppm: float) -> "MassError":
        return cls(ErrorSpread.usual(tolerance_ppm), ErrorSpread.usual(tolerance_ppm), tolerance_ppm)

    def log_likelihood(self, errors_ppm: ArrayLike, polarities: ArrayLike) -> Array:
        """How much likelier these errors are than if errors were spread evenly over the window; 0 for NaN."""
        errors = np.asarray(errors_ppm, float)
        positive, negative = (own.log_likelihood(errors, self.tolerance_ppm) for own in (self.positive, self.negative))
        return np.nan_to_num(np.where(np.asarray(polarities) > 0, positive, negative))

    def save(self, folder: Path) -> None:
        record = self._asdict() | {"positive": self.positive._asdict(), "negative": self.negative._asdict()}
        (folder / MASS_ERROR_FILE).write_text(json.dumps(record, indent=1), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "MassError":
        record = json.loads((folder / MASS_ERROR_FILE).read_bytes())
        return cls(ErrorSpread(**record["positive"]), ErrorSpread(**record["negative"]), record["tolerance_ppm"])
