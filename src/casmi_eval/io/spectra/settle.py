"""The one step from the records of any format to rows of `schema.SPECTRA`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from casmi_eval.io import schema
from casmi_eval.io.fields import keys as fields
from casmi_eval.io.fields.grouping import Grouping, Origin
from casmi_eval.io.fields.guesses import GUESS_SOURCE, GUESSED_LABELS_NOTE
from casmi_eval.io.fields.levels import wanted_level
from casmi_eval.io.fields.modes import Ion, fit_to_precursor
from casmi_eval.io.fields.one_molecule import GivenMolecules, Sighting
from casmi_eval.io.fields.peaks import check_peaks
from casmi_eval.io.fields.units import energies_ev
from casmi_eval.io.fields.values import quoted
from casmi_eval.io.files.parquet import BATCH_VALUES
from casmi_eval.io.files.text_batch import BATCH_ROWS
from casmi_eval.io.schema import BadRecordError, Note, OnSkip, Role, Skipped
from casmi_eval.io.spectra.record import Record
from casmi_eval.io.spectra.run_facts import RunFacts
from casmi_eval.io.spectra.survey import Survey
from casmi_eval.support.errors import InputError

_NO_PEAKS = np.empty(0)
_STATE_A_PRECURSOR = "state one above 0, as PEPMASS or PRECURSORMZ"


class Request(NamedTuple):
    """How the spectra of an input are to be read."""

    role: Role
    on_skip: OnSkip
    group_by: str | None = None
    peaks: bool = True
    derives_ids: bool = False  # in the role "any", gives each spectrum the molecule id that it would have as a query
    run_facts: RunFacts | None = None


@dataclass
class _FileDoubts:
    """What the kept records of one file show together."""

    first_lines: dict[Note, int] = field(default_factory=dict)
    n_negative: int = 0
    n_only_by_charge: int = 0  # of the positive ones
    first_line_by_charge: int = 0

    def add_polarity(self, record: Record, ion: Ion) -> None:
        if ion.polarity < 0:
            self.n_negative += 1
        elif ion.adduct is None and fields.is_positive_only_by_charge(record):
            self.n_only_by_charge += 1
            self.first_line_by_charge = self.first_line_by_charge or record.line

    def notes(self) -> Iterator[tuple[Note, int]]:
        yield from self.first_lines.items()
        if self.n_negative and self.n_only_by_charge:
            detail = (
                f"{self.n_only_by_charge:,} positive beside {self.n_negative:,} negative, but mzmine and others write "
                "CHARGE=1+ in both modes. If all are negative, put the line "
                "IONMODE=negative at the top of the MGF file; if both modes were measured, IONMODE=positive. "
                "In another format, give each record its ion mode"
            )
            yield Note(schema.UNSURE_POLARITY, detail), self.first_line_by_charge


class Settler:
    """Settles the records of one input, which may span many files."""

    def __init__(self, source: str, survey: Survey, request: Request) -> None:
        self._source, self._survey, self._request = source, survey, request
        self._role, self._on_skip, self._group_by = request.role, request.on_skip, request.group_by
        self._grouping = Grouping(request.group_by)
        self.given_molecules = GivenMolecules()
        self.place = 0
        self._has_group = False
        self._keys_seen: list[str] = []
        self._notes: list[Note] = []  # on the record at hand
        self._doubts = _FileDoubts()  # on the file at hand
        self.record_count = 0

    def rows(self, records: Iterable[Record], origin: Origin) -> Iterator[tuple[Any, ...]]:
        self._doubts = _FileDoubts()
        for number, record in enumerate(records, 1):
            self.record_count += 1
            # Where records share a line or lie in several files, places still rise.
            self.place = max(record.line, self.place + 1)
            self._notes = []
            molecule_id = row = None
            try:
                self._check_wanted(record, origin)
                time_s = self._retention_time_s(record, origin)
                molecule_id = self._molecule_id(record, origin, number, time_s)
                row = self._row(record, molecule_id, time_s)
            except BadRecordError as error:
                self._notes = [error.note]
            self._tell_run_facts(record, origin, is_kept=row is not None)
            for note in self._notes:
                title = _title(record, number, molecule_id)
                detail = f"{title}: {note.detail}" if note.detail else title
                owner = molecule_id if self._role == "queries" or note.cause == schema.MIXED_MOLECULE else None
                self._on_skip(Skipped(origin.name, f"{origin.unit} {record.line}", note.cause, detail, owner))
            if row is not None:
                yield row
        for note, line in self._doubts.notes():
            self._on_skip(Skipped(origin.name, f"{origin.unit} {line}", *note))

    def _tell_run_facts(self, record: Record, origin: Origin, *, is_kept: bool) -> None:
        facts = self._request.run_facts
        if facts is None:
            return
        if is_kept:
            has_given_id = self._grouping.given_id(record, origin) is not None
            facts.add(record, origin.name, self.place, has_given_id=has_given_id)
        elif self._notes[0].cause == schema.NOT_MS2:
            facts.add_left_out(record, origin.name)

    def check_grouped(self) -> None:
        if self._group_by is not None and self._keys_seen and not self._has_group:
            raise InputError(
                f"{self._source}: no spectrum has the field {self._group_by!r} to group by. "
                f"Name one of: file, {', '.join(self._keys_seen[:40])}."
            )

    def _check_wanted(self, record: Record, origin: Origin) -> None:
        if wanted_level(record) is not None or record.fault is not None:
            return
        # Every spectrum of a library has a name, and a second reading of millions of them would take long.
        if self._survey.is_ms1_block(record, origin.name, goes_by_name=self._role != "library"):
            raise BadRecordError(schema.NOT_MS2, "MS1: it has no level, and another block is its ion's MS2")

    def _retention_time_s(self, record: Record, origin: Origin) -> float | None:
        is_library = self._role == "library"  # No step uses a library's times, so none is worth a doubt or a survey.
        try:
            time = fields.retention_time_of(record)
        except BadRecordError as error:
            if not is_library:
                self._notes.append(error.note)
            return None
        if time is None or time.seconds_per_unit is not None or is_library:
            return time and time.in_seconds(None)
        bare_times = self._survey.bare_times(origin.name)
        if doubt := bare_times.doubt:
            self._doubts.first_lines.setdefault(doubt, record.line)
        return time.in_seconds(bare_times.seconds_per_unit)

    def _molecule_id(self, record: Record, origin: Origin, number: int, time_s: float | None) -> str | None:
        if self._role == "library":
            return None
        self._keys_seen = self._keys_seen or list(record.fields)
        sighting = _sighting(record, time_s)
        given_id = self._grouping.given_id(record, origin)
        if given_id is not None:
            self._has_group = True
            if sighting and (doubt := self.given_molecules.doubt(given_id, sighting)):
                self._notes.append(doubt)
        if given_id is not None or self._group_by is not None:
            return given_id
        feature_id = self._grouping.feature_id(record, origin, sighting)
        # An export drops the compound id, so the molecule id must stand for it.
        needs_id = self._role == "queries" or self._request.derives_ids or record.get(fields.COMPOUND_ID_KEYS)
        if feature_id is None and needs_id:
            return self._grouping.derived_id(record, origin, number, sighting)
        return feature_id

    def _row(self, record: Record, molecule_id: str | None, time_s: float | None) -> tuple[Any, ...]:
        if record.fault is not None:
            raise record.fault
        mzs, intensities = record.peaks() if self._request.peaks else (_NO_PEAKS, _NO_PEAKS)
        check_peaks(mzs, intensities)
        if self._role == "queries" and molecule_id is None:
            raise BadRecordError(schema.NO_MOLECULE_ID, f"it has no field {self._group_by!r}")
        smiles = self._label(record)
        precursor_mz = self._precursor_mz(record, is_labelled=smiles is not None)
        ion = fields.ion_of(record)
        if smiles is not None and precursor_mz is not None:
            smiles, ion = fit_to_precursor(smiles, precursor_mz, ion, self._role)
        if ion.doubt is not None:
            self._notes.append(ion.doubt)
        self._doubts.add_polarity(record, ion)
        source = fields.source_of(record) or self._source
        if source == GUESS_SOURCE and smiles is not None and self._role != "queries":
            self._doubts.first_lines.setdefault(GUESSED_LABELS_NOTE, record.line)
        return (
            self.place,
            molecule_id,
            fields.spectrum_id_of(record),
            fields.name_of(record),
            source,
            smiles,
            ion.adduct,
            ion.polarity,
            precursor_mz,
            fields.instrument_of(record),
            energies_ev(fields.energy_text_of(record), precursor_mz),
            time_s,
            fields.feature_id_of(record),
            mzs,
            intensities,
        )

    def _label(self, record: Record) -> str | None:
        smiles, fault = fields.label_of(record)
        if self._role == "library" and smiles is None:
            raise fault or BadRecordError(schema.NO_LABEL)
        if self._role == "any" and fault is not None:
            self._notes.append(fault.note)
        return smiles

    def _precursor_mz(self, record: Record, *, is_labelled: bool) -> float | None:
        try:
            precursor_mz = fields.precursor_mz_of(record)
        except BadRecordError as error:
            if self._role == "queries":
                raise
            if self._role == "library":
                self._notes.append(Note(schema.BAD_LIBRARY_PRECURSOR, error.detail))
            else:
                self._notes.append(Note(error.cause, f"{error.detail} ({schema.LIBRARY_ONLY})"))
            return None
        if precursor_mz is None and self._role == "queries":
            raise BadRecordError(schema.NO_PRECURSOR, _STATE_A_PRECURSOR)
        if precursor_mz is None and self._role == "any":
            self._notes.append(
                Note(schema.LIBRARY_SPECTRUM if is_labelled else schema.NO_PRECURSOR, _STATE_A_PRECURSOR)
            )
        return precursor_mz


def _sighting(record: Record, time_s: float | None) -> Sighting | None:
    """None for a record whose precursor or polarity is at fault, which `_row` reports."""
    try:
        precursor_mz, ion = fields.precursor_mz_of(record), fields.ion_of(record)
    except BadRecordError:
        return None
    if precursor_mz is None:
        return None
    return Sighting(precursor_mz, ion.polarity, ion.adduct, time_s)


def _title(record: Record, number: int, molecule_id: str | None) -> str:
    name = fields.name_of(record) or fields.spectrum_id_of(record) or (molecule_id and f"id {molecule_id}")
    return f"record {number} ({quoted(name)[1:-1]})" if name else f"record {number}"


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
