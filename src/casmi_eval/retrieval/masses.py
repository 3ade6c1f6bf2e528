"""The neutral masses that a molecule's spectra point to."""

import numpy as np
import pandas as pd

from casmi_eval.arrays import Array
from casmi_eval.chem.adducts import HYDROGEN_DA, parse_adduct


def neutral_masses(conditions: pd.DataFrame, adducts: list[str]) -> pd.DataFrame:
    """A row per spectrum and adduct: its own, and each of `adducts` of its polarity.

    `stated` marks the spectrum's own adduct, or all of them where it has none.
    """
    rows = []
    spectra = conditions[["molecule", "precursor_mz", "polarity", "adduct"]].itertuples(name=None)
    for spectrum, molecule, precursor_mz, polarity, own in spectra:
        usual = [name for name in adducts if name != own and parse_adduct(name).charge * polarity > 0]
        for name in ([own] if own else []) + (usual or ["[M+H]+" if polarity > 0 else "[M-H]-"] * (not own)):
            rows.append((molecule, spectrum, parse_adduct(name).neutral_mass_da(precursor_mz), not own or name == own))
    kinds = {"molecule": int, "spectrum": int, "neutral_da": float, "stated": bool}
    masses = pd.DataFrame(rows, columns=list(kinds)).astype(kinds)
    return masses[masses["neutral_da"] > 0]


def typical_mass_da(masses: pd.DataFrame) -> pd.Series:
    """One mass a molecule: the lower median, so that a wrong adduct is outvoted and not averaged in."""
    firsts = masses[masses["stated"]].drop_duplicates("spectrum")
    return firsts.groupby("molecule")["neutral_da"].quantile(0.5, interpolation="lower")


def with_permanent_ions(masses: pd.DataFrame) -> pd.DataFrame:
    """Add the masses of permanent ions: berberine, say, is measured as [M]+ and usually labelled [M+H]+."""
    ions = (masses.assign(neutral_da=masses["neutral_da"] + z * HYDROGEN_DA, ion_charge=z) for z in (0, 1, -1))
    return pd.concat(ions, ignore_index=True)


def window_da(mass_da: Array, tolerance_ppm: float) -> tuple[Array, Array]:
    reach_da = np.asarray(mass_da) * tolerance_ppm * 1e-6
    return mass_da - reach_da, mass_da + reach_da
