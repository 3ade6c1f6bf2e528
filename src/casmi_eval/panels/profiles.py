"""What molecules look like without their answers, and how far a panel lies from `tune_like`."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.database.database import Database
from casmi_eval.library.conditions import FAMILIES
from casmi_eval.library.masses import neutral_masses, typical_mass_da, window_da
from casmi_eval.panels.tables import Mismatch
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.settings import Pool
from casmi_eval.support.arrays import Array

_POOL_PPM = 10.0
_THIRDS = ("low", "middle", "high")
_BINS = {
    "mass": ("neutral_mass_da", [0, 200, 300, 400, 500, 700, np.inf]),
    "spectra": ("n_spectra", [0, 1, 2, 3, 5, np.inf]),
    "pool size": ("database_size", [-1, 2, 10, 30, 100, 300, np.inf]),
}


def database_sizes(database: Database, mass_da: Array) -> Array:
    """How many structures share each mass. It tracks chemistry: natural products have many isomers."""
    return database.count(*window_da(mass_da, _POOL_PPM))


def _commonest(values: pd.Series, groups: pd.Series) -> pd.Series:
    counts = pd.DataFrame({"group": groups, "value": values}).value_counts().sort_index()
    return counts.sort_values(ascending=False, kind="stable").reset_index().groupby("group")["value"].first()


def describe_molecules(queries: QuerySet, pool: Pool) -> pd.DataFrame:
    """By molecule: molecule_id, purpose, instrument, adduct, polarity, neutral_mass_da and n_spectra."""
    spectra = queries.conditions
    table = queries.molecules.select(["molecule", "molecule_id", "purpose"]).to_pandas().set_index("molecule")
    polarity = spectra.groupby("molecule")["polarity"].mean()
    return table.assign(
        instrument=_commonest(spectra["instrument"], spectra["molecule"]).map(dict(enumerate(FAMILIES))),
        adduct=_commonest(spectra["adduct"].replace("", "unstated"), spectra["molecule"]),
        polarity=polarity.map(lambda mean: {1: "positive", -1: "negative"}.get(mean, "both")),
        neutral_mass_da=typical_mass_da(neutral_masses(spectra, pool.adducts)),
        n_spectra=spectra["molecule"].value_counts().reindex(table.index, fill_value=0),
    )


def nearest_errors_ppm(database: Database, mass_da: Array, tolerance_ppm: float) -> Array:
    """Each mass's signed distance from the nearest structure, NaN if none is near: its error, as far as is known."""
    errors = np.full(len(mass_da), np.nan)
    for number, mass in enumerate(mass_da):
        near_da = database.within(*window_da(np.array([mass]), tolerance_ppm))["mass_da"].to_numpy()
        if len(near_da):
            errors[number] = 1e6 * (mass / near_da[np.abs(near_da - mass).argmin()] - 1)
    return errors


def _levels(profile: pd.DataFrame, variable: str) -> pd.Series:
    if variable not in _BINS:
        return profile[variable].value_counts(normalize=True).sort_index()
    column, edges = _BINS[variable]
    labels = [f"up to {edge:g}" for edge in edges[1:-1]] + [f"over {edges[-2]:g}"]
    return pd.cut(profile[column], edges, labels=labels).value_counts(normalize=True, sort=False).rename(index=str)


class Profile(NamedTuple):
    """A set of molecules as `describe_molecules` gives them, and each one's nearest analog and chemistry."""

    molecules: pd.DataFrame
    placed: list[tuple[float, Array]]


def _shares(profile: Profile, database: Database, thirds: Array) -> dict[str, pd.Series]:
    """Return, by variable, the share of the molecules at each of its levels."""
    molecules = profile.molecules.dropna(subset="neutral_mass_da")
    molecules = molecules.assign(database_size=database_sizes(database, molecules["neutral_mass_da"].to_numpy()))

    def region(chemistry: Array) -> str:
        return ", ".join(_THIRDS[np.digitize(chemistry[axis], edges)] for axis, edges in enumerate(thirds))

    fifths = [f"up to {max(1, np.ceil(5 * nearest)) / 5:.1f}" for nearest, _ in profile.placed]
    regions = [region(chemistry) for _, chemistry in profile.placed]
    return {
        **{variable: _levels(molecules, variable) for variable in ("instrument", "adduct", "polarity", *_BINS)},
        "nearest analog": pd.Series(fifths, dtype="str").value_counts(normalize=True),
        "chemistry": pd.Series(regions, dtype="str").value_counts(normalize=True),
    }


def mismatch(profiles: dict[str, Profile], database: Database, library_chemistry: Array) -> list[Mismatch]:
    """For each variable, give the total variation distance of the "matched" and "unmatched" profiles from "target".

    The levels of chemistry are the library's thirds on its first two axes.
    """
    thirds = np.quantile(library_chemistry[:, :2], [1 / 3, 2 / 3], axis=0).T
    by_set = {name: _shares(profile, database, thirds) for name, profile in profiles.items()}
    found: list[Mismatch] = []
    for variable in by_set["target"]:
        is_sorted = variable in ("nearest analog", "chemistry")
        shares = pd.concat({name: own[variable] for name, own in by_set.items()}, axis=1, sort=is_sorted).fillna(0.0)
        matched, unmatched = (
            float((shares[name] - shares["target"]).abs().sum() / 2) for name in ("matched", "unmatched")
        )
        levels = shares.rename_axis("level").reset_index().to_dict("records")
        found.append(Mismatch(variable=variable, matched=matched, unmatched=unmatched, levels=levels))
    return found
