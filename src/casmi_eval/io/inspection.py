"""What the readers understand of a file, record by record."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.compute as pc
from rdkit import Chem, rdBase

from casmi_eval.chem.adducts import parse_adduct
from casmi_eval.chem.parent import UnusableStructureError, atoms_mass_da, parse_parent
from casmi_eval.io.fields.modes import MODE_NAMES
from casmi_eval.io.fields.values import quoted
from casmi_eval.io.schema import OnSkip, Skipped
from casmi_eval.io.spectra.reading import read_spectra
from casmi_eval.io.structures.reading import read_structures

_MASS_DECIMALS = 6


class Reading(NamedTuple):
    place: int
    title: str
    values: dict[str, Any]


def spectrum_readings(path: Path, on_skip: OnSkip, unit: str, group_by: str | None = None) -> Iterator[Reading]:
    for table in read_spectra(path, role="any", on_skip=on_skip, group_by=group_by, derives_ids=True):
        counts = pc.list_value_length(table["mzs"]).to_pylist()
        for row, count in zip(table.drop_columns(["mzs", "intensities"]).to_pylist(), counts, strict=True):
            title = row["name"] or row["spectrum_id"] or ""
            precursor_mz, adduct, place = row["precursor_mz"], row["adduct"], f"{unit} {row['place']}"
            parent = _parent(row["smiles"], path, place, on_skip) if row["smiles"] else None
            mass = parse_adduct(adduct).neutral_mass_da(precursor_mz) if adduct and precursor_mz else None
            values = {
                "precursor_mz": precursor_mz,
                "adduct": adduct,
                "ionization_mode": MODE_NAMES[row["polarity"]],
                "neutral_mass": None if mass is None else round(mass, _MASS_DECIMALS),
                "n_peaks": count,
                "inchikey14": parent["inchikey14"] if parent else None,
                "retention_time_s": row["retention_time_s"],
                "molecule_id": row["molecule_id"],
            }
            yield Reading(row["place"], title, values)


def structure_readings(path: Path, on_skip: OnSkip, unit: str) -> Iterator[Reading]:
    for table in read_structures(path, on_skip=on_skip):
        for row in table.to_pylist():
            if parent := _parent(row["smiles"], path, f"{unit} {row['place']}", on_skip):
                yield Reading(row["place"], row["name"] or row["database_id"] or row["smiles"], parent)


def _parent(smiles: str, path: Path, place: str, on_skip: OnSkip) -> dict[str, Any] | None:
    try:
        return _mass_and_key(smiles)
    except UnusableStructureError as error:
        hint = "; if this is a submission, use casmi-eval check" if ";" in smiles else ""
        on_skip(Skipped(str(path), place, str(error), quoted(smiles) + hint))
        return None


@lru_cache(maxsize=4096)
def _mass_and_key(smiles: str) -> dict[str, Any]:
    with rdBase.BlockLogs():
        mol = parse_parent(smiles)
        key = Chem.MolToInchiKey(mol)[:14] or None
    return {"neutral_mass": round(atoms_mass_da(mol), _MASS_DECIMALS), "inchikey14": key}
