"""The hypotheses of a set of molecules as a table, and each candidate's place under one of them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.chem.adducts import HYDROGEN_DA
from casmi_eval.queries.hypotheses import Hypothesis
from casmi_eval.queries.query_spectra import QuerySpectra

_TYPES = {
    "molecule": "int64",
    "hypothesis": "int64",
    "adduct": "str",
    "adducts": "object",  # for each of the molecule's spectra
    "neutral_da": "float64",
    "is_stated": "bool",
    "hint_odds": "float64",
    "n_peaks": "int64",  # of its richest spectrum
    "formula_evidence": "float64",  # NaN where no formula was found, or none was looked for
    "formula_lead": "float64",  # the probability of its likeliest formula
}
_LOG_ODDS_AGAINST_STATED = -4.0
_MASS_TYPES = {
    **dict.fromkeys(("molecule", "hypothesis", "spectrum"), int),
    "neutral_da": float,
    "adduct": object,
    "is_borrowed": bool,
}


def _row(molecule: int, number: int, hypothesis: Hypothesis, query: QuerySpectra) -> dict[str, object]:
    assert query.formulas is not None
    formulas = query.formulas.under(number)
    return {
        "molecule": molecule,
        "hypothesis": number,
        "adduct": hypothesis.adduct,
        "adducts": hypothesis.adducts.tolist(),
        "neutral_da": hypothesis.neutral_da,
        "is_stated": hypothesis.is_stated,
        "hint_odds": hypothesis.hint_odds,
        "n_peaks": np.diff(query.spectra.offsets)[hypothesis.rows].max(),
        "formula_evidence": formulas.log_evidence if len(formulas.score) else np.nan,
        "formula_lead": formulas.probability.max(initial=0),
    }


class Weighed(NamedTuple):
    spectra: QuerySpectra
    hypotheses: list[Hypothesis]

    def log_prior(self, number: int) -> float:
        """Of a hypothesis, against the first."""
        first = self.hypotheses[0]
        if number and first.is_stated:
            return _LOG_ODDS_AGAINST_STATED
        return self.hypotheses[number].log_prior - first.log_prior


class Hypotheses:
    """Those of each molecule, by its number."""

    def __init__(self, molecules: Mapping[int, Weighed]) -> None:
        self._molecules = {molecule: own for molecule, own in molecules.items() if own.hypotheses}
        self._all = [
            (molecule, number, hypothesis, own.spectra)
            for molecule, own in self._molecules.items()
            for number, hypothesis in enumerate(own.hypotheses)
        ]

    def table(self) -> pd.DataFrame:
        return pd.DataFrame([_row(*each) for each in self._all], columns=list(_TYPES)).astype(_TYPES)

    def masses(self) -> pd.DataFrame:
        """As `neutral_masses` gives them, with each one's `hypothesis`, under which its adduct counts as stated."""
        rows = [
            (molecule, number, row, own.masses_da[row], own.adducts[row], spectra.hints[row].is_borrowed)
            for molecule, number, own, spectra in self._all
            for row in own.rows
        ]
        return pd.DataFrame(np.array(rows, list(_MASS_TYPES.items()))).assign(stated=True)

    def described(self, pool: pd.DataFrame) -> pd.DataFrame:
        """Add `adduct_log_prior`, against the molecule's first hypothesis, and `formula_fit`.

        That is the log probability with which a candidate's formula was found, or NaN if none was looked for.
        """
        # A permanent ion has the formula of a protonated molecule.
        neutral_da = pool["mass_da"].to_numpy() - pool["charge"].to_numpy() * HYDROGEN_DA
        fits, log_priors = np.full(len(pool), np.nan, np.float32), np.zeros(len(pool), np.float32)
        for (molecule, number), rows in pool.groupby(["molecule", "hypothesis"]).indices.items():
            if (own := self._molecules.get(molecule)) and own.spectra.formulas is not None:
                log_priors[rows], formulas = own.log_prior(number), own.spectra.formulas.under(number)
                fits[rows] = formulas.log_probabilities(neutral_da[rows]) if len(formulas.score) else np.nan
        return pool.assign(adduct_log_prior=log_priors, formula_fit=fits)
