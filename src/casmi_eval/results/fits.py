"""`fits.parquet`: each molecule's outcome under each fit of a method with `repeats`."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from pyarrow import ArrowException

from casmi_eval.assessment.molecule_columns import ANSWER_PROBABILITY, column_or_empty
from casmi_eval.results import layout
from casmi_eval.support.errors import InputError
from casmi_eval.support.formats import check_format_version

_OUTCOME_TYPES = {"rank": "Int64", "reciprocal_rank": "float64", "top_smiles": "string", ANSWER_PROBABILITY: "float64"}
COLUMNS = ["fit", "seed", "molecule_id", *_OUTCOME_TYPES]
_FIX = "Run the evaluation again to restore the file."


def fit_outcomes(molecules: pd.DataFrame, seed: int | None) -> pd.DataFrame:
    """What is kept of one fit's table of molecules. The seed is unknown for a fit that is a file."""
    outcomes = {name: column_or_empty(molecules, name).astype(kind) for name, kind in _OUTCOME_TYPES.items()}
    table = molecules[["molecule_id"]].assign(seed=seed, **outcomes)
    return table.astype({"seed": "Int64"}).reset_index(drop=True)


def joined_fits(fits: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Number the fits from 1."""
    return pd.concat([fit.assign(fit=number) for number, fit in enumerate(fits, 1)], ignore_index=True)[COLUMNS]


def write_fits(fits: pd.DataFrame, path: Path) -> None:
    fits.attrs = {"format_version": layout.FITS_FORMAT_VERSION}
    fits.to_parquet(path, index=False)


def read_fits(folder: Path, ids: pd.Series | None = None) -> pd.DataFrame | None:
    """None for a result with one fit, as all of earlier releases are. All fits must have the same `ids`."""
    path = folder / layout.FITS
    if not path.exists():
        return None
    try:
        fits = pd.read_parquet(path)
    except (ArrowException, OSError) as error:
        raise InputError(f"{path} is damaged ({error}). {_FIX}") from error
    check_format_version(fits.attrs, layout.FITS_FORMAT_VERSION, path, _FIX)
    if missing := [name for name in COLUMNS if name not in fits]:
        raise InputError(f"{path} has no column {', '.join(missing)}. {_FIX}")
    expected = sorted(set(fits["molecule_id"] if ids is None else ids))
    is_whole = all(sorted(own) == expected for _, own in fits.groupby("fit")["molecule_id"])
    if fits.empty or not is_whole or not fits["reciprocal_rank"].between(0, 1).all():
        raise InputError(f"{path} does not have a reciprocal rank for each molecule in each fit. {_FIX}")
    return fits
