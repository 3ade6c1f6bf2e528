"""How well each candidate's mass agrees with its molecule's spectra."""

import numpy as np
import pandas as pd

from casmi_eval.retrieval.masses import with_permanent_ions


def with_mass_agreement(pool: pd.DataFrame, masses: pd.DataFrame, tolerance_ppm: float) -> pd.DataFrame:
    """Add the smallest `mass_error_ppm`, the `adduct`, and `mass_support`: the share of spectra that point to it."""
    keys = ["molecule", "mass_da"]
    distinct = pool[[*keys, "charge"]].drop_duplicates(keys)
    pairs = distinct.merge(with_permanent_ions(masses), on="molecule")
    pairs["mass_error_ppm"] = 1e6 * (pairs["neutral_da"] - pairs["mass_da"]) / pairs["neutral_da"]
    is_near = pairs["mass_error_ppm"].abs() <= tolerance_ppm * 1.001
    has_the_charge = (pairs["ion_charge"] == 0) | (pairs["ion_charge"] == pairs["charge"])
    pairs = pairs[is_near & has_the_charge].sort_values("mass_error_ppm", key=np.abs, kind="stable")
    pool = pool.join(pairs.groupby(keys)["mass_error_ppm"].first(), on=keys)
    pool = pool.join(pairs[pairs["stated"]].groupby(keys)["spectrum"].nunique().rename("mass_support"), on=keys)
    likeliest = pairs.sort_values("stated", ascending=False, kind="stable").drop_duplicates(keys).set_index(keys)
    as_a_permanent_ion = np.where(likeliest["ion_charge"] > 0, "[M]+", "[M]-")
    is_the_ion_itself = (likeliest["ion_charge"] != 0) & likeliest["adduct"].isin(["[M+H]+", "[M-H]-"])
    pool = pool.join(likeliest["adduct"].mask(is_the_ion_itself, as_a_permanent_ion), on=keys)
    n_spectra = pool["molecule"].map(masses.groupby("molecule")["spectrum"].nunique())
    return pool.assign(mass_support=(pool["mass_support"] / n_spectra).fillna(0.0))
