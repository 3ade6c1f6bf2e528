"""Rank the listed formulas of a whole batch, whose likely formulas show its mass error and its chemistry."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.fragments.formulas.chemistry import Chemistry
from casmi_eval.fragments.formulas.elements import SYMBOLS, masses_da, spell
from casmi_eval.fragments.formulas.mass_error import MassError
from casmi_eval.fragments.formulas.model import PRIOR, FormulaModel, features_of
from casmi_eval.queries.query_set import BLIND, QuerySet
from casmi_eval.support.arrays import Array
from casmi_eval.support.row_groups import in_order

_ROUNDS, _ERROR_STEPS = 5, 8
_LEAST_CHANCE = 1e-3  # A formula that is less likely tells nothing of the batch.
_DECIMALS = 6  # Sums over the batch differ in their last bits with its order.


class Runs:
    """Runs of rows that agree in all the given columns."""

    def __init__(self, *columns: Array) -> None:
        is_first = np.zeros(len(columns[0]), bool)
        is_first[:1] = True
        for values in columns:
            is_first[1:] |= values[1:] != values[:-1]
        self.starts, self.of_row = np.flatnonzero(is_first), np.cumsum(is_first) - 1

    def log_totals(self, scores: Array) -> Array:
        tops = np.maximum.reduceat(scores, self.starts)
        return tops + np.log(np.add.reduceat(np.exp(scores - tops[self.of_row]), self.starts))

    def shares(self, scores: Array) -> Array:
        return np.exp(scores - self.log_totals(scores)[self.of_row])

    def best_rows(self, scores: Array) -> Array:
        rows = np.flatnonzero(scores == np.maximum.reduceat(scores, self.starts)[self.of_row])
        return rows[np.unique(self.of_row[rows], return_index=True)[1]]


class Batch:
    """A listing under a model, with the mass error and the chemistry that fit it best.

    `listed` is sorted by molecule and hypothesis. `folds` has a value for each row: NaN if no model saw its molecule.
    """

    def __init__(
        self, listed: pd.DataFrame, folds: Array, model: FormulaModel, tolerance_ppm: float, *, adapts: bool = True
    ) -> None:
        self._listed, self._folds, self._model = listed, folds, model
        self.counts = listed[list(SYMBOLS)].to_numpy(np.int64)
        self.masses_da, self.molecules = masses_da(self.counts), Runs(listed["molecule"].to_numpy())
        self._chemistry = Chemistry(self.counts, model.prior)
        self._usual_log_priors = self._chemistry.log_priors
        self._errors_ppm = {1: self.errors_ppm("positive_da"), -1: self.errors_ppm("negative_da")}
        self._fixed = model.scores(features_of(listed), folds) + listed["isotope_score"].to_numpy(float)
        self._prior_weights = model.scores({PRIOR: np.ones(len(listed))}, folds)
        self._adduct_priors = listed["log_prior"].to_numpy(float)
        self.mass_error = MassError.usual(tolerance_ppm)
        self._rescore()
        refits = [self._chemistry.refit_kinds] * _ROUNDS + [self._chemistry.refit_relatives]
        for refit in refits if adapts else []:
            chances = self._chances()
            refit(chances)
            self._refit_error(chances)
            self._rescore()

    def errors_ppm(self, column: str) -> Array:
        measured_da = self._listed[column].to_numpy()
        return 1e6 * (measured_da - self.masses_da) / measured_da + self._listed["simulated_error_ppm"].to_numpy()

    def _rescore(self) -> None:
        self._error_scores = sum(self.mass_error.log_likelihood(own, sign) for sign, own in self._errors_ppm.items())
        self._scores = self._fixed + self._prior_weights * self._chemistry.log_priors + self._error_scores

    def _chances(self) -> Array:
        """That each row is right. Molecules with the same best formula share one count, and controls have none."""
        molecules, scores = self.molecules, self._scores + self._adduct_priors
        best = molecules.best_rows(scores)
        is_real = self._listed["molecule"].to_numpy()[best] < BLIND
        repeats = np.bincount(self._chemistry.number[best], is_real)[self._chemistry.number[best]]
        listed_chances = 1 / (1 + np.exp(self._unlisted_log_odds()))
        chances = molecules.shares(scores) * listed_chances[molecules.of_row]
        return np.where(chances >= _LEAST_CHANCE, chances, 0) * (is_real / repeats.clip(1))[molecules.of_row]

    def _refit_error(self, chances: Array) -> None:
        spreads, tolerance_ppm = [], self.mass_error.tolerance_ppm
        for spread, errors_ppm in zip(self.mass_error[:2], self._errors_ppm.values(), strict=True):
            rows = np.flatnonzero((chances > 0) & ~np.isnan(errors_ppm))
            for _ in range(_ERROR_STEPS):
                spread = spread.refitted(errors_ppm[rows], chances[rows], tolerance_ppm)
            spreads.append(spread)
        self.mass_error = MassError(spreads[0], spreads[1], tolerance_ppm)

    def unlisted_features(self) -> dict[str, Array]:
        """For each molecule, the signs that even its best formula is wrong."""
        scores = self._scores + self._adduct_priors
        best = self.molecules.best_rows(scores)
        explained, n_peaks = (self._listed[name].to_numpy(float)[best] for name in ("explained", "n_peaks"))
        return {
            "constant": np.ones(len(best)),
            "explained": explained,
            "explained_by_peaks": (explained - 1) * np.log1p(n_peaks),
            "mass": np.log(self.masses_da[best] / 400),
            "prior": (self._usual_log_priors[best] + 12).clip(-15) / 5,
            "error": np.asarray(self._error_scores)[best].clip(None, 1.5),
            "doubt": self.molecules.log_totals(scores) - scores[best],
        }

    def _unlisted_log_odds(self) -> Array:
        return self._model.unlisted_log_odds(self.unlisted_features(), self._folds[self.molecules.starts])

    def log_ratios(self) -> Array:
        """Each row's log-likelihood ratio against its molecule's formula being none of those listed."""
        best = self.molecules.best_rows(self._scores + self._adduct_priors)
        hypotheses = Runs(self._listed["molecule"].to_numpy(), self._listed["hypothesis"].to_numpy())
        unlisted = hypotheses.log_totals(self._scores)[hypotheses.of_row[best]] + self._unlisted_log_odds()
        return np.round(self._scores - unlisted[self.molecules.of_row], _DECIMALS)


class RankedFormulas(NamedTuple):
    table: pd.DataFrame
    mass_error: MassError


def rank_listed(
    listed: pd.DataFrame,
    queries: QuerySet,
    model: FormulaModel,
    tolerance_ppm: float,
    *,
    follows_the_batch: bool = True,
) -> RankedFormulas:
    """Rank what `list_formulas` gave for all of `queries`, by molecule and hypothesis, best first.

    `score` is a log-likelihood ratio without the adduct's prior, against the formula being unlisted. So a hypothesis
    is as likely as its prior times one more than the sum of its formulas' ratios, and `probability` is within it.
    """
    listed = in_order(listed[listed["is_asked"]], "molecule", "hypothesis")
    batch = Batch(listed, queries.fitted_folds(listed["molecule"]), model, tolerance_ppm, adapts=follows_the_batch)
    scores, hypotheses = batch.log_ratios(), Runs(listed["molecule"].to_numpy(), listed["hypothesis"].to_numpy())
    table = listed[["molecule", "hypothesis", "adduct"]].assign(
        formula=pd.array(spell(batch.counts, listed["polarity"].to_numpy()), "str"),
        mass_da=batch.masses_da,
        mass_error_ppm=batch.errors_ppm("neutral_da"),
        simulated_error_ppm=listed["simulated_error_ppm"],
        score=scores,
        probability=np.exp(scores - np.logaddexp(0, hypotheses.log_totals(scores))[hypotheses.of_row]),
    )
    return RankedFormulas(table.take(np.lexsort((-scores, hypotheses.of_row))).reset_index(drop=True), batch.mass_error)
