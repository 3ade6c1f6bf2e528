"""Spectra written as MGF or MSP, and rankings read for writing in other forms."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from casmi_eval.chem.adducts import parse_adduct
from casmi_eval.io.fields.guesses import ADDUCT_FIELD, ORIGIN_FIELD
from casmi_eval.io.fields.modes import MODE_NAMES
from casmi_eval.io.fields.values import quoted
from casmi_eval.io.files.small_tables import filled, read_rows
from casmi_eval.support.atomic import writing_text
from casmi_eval.support.errors import InputError

_NO_NAME = "Unknown"
_MINUTE_DECIMALS = 6
SPECTRA_SUFFIXES = (".mgf", ".msp")


def write_spectra(tables: Iterable[pa.Table], target: Path, more_fields: Sequence[str] = ()) -> int:
    """Write batches of `schema.SPECTRA` as MGF, or as MSP under `.msp`; gzipped under `.gz`. Gives their number.

    `more_fields` are further columns, written under their own names.
    """
    lines_of = _MspWriter().lines if format_suffix(target) == ".msp" else _mgf_lines
    count = 0
    with writing_text(target) as file:
        for table in tables:
            for spectrum in table.to_pylist():
                if ORIGIN_FIELD in more_fields:
                    spectrum |= _of_a_guess(spectrum)
                more = {key: spectrum[key] for key in more_fields}
                file.write("\n".join(lines_of(spectrum | {"index": count}, more)) + "\n\n")
                count += 1
        if count == 0:
            raise InputError(f"{target.name} was not written: no spectrum could be read.")
    return count


def format_suffix(path: Path) -> str:
    """In lower case, and before any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _of_a_guess(spectrum: dict[str, Any]) -> dict[str, Any]:
    """The origin always marks a guess. A library needs an adduct, so the guess's stands in where it fits."""
    from casmi_eval.chem.measured import measured_part  # RDKit is slow to import, and most exports never need it.

    adduct, guessed = spectrum["adduct"], spectrum.get(ADDUCT_FIELD, "")
    is_open = adduct is None and guessed and spectrum["smiles"] and spectrum["precursor_mz"]
    if is_open and parse_adduct(guessed).charge * spectrum["polarity"] > 0:
        measured = measured_part(spectrum["smiles"], spectrum["precursor_mz"], (guessed,), spectrum["polarity"])
        adduct = measured and measured.adduct
    return {"adduct": adduct, ORIGIN_FIELD: spectrum[ORIGIN_FIELD] or "outside"}


def _mgf_lines(spectrum: dict[str, Any], more: dict[str, Any]) -> Iterator[str]:
    size = abs(parse_adduct(spectrum["adduct"]).charge) if spectrum["adduct"] else 1
    fields = {
        # pyteomics finds a spectrum by its title, and skips one that has none of its own.
        "TITLE": f"{spectrum['name'] or _NO_NAME}|INDEX={spectrum['index']}",
        "NAME": spectrum["name"],
        "PEPMASS": spectrum["precursor_mz"],
        "CHARGE": f"{size}{'+' if spectrum['polarity'] > 0 else '-'}",
        "MSLEVEL": 2,
        "ADDUCT": spectrum["adduct"],
        "INSTRUMENT_TYPE": spectrum["instrument"],
        "COLLISION_ENERGY": _energy_text(spectrum),
        "RTINSECONDS": spectrum["retention_time_s"],
    }
    yield "BEGIN IONS"
    yield from _field_lines(fields | _common_fields(spectrum) | more, "=")
    yield from _peak_lines(spectrum, " ")
    yield "END IONS"


def _msp_fields(spectrum: dict[str, Any]) -> dict[str, Any]:
    """With the keys that MS-DIAL knows. It takes a time as minutes, and only a bare number as an energy."""
    time_s, energies = spectrum["retention_time_s"], _energies_ev(spectrum)
    fields = {
        "NAME": spectrum["name"] or _NO_NAME,  # Other readers need it to start a record.
        "PRECURSORMZ": spectrum["precursor_mz"],
        "PRECURSORTYPE": spectrum["adduct"],
        "INSTRUMENTTYPE": spectrum["instrument"],
        "COLLISIONENERGY": energies[0] if len(energies) == 1 else _energy_text(spectrum),
        "RTINSECONDS": time_s,
        "RETENTIONTIME": time_s and round(time_s / 60, _MINUTE_DECIMALS),
    }
    return fields | _common_fields(spectrum)


class _MspWriter:
    """matchms hands the fields of a record without peaks on to the next, which must therefore blank them."""

    def __init__(self) -> None:
        self._keys_handed_on: list[str] = []

    def lines(self, spectrum: dict[str, Any], more: dict[str, Any]) -> Iterator[str]:
        fields = _msp_fields(spectrum) | more
        fields |= {key: "" for key in self._keys_handed_on if fields[key] is None}
        self._keys_handed_on = [] if spectrum["mzs"] else [key for key, value in fields.items() if value is not None]
        yield from _field_lines(fields | {"Num Peaks": len(spectrum["mzs"])}, ": ")
        yield from _peak_lines(spectrum, "\t")


def _energies_ev(spectrum: dict[str, Any]) -> list[float]:
    return [value for value in spectrum["collision_energy_ev"] or () if value is not None and math.isfinite(value)]


def _energy_text(spectrum: dict[str, Any]) -> str | None:
    steps = ", ".join(map(_text, _energies_ev(spectrum)))
    return f"{steps} eV" if steps else None


def _common_fields(spectrum: dict[str, Any]) -> dict[str, Any]:
    return {
        "IONMODE": MODE_NAMES[spectrum["polarity"]],
        "MOLECULE_ID": spectrum["molecule_id"],
        "SPECTRUM_ID": spectrum["spectrum_id"],
        "FEATURE_ID": spectrum["feature_id"],
        "SMILES": spectrum["smiles"],
        "INGEST_LIB": spectrum["source"],
    }


def _field_lines(fields: dict[str, Any], separator: str) -> Iterator[str]:
    for key, value in fields.items():
        if value is not None:
            # A line break in a name must not start a field.
            yield key + separator + " ".join(_text(value).replace("\0", " ").splitlines())


def _peak_lines(spectrum: dict[str, Any], separator: str) -> Iterator[str]:
    for mz, intensity in zip(spectrum["mzs"], spectrum["intensities"], strict=True):
        yield _text(mz) + separator + _text(intensity)


def _text(value: object) -> str:
    """A number has no exponent: MS-DIAL reads `5e-05` as the two numbers 5 and 5."""
    text = str(value)
    return np.format_float_positional(value, trim="0") if isinstance(value, float) and "e" in text else text


def read_ranking(path: Path) -> pd.DataFrame:
    """`molecule_id`, `rank` and `smiles`, from a ranking or a submission."""
    entries: dict[tuple[str, int], str] = {}
    for row in read_rows(path, ("molecule_id", "smiles"), ("rank",)):
        molecule_id, first_rank = filled(row, "molecule_id"), row.cells["rank"] or "1"
        if not first_rank.isdecimal():
            raise InputError(f"{row.where}: the rank {quoted(first_rank)} is not a whole number.")
        guesses = filter(None, map(str.strip, filled(row, "smiles").split(";")))
        for rank, smiles in enumerate(guesses, int(first_rank)):
            if (molecule_id, rank) in entries:
                raise InputError(f"{row.where}: {quoted(molecule_id)} has rank {rank} twice. Remove one of its rows.")
            entries[molecule_id, rank] = smiles
    if not entries:
        raise InputError(f"{path} has no guesses. Give a submission or a result folder.")
    return pd.DataFrame([(*key, smiles) for key, smiles in entries.items()], columns=["molecule_id", "rank", "smiles"])
