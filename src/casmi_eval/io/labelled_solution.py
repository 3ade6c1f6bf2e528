"""Answers from a table, or from the labels of spectra."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from casmi_eval.chem.identity.keys import same_structure
from casmi_eval.io.contest import read_solution, refuse_guesses
from casmi_eval.io.fields.guesses import GUESS_SOURCE, guesses_as_solution
from casmi_eval.io.fields.values import quoted
from casmi_eval.io.schema import Skipped
from casmi_eval.io.spectra.reading import read_spectra, spectra_format
from casmi_eval.support.errors import InputError


def _labels(path: Path, group_by: str | None, skipped: list[Skipped]) -> dict[str, str]:
    labels: dict[str, str] = {}
    # Read as queries are, so that the ids agree.
    for table in read_spectra(path, role="queries", on_skip=skipped.append, group_by=group_by):
        if GUESS_SOURCE in table.filter(table["smiles"].is_valid())["source"].unique().to_pylist():
            raise guesses_as_solution(path)
        for molecule_id, smiles in zip(table["molecule_id"].to_pylist(), table["smiles"].to_pylist(), strict=True):
            if smiles is None:
                continue
            first = labels.setdefault(molecule_id, smiles)
            if smiles != first and not same_structure(first, smiles):  # To accept both would flatter the score.
                raise InputError(
                    f"{path}: the spectra of {quoted(molecule_id)} are labelled both {quoted(first)} and "
                    f"{quoted(smiles)}. Correct a label, or set `group_by` to a field that tells the molecules apart."
                )
    return labels


def read_any_solution(path: Path, group_by: str | None) -> tuple[pd.DataFrame, list[Skipped]]:
    """As `read_solution`; and the records of labelled spectra that could not be read."""
    refuse_guesses(path)
    if not spectra_format(path):
        return read_solution(path), []
    with suppress(InputError):  # A solution table may also have columns of peaks.
        return read_solution(path), []
    skipped: list[Skipped] = []
    labels = _labels(path, group_by, skipped)
    if not labels:
        raise InputError(
            f"{path} holds spectra, but none has a structure. A solution needs a SMILES or an InChI with each "
            "standard; `casmi-eval inspect FILE` shows what was read."
        )
    table = pd.DataFrame({"molecule_id": list(labels), "smiles": list(labels.values()), "novelty_class": pd.NA})
    return table.astype({"molecule_id": "str", "smiles": "str", "novelty_class": "Int64"}), skipped
