"""What molecules look like without their answers, and how far a panel lies from `tune_like`."""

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


def mismatch(profiles: dict[str, pd.DataFrame], database: Database) -> list[Mismatch]:
    """For each variable, the total variation distance of the "matched" and "unmatched" profiles from "target"."""
    known = {name: profile.dropna(subset="neutral_mass_da") for name, profile in profiles.items()}
    sized = {
        name: profile.assign(database_size=database_sizes(database, profile["neutral_mass_da"].to_numpy()))
        for name, profile in known.items()
    }
    return [
        _mismatch_of(variable, {name: _levels(profile, variable) for name, profile in sized.items()})
        for variable in ("instrument", "adduct", "polarity", *_BINS)
    ]


def _mismatch_of(variable: str, shares_by_set: dict[str, pd.Series], *, is_sorted: bool = False) -> Mismatch:
    shares = pd.concat(shares_by_set, axis=1, sort=is_sorted).fillna(0.0)
    matched, unmatched = (float((shares[name] - shares["target"]).abs().sum() / 2) for name in ("matched", "unmatched"))
    levels = shares.rename_axis("level").reset_index().to_dict("records")
    return {"variable": variable, "matched": matched, "unmatched": unmatched, "levels": levels}


def placement_mismatch(placed: dict[str, list[tuple[float, Array]]], library_chemistry: Array) -> list[Mismatch]:
    """The same for each molecule's nearest analog, and its chemistry: the library's thirds on the first two axes."""
    edges = np.quantile(library_chemistry[:, :2], [1 / 3, 2 / 3], axis=0).T

    def region(chemistry: Array) -> str:
        return ", ".join(
            ("low", "middle", "high")[np.digitize(value, own)] for value, own in zip(chemistry, edges, strict=False)
        )

    def shares(levels: list[str]) -> pd.Series:
        return pd.Series(levels, dtype="str").value_counts(normalize=True)

    def fifth(similarity: float) -> str:
        return f"up to {max(1, np.ceil(5 * similarity)) / 5:.1f}"

    return [
        _mismatch_of(
            "nearest analog",
            {name: shares([fifth(nearest) for nearest, _ in own]) for name, own in placed.items()},
            is_sorted=True,
        ),
        _mismatch_of(
            "chemistry",
            {name: shares([region(chemistry) for _, chemistry in own]) for name, own in placed.items()},
            is_sorted=True,
        ),
    ]
