"""The one step from the records of any format to rows of `schema.SPECTRA`."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from casmi_eval import limits
from casmi_eval.chem.adducts import parse_adduct
from casmi_eval.errors import InputError
from casmi_eval.io import schema
from casmi_eval.io.grouping import NAME_KEYS, Grouping, spectrum_id
from casmi_eval.io.modes import Ion, adduct_in_name, energies_ev, settle_ion
from casmi_eval.io.parquet import BATCH_ROWS, BATCH_VALUES
from casmi_eval.io.peaks import check_peaks
from casmi_eval.io.record import Record
from casmi_eval.io.schema import BadRecordError, OnSkip, Role, Skipped
from casmi_eval.io.values import first_smiles, parse_number, quoted

# Keys, best first.
_PRECURSOR = ("precursormz", "pepmass", "precursor", "precursormass", "selectedionmz", "parent")
_ADDUCT = ("adduct", "precursortype", "adductionname", "adducttype", "ion", "iontype")
_MODE = ("ionmode", "ionizationmode", "ionisationmode", "polarity", "scanpolarity", "mode")
_CHARGE = ("charge", "precursorcharge")
_STRUCTURE = (
    "smiles", "normalizedsmiles", "canonicalsmiles", "isomericsmiles", "computedsmiles", "inchi", "computedinchi",
)  # fmt: skip
_INSTRUMENT = ("instrumenttype", "sourceinstrument", "instrument")
_ENERGY = ("collisionenergyev", "collisionenergy", "collisionenergies", "ce", "energy")
_SOURCE = ("ingestlib", "contributor", "librarymembership")
_LEVEL = ("mslevel", "mstype", "spectrumtype", "spectype")
_MASSBANK_ACCESSION = re.compile(r"MSBNK-(\w+)-")
_NO_PEAKS = np.empty(0)


class Settler:
    """Settles the records of one input, which may span many files."""

    def __init__(self, source: str, *, role: Role, on_skip: OnSkip, group_by: str | None, peaks: bool = True) -> None:
        self._source, self._role, self._on_skip, self._group_by, self._peaks = source, role, on_skip, group_by, peaks
        self._grouping = Grouping(group_by)
        self.place = 0
        self._has_group = False
        self._keys_seen: list[str] = []
        self.record_count = 0

    def rows(
        self, records: Iterable[Record], file: str, stem: str = "", prefix: str = "", unit: str = "line"
    ) -> Iterator[tuple[Any, ...]]:
        for number, record in enumerate(records, 1):
            self.record_count += 1
            # Where records share a line or lie in several files, places still rise.
            self.place = max(record.line, self.place + 1)
            molecule_id = None
            try:
                _check_wanted(record)
                if self._role != "library":
                    molecule_id = self._grouping.stated_id(record, stem, prefix)
                    self._has_group |= molecule_id is not None
                    self._keys_seen = self._keys_seen or list(record.fields)
                if self._role == "queries" and molecule_id is None:
                    molecule_id = self._grouping.derived_id(record, number, _mass(record), prefix)
                row, note = self._row(record, molecule_id)
            except BadRecordError as error:
                row, note = None, error
            if note is not None:
                name = record.get(NAME_KEYS) or spectrum_id(record) or (molecule_id and f"id {molecule_id}")
                title = f"record {number} ({quoted(name)[1:-1]})" if name else f"record {number}"
                detail = f"{title}: {note.detail}" if note.detail else title
                owner = molecule_id if self._role == "queries" else None
                self._on_skip(Skipped(file, f"{unit} {record.line}", note.cause, detail, owner))
            if row is not None:
                yield row

    def check_grouped(self) -> None:
        if self._group_by is not None and self._keys_seen and not self._has_group:
            raise InputError(
                f"{self._source}: no spectrum has the field {self._group_by!r} to group by. "
                f"Name one of: file, {', '.join(self._keys_seen[:40])}."
            )

    def _row(self, record: Record, molecule_id: str | None) -> tuple[tuple[Any, ...], BadRecordError | None]:
        if record.fault is not None:
            raise record.fault
        mzs, intensities = record.peaks() if self._peaks else (_NO_PEAKS, _NO_PEAKS)
        check_peaks(mzs, intensities)
        if self._role == "queries" and molecule_id is None:
            raise BadRecordError(schema.NO_MOLECULE_ID, f"it has no field {self._group_by!r}")
        smiles, fault = first_smiles(record.fields[key] for key in _STRUCTURE if key in record.fields)
        if self._role == "library" and smiles is None:
            raise fault or BadRecordError(schema.NO_LABEL)
        try:
            precursor_mz: float | None = _precursor_mz(record)
        except BadRecordError as error:
            if self._role == "queries":
                raise
            precursor_mz, fault = None, fault or BadRecordError(error.cause, f"{error.detail} ({schema.LIBRARY_ONLY})")
        ion = _ion(record)
        row = (
            self.place,
            molecule_id,
            spectrum_id(record),
            record.get(NAME_KEYS),
            _source(record) or self._source,
            smiles,
            ion.adduct,
            ion.polarity,
            precursor_mz,
            _inherited(record, _INSTRUMENT),
            energies_ev(_inherited(record, _ENERGY), precursor_mz),
            mzs,
            intensities,
        )
        if fault is not None and self._role == "any":
            return row, fault
        return row, BadRecordError(schema.UNKNOWN_ADDUCT, ion.doubt) if ion.doubt else None


def batches(rows: Iterable[tuple[Any, ...]]) -> Iterator[pa.Table]:
    batch: list[tuple[Any, ...]] = []
    peak_count = 0
    fault = None
    try:
        for row in rows:
            batch.append(row)
            peak_count += len(row[-1])
            if len(batch) == BATCH_ROWS or peak_count >= BATCH_VALUES:
                yield _table(batch)
                batch, peak_count = [], 0
    except InputError as error:
        fault = error  # Raised after the rows before it, so that `inspect` shows how far a file is sound.
    if batch:
        yield _table(batch)
    if fault is not None:
        raise fault


def _table(rows: list[tuple[Any, ...]]) -> pa.Table:
    *columns, mzs, intensities = zip(*rows, strict=True)
    offsets = np.cumsum([0, *map(len, mzs)], dtype=np.int32)
    peaks = [pa.ListArray.from_arrays(offsets, np.concatenate(arrays)) for arrays in (mzs, intensities)]
    return pa.table([*map(list, columns), *peaks], schema=schema.SPECTRA)


def _check_wanted(record: Record) -> None:
    if "deprecated" in record.fields:
        raise BadRecordError(schema.DEPRECATED)
    for key in _LEVEL:
        text = record.fields.get(key, "").lower()
        level = re.fullmatch(r"(?:ms ?)?([1-9]\d?)(?:\.0)?", text)
        if level and level[1] == "2":
            return
        if level or text in ("ms", "correlated ms"):
            raise BadRecordError(schema.NOT_MS2, f"MS{level[1] if level else 1}")


def _inherited(record: Record, keys: tuple[str, ...]) -> str | None:
    return record.get(keys) or _default(record, keys)


def _default(record: Record, keys: tuple[str, ...]) -> str | None:
    return next((record.defaults[key] for key in keys if key in record.defaults), None) if record.defaults else None


def _precursor_mz(record: Record) -> float:
    fault = "state one, as PEPMASS or PRECURSORMZ"
    for key in _PRECURSOR:
        if (text := record.get((key,))) is None:
            continue
        # PEPMASS may go on with an intensity and a charge.
        first = re.split(r"[\s;]", text.strip("([ "), maxsplit=1)[0].rstrip(",)]")
        try:
            value = parse_number(first, {".": True, ",": True})
        except ValueError as error:
            fault = str(error)
            continue
        if re.fullmatch(r"\d,\d{3}", first):
            fault = f"{quoted(text)} is ambiguous; write it without the comma"
        elif 0 < value <= limits.MAX_MZ:
            return value
        else:
            fault = f"{quoted(text)} is outside the limits of 0 and {limits.MAX_MZ:g}"
    raise BadRecordError(schema.NO_PRECURSOR, fault)


def _ion(record: Record) -> Ion:
    adduct = record.get(_ADDUCT)
    mode = record.get(_MODE)
    # SIRIUS gives the adduct under this key, and others the ion source, perhaps with its sign.
    ionization = record.get(("ionization",)) or ""
    if ionization.startswith("["):
        adduct = adduct or ionization
    adduct = adduct or adduct_in_name(record.get(NAME_KEYS) or "") or _default(record, _ADDUCT)
    mode = mode or (None if ionization.startswith("[") else ionization or None)
    last_word = "".join(record.fields.get("pepmass", "").split()[-1:])
    charge = record.get(_CHARGE) or (last_word if re.fullmatch(r"\d+[+-]", last_word) else None)
    if record.fields.get("ionmode") == "-":  # Elsewhere a dash is a placeholder.
        mode = "-"
    try:
        return settle_ion(adduct, mode, charge)
    except BadRecordError as error:
        if error.cause != schema.NO_POLARITY or not record.defaults:
            raise
        if default_mode := _default(record, _MODE):
            return settle_ion(adduct, default_mode, charge)
        return settle_ion(adduct, mode, _default(record, _CHARGE) or charge)


def _mass(record: Record) -> float | None:
    try:
        precursor_mz, adduct = _precursor_mz(record), _ion(record).adduct
    except BadRecordError:
        return None
    return parse_adduct(adduct).neutral_mass_da(precursor_mz) if adduct else precursor_mz


def _source(record: Record) -> str | None:
    if source := record.get(_SOURCE):
        return source
    for key in ("accession", "db", "spectrumid"):
        if accession := _MASSBANK_ACCESSION.match(record.fields.get(key, "")):
            return accession[1]
    # GNPS's MGF files name their library as the organism.
    return record.get(("organism",)) if record.fields.get("spectrumid", "").startswith("CCMSLIB") else None
