"""`annotations.csv`: a row for each query molecule, with its first guess and how far to trust it."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from casmi_eval.assessment.mirrors import REFERENCE_COLUMNS
from casmi_eval.chem.identity.keys import quick_formula, structure_key
from casmi_eval.io.schema import KEPT, Skipped
from casmi_eval.library.skipped import SKIPPED_FILE
from casmi_eval.ranking.confidence.formulas import FORMULA_CLAIMS
from casmi_eval.ranking.confidence.isomers import N_INSEPARABLE
from casmi_eval.ranking.fallbacks import PLACEHOLDER_SMILES

_OF_THE_FEATURE = ["feature_id", "precursor_mz", "retention_time_s", "polarity"]
_OF_THE_GUESS = ["smiles", "name", "database_id", "formula", "inchikey14", "adduct", "mass_error_ppm", "origin"]
_OF_A_PROPOSAL = ["parent_smiles", "edit"]
_TRUST = ["confidence", "q_value", "formula_confidence", "top5_confidence"]
_MORE_TRUST = ["adduct_confidence", N_INSEPARABLE]
_CLASSES = ["p_class1", "p_class2", "p_class3"]
_OF_THE_FORMULA = list(FORMULA_CLAIMS)
_OF_THE_RUNNER_UP = ["smiles", "name", "probability"]
COLUMNS = [
    "molecule_id",
    *_OF_THE_FEATURE,
    *_OF_THE_GUESS,
    *_TRUST,
    *_CLASSES,
    *_OF_A_PROPOSAL,
    *(f"runner_up_{name}" for name in _OF_THE_RUNNER_UP),
    *REFERENCE_COLUMNS,
    "route",
    "fallback",
    "no_guess_reason",
    *_OF_THE_FORMULA,
    *_MORE_TRUST,
    "p_no_candidate",
    "ion_group",
]


def is_placeholder(ranking: pd.DataFrame) -> pd.Series:
    """Rows that only keep a submission valid."""
    return ranking["fallback"].notna() & (ranking["smiles"] == PLACEHOLDER_SMILES)


def with_formulas(guesses: pd.DataFrame) -> pd.DataFrame:
    """An outside model's guesses come without."""
    formulas = guesses["formula"].astype("string")
    computed = guesses.loc[formulas.isna(), "smiles"].map(lambda smiles: quick_formula(smiles) or None)
    return guesses.assign(formula=formulas.fillna(computed.astype("string")))


def _features(spectra: pa.Table, adduct_of: pd.Series) -> pd.DataFrame:
    """By molecule id, from its first spectrum of the guess's adduct, or else its first."""
    names = ["molecule_id", "spectrum_id", "adduct", "ion_group", *_OF_THE_FEATURE]
    table = spectra.select([name for name in names if name in spectra.column_names]).to_pandas().reindex(columns=names)
    guessed = table["molecule_id"].map(adduct_of).astype("string")
    table["is_other_ion"] = table["adduct"].astype("string").ne(guessed).fillna(True)
    first = table.sort_values("is_other_ion", kind="stable").groupby("molecule_id").first()
    return first.assign(
        feature_id=first["feature_id"].fillna(first["spectrum_id"]),
        polarity=first["polarity"].map({1: "positive", -1: "negative"}),
        ion_group=first["ion_group"].astype("string"),
    )[[*_OF_THE_FEATURE, "ion_group"]]


def _reasons(fallbacks: pd.Series, skipped: Iterable[Skipped]) -> pd.Series:
    causes: dict[str | None, set[str]] = {}
    for record in skipped:
        if record.cause not in KEPT:
            causes.setdefault(record.molecule_id, set()).add(record.cause)
    reasons = [
        f"{fallback} ({', '.join(sorted(causes[str(name)]))})" if name in causes else fallback
        for name, fallback in fallbacks.items()
    ]
    return pd.Series(reasons, fallbacks.index, "string")


def annotation_table(ranking: pd.DataFrame, spectra: pa.Table, skipped: Iterable[Skipped]) -> pd.DataFrame:
    """`COLUMNS`, with those of the reference left empty. `ranking` is as `ranking.parquet`."""
    first = with_formulas(ranking[ranking["rank"] == 1]).set_index("molecule_id")
    # The contest's key would cost more than the whole ranking, and is not what other programs join on.
    first["inchikey14"] = [structure_key(smiles, "inchikey14") for smiles in first["smiles"]]
    if "mass_error_ppm" not in first:  # It is evidence, which an outside model's ranking lacks.
        first["mass_error_ppm"] = np.nan
    has_none = is_placeholder(first)
    of_the_guess = [*_OF_THE_GUESS, *_TRUST, *_MORE_TRUST, *_OF_A_PROPOSAL]
    guess = first.loc[~has_none, of_the_guess].reindex(first.index)
    second = ranking[ranking["rank"] == 2].set_index("molecule_id")[_OF_THE_RUNNER_UP]
    table = first[[*_CLASSES, *_OF_THE_FORMULA, "p_no_candidate", "route", "fallback"]].join(guess)
    table = table.join(second.add_prefix("runner_up_")).join(_features(spectra, guess["adduct"]))
    table["adduct"] = table["adduct"].astype("str").mask(has_none, table["likeliest_formula_adduct"])
    table["no_guess_reason"] = _reasons(first.loc[has_none, "fallback"], skipped)
    return table.reset_index().assign(**dict.fromkeys(REFERENCE_COLUMNS, np.nan))[COLUMNS]


def read_skipped(folders: list[Path]) -> pd.DataFrame:
    """Of the steps that list any. A panel's lists none."""
    paths = [folder / SKIPPED_FILE for folder in folders if (folder / SKIPPED_FILE).exists()]
    tables = [pd.read_csv(path, dtype=str, keep_default_na=False) for path in paths]
    return pd.concat(tables) if tables else pd.DataFrame(columns=["role", *Skipped._fields])


def as_records(skipped: pd.DataFrame) -> list[Skipped]:
    return [Skipped(*row) for row in skipped[list(Skipped._fields)].itertuples(index=False)]
