"""`details/` of format 1. Its `peaks.parquet` has one spectrum of each molecule, with one reference beside it."""

import numpy as np
import pandas as pd

from casmi_eval.library.conditions import instrument_family

_REFERENCE = "reference_"


def _how_measured(cleaned_mz: np.ndarray, measured: pd.DataFrame) -> dict[str, object]:
    """The format does not say which spectrum it kept. Its peaks tell, if only one of the molecule's has them all."""
    fitting = [row for row in measured.to_dict("records") if np.isin(cleaned_mz, np.float32(row["mzs"])).all()]
    if len(fitting) != 1:
        return {}
    (row,) = fitting
    family = instrument_family(row["instrument"] if pd.notna(row["instrument"]) else None)
    return {"spectrum_id": row["spectrum_id"], "instrument": family, "energies_ev": row["collision_energy_ev"]}


def spectra_of(peaks: pd.DataFrame, measured: pd.DataFrame | None) -> pd.DataFrame:
    """As today's `peaks.parquet`. `measured` is `spectra.parquet`, which only a run with queries has."""
    own = peaks[[name for name in peaks if not str(name).startswith(_REFERENCE)]].assign(spectrum=0)
    if measured is None:
        return own
    places = measured.groupby("molecule_id").indices
    pairs = zip(own["molecule_id"], own["mz"], strict=True)
    return own.join(pd.DataFrame([_how_measured(mz, measured.iloc[places[name]]) for name, mz in pairs], own.index))


def references_of(peaks: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    """As today's `references.parquet`, less the accession and the conditions."""
    found = peaks.dropna(subset="reference_kind").set_index("molecule_id").filter(like=_REFERENCE)
    found = found.rename(columns=lambda name: name.removeprefix(_REFERENCE)).reset_index().astype({"smiles": "str"})
    ranks = candidates[["molecule_id", "smiles", "rank"]].drop_duplicates(["molecule_id", "smiles"])
    return found.merge(ranks.astype({"rank": "Int64"}), how="left").assign(spectrum=0)
