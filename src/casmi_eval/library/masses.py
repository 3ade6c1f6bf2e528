"""The neutral masses that a molecule's spectra point to."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.chem.adducts import HYDROGEN_DA, parse_adduct
from casmi_eval.support.arrays import Array, expand_ranges

# A permanent ion, such as berberine, is measured as [M]+ and usually labelled [M+H]+.
_ION_CHARGES = np.array([0, 1, -1])


def masses_of_spectrum(
    precursor_mz: float, polarity: int, own_adduct: str, adducts: list[str]
) -> Iterator[tuple[float, bool, str]]:
    """The neutral mass under its own adduct and each of `adducts` of its sign, whether that is as stated, and which.

    Where the spectrum states no adduct, all count as stated.
    """
    others = [name for name in adducts if name != own_adduct and parse_adduct(name).charge * polarity > 0]
    names = [own_adduct, *others] if own_adduct else others or ["[M+H]+" if polarity > 0 else "[M-H]-"]
    for name in names:
        neutral_da = parse_adduct(name).neutral_mass_da(precursor_mz)
        if neutral_da > 0:
            yield neutral_da, name == own_adduct or not own_adduct, name


def neutral_masses(conditions: pd.DataFrame, adducts: list[str]) -> pd.DataFrame:
    """`masses_of_spectrum` for all spectra of a query set."""
    columns = (conditions[name].tolist() for name in ("molecule", "precursor_mz", "polarity", "adduct"))
    rows = [
        (molecule, spectrum, *mass)
        for spectrum, molecule, precursor_mz, polarity, own in zip(conditions.index, *columns, strict=True)
        for mass in masses_of_spectrum(precursor_mz, polarity, own, adducts)
    ]
    kinds = {"molecule": int, "spectrum": int, "neutral_da": float, "stated": bool, "adduct": object}
    return pd.DataFrame(np.array(rows, list(kinds.items())))


def typical_mass_da(masses: pd.DataFrame) -> pd.Series:
    """One mass a molecule: the lower median, so that a wrong adduct is outvoted and not averaged in."""
    firsts = masses[masses["stated"]].drop_duplicates("spectrum")
    return firsts.groupby("molecule")["neutral_da"].quantile(0.5, interpolation="lower")


def with_permanent_ions(masses: pd.DataFrame) -> pd.DataFrame:
    """Add the masses that permanent ions would have, and sort by molecule."""
    rows = np.tile(np.arange(len(masses)), len(_ION_CHARGES))
    order = masses["molecule"].to_numpy()[rows].argsort(kind="stable")
    ions, ion_charge = masses.take(rows[order]), _ION_CHARGES.repeat(len(masses))[order]
    return ions.assign(neutral_da=ions["neutral_da"].to_numpy() + ion_charge * HYDROGEN_DA, ion_charge=ion_charge)


def true_adducts(adduct: Array, ion_charge: Array) -> Array:
    """The adducts, with `[M]+` or `[M]-` for a permanent ion that is labelled as if a proton had charged it."""
    is_the_ion_itself = (ion_charge != 0) & np.isin(adduct, ["[M+H]+", "[M-H]-"])
    return np.where(is_the_ion_itself, np.where(ion_charge > 0, "[M]+", "[M]-"), adduct)


def window_da(mass_da: Array, tolerance_ppm: float) -> tuple[Array, Array]:
    reach_da = np.asarray(mass_da) * tolerance_ppm * 1e-6
    return mass_da - reach_da, mass_da + reach_da


class MassWindows(NamedTuple):
    """Ranges of mass. One with an `ion_charge` other than 0 takes only structures of that charge."""

    low_da: Array
    high_da: Array
    ion_charge: Array

    @classmethod
    def around(cls, neutral_da: Sequence[float], tolerance_ppm: float) -> "MassWindows":
        """For structures of these masses, and for the permanent ions that would seem to have them."""
        mass_da = np.add.outer(_ION_CHARGES * HYDROGEN_DA, np.array(neutral_da, float)).ravel()
        return cls(*window_da(mass_da, tolerance_ppm), _ION_CHARGES.repeat(len(neutral_da)))

    def places(self, sorted_da: Array, charges: Array) -> Array:
        """Of the structures with these masses and charges, those in any window, each once."""
        starts, stops = sorted_da.searchsorted(self.low_da), sorted_da.searchsorted(self.high_da, "right")
        places, window = expand_ranges(starts, stops)
        wanted = self.ion_charge[window]
        return np.unique(places[(wanted == 0) | (wanted == charges[places])])
