"""How well each candidate's mass agrees with its molecule's spectra."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.library.masses import true_adducts, with_permanent_ions
from casmi_eval.support.arrays import Array, expand_ranges
from casmi_eval.support.row_groups import group_numbers


class _Agreements(NamedTuple):
    """Each is a candidate and an ion whose mass it has. The closest come first."""

    candidate: Array
    ion: Array
    error_ppm: Array


def _agreements(pool: pd.DataFrame, rows: Array, ions: pd.DataFrame, tolerance_ppm: float) -> _Agreements:
    """The candidates are these `rows` of the pool. `ions` are sorted by molecule."""
    molecule, mass_da, charge = (pool[name].to_numpy()[rows] for name in ("molecule", "mass_da", "charge"))
    of_ions = ions["molecule"].to_numpy()
    ion, candidate = expand_ranges(of_ions.searchsorted(molecule), of_ions.searchsorted(molecule, "right"))
    neutral_da, ion_charge = ions["neutral_da"].to_numpy()[ion], ions["ion_charge"].to_numpy()[ion]
    error_ppm = 1e6 * (neutral_da - mass_da[candidate]) / neutral_da
    is_near = np.abs(error_ppm) <= tolerance_ppm * 1.001
    has_the_charge = (ion_charge == 0) | (ion_charge == charge[candidate])
    kept = np.flatnonzero(is_near & has_the_charge)
    kept = kept[np.argsort(np.abs(error_ppm[kept]), kind="stable")]
    return _Agreements(candidate[kept], ion[kept], error_ppm[kept])


def _first_of_each(values: Array, candidate: Array, n_candidates: int) -> Array:
    found = np.full(n_candidates, np.nan, values.dtype)
    present, firsts = np.unique(candidate, return_index=True)
    found[present] = values[firsts]
    return found


def _n_distinct(values: Array, owner: Array, n_owners: int) -> Array:
    n_values = values.max(initial=0) + 1
    pairs = np.unique(owner * n_values + values)
    return np.bincount(pairs // n_values, minlength=n_owners)


def _first_hypotheses(agreements: _Agreements, ions: pd.DataFrame, n_candidates: int) -> Array:
    hypothesis = ions["hypothesis"].to_numpy(float)[agreements.ion]
    order = np.argsort(hypothesis, kind="stable")
    return np.nan_to_num(_first_of_each(hypothesis[order], agreements.candidate[order], n_candidates)).astype(np.int64)


def with_mass_agreement(pool: pd.DataFrame, masses: pd.DataFrame, tolerance_ppm: float) -> pd.DataFrame:
    """Add the first `hypothesis` that has a candidate's mass, and under that the smallest `mass_error_ppm`, the
    `adduct`, and `mass_support`: the share of spectra that point to it. One whose mass none has joins the first.
    """
    molecule = pool["molecule"].to_numpy()
    # One candidate stands for all of its molecule and mass.
    stand_in = group_numbers(molecule, pool["mass_da"].to_numpy())
    distinct = np.unique(stand_in, return_index=True)[1]
    ions = with_permanent_ions(masses)
    agreements = _agreements(pool, distinct, ions, tolerance_ppm)
    hypothesis = _first_hypotheses(agreements, ions, len(distinct))
    is_own = ions["hypothesis"].to_numpy()[agreements.ion] == hypothesis[agreements.candidate]
    candidate, ion, error_ppm = (values[is_own] for values in agreements)

    is_stated, spectrum = ions["stated"].to_numpy()[ion], ions["spectrum"].to_numpy()
    best_first = np.lexsort((~is_stated, ions["is_borrowed"].to_numpy()[ion]))
    of_ions = true_adducts(ions["adduct"].to_numpy(object), ions["ion_charge"].to_numpy())
    adduct = _first_of_each(of_ions[ion[best_first]], candidate[best_first], len(distinct))
    n_pointing = _n_distinct(spectrum[ion[is_stated]], candidate[is_stated], len(distinct))
    owner = group_numbers(ions["molecule"].to_numpy(), ions["hypothesis"].to_numpy())
    n_spectra = np.ones(len(distinct))
    n_spectra[candidate] = _n_distinct(spectrum, owner, len(owner))[owner[ion]]
    return pool.assign(
        hypothesis=hypothesis[stand_in],
        mass_error_ppm=_first_of_each(error_ppm, candidate, len(distinct))[stand_in],
        mass_support=(n_pointing / n_spectra)[stand_in],
        adduct=pd.array(adduct[stand_in], "str"),
    )
