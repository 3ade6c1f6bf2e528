"""From Arrow columns to `schema.SPECTRA`. Works on whole columns: a library has hundreds of millions of peaks."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.io import schema
from casmi_eval.io.fields.guesses import GUESS_SOURCE, GUESSED_LABELS_NOTE
from casmi_eval.io.fields.ids import normal_ids
from casmi_eval.io.fields.keys import NO_FEATURE
from casmi_eval.io.fields.levels import names_electron_ionisation, names_tandem_analyser
from casmi_eval.io.fields.modes import Ion, fit_to_precursor, settle_ion, sign_in_polarity_field
from casmi_eval.io.fields.one_molecule import GivenMolecules, Sighting
from casmi_eval.io.fields.peaks import check_peaks
from casmi_eval.io.fields.units import SECONDS_PER_UNIT, BareTimes, written_time
from casmi_eval.io.fields.values import key_of
from casmi_eval.io.files.parquet import as_text
from casmi_eval.io.files.text_batch import smiles_column, without_rows
from casmi_eval.io.schema import BadRecordError, Note, OnSkip, Role, Skipped
from casmi_eval.support import limits
from casmi_eval.support.errors import InputError

_FLOAT_LISTS = pa.list_(pa.float64())
_NO_ION = Ion((), 0, None)


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


@dataclass
class ColumnSettler:
    """Settles the batches of one input, which may span many files."""

    source: str
    role: Role
    on_skip: OnSkip
    given_molecules: GivenMolecules = field(default_factory=GivenMolecules)
    _seconds_per_bare_unit: float | None = None  # of the file at hand
    _has_told_of_guesses: bool = False

    def start_file(self, file: str, columns: dict[str, str], whole_column: Callable[[str], pa.ChunkedArray]) -> None:
        """Settles one unit for the retention times that state none. No step uses a library's."""
        self._seconds_per_bare_unit, self._has_told_of_guesses = None, False
        name = columns.get("retention_time")
        if name is None or SECONDS_PER_UNIT[key_of(name)] is not None or self.role == "library":
            return
        values = whole_column(name)
        if pa.types.is_nested(values.type):
            return
        times = BareTimes()
        for value in values.unique().drop_null().to_pylist():
            with suppress(BadRecordError):
                times.add(written_time(key_of(name), str(value)))
        self._seconds_per_bare_unit = times.seconds_per_unit
        if times.doubt:
            self.on_skip(Skipped(file, "row 1", *times.doubt))

    def settle(self, file: str, batch: pa.RecordBatch, columns: dict[str, str], rows_before: int) -> pa.Table:
        """`columns` gives the batch's column for each of ours that it has."""
        rows = _Batch(file, batch, columns, self.role, self._seconds_per_bare_unit)
        table = rows.table(self.source, rows_before)
        if self.role != "library":
            for row, molecule_id, sighting in rows.sightings(table):
                if doubt := self.given_molecules.doubt(molecule_id, sighting):
                    rows.doubts.append((row, doubt))
        if self.role != "queries" and not self._has_told_of_guesses:
            first_guess = pc.index(table["source"], GUESS_SOURCE).as_py()
            if first_guess >= 0:
                self._has_told_of_guesses = True
                self.on_skip(Skipped(file, f"row {rows_before + first_guess + 1}", *GUESSED_LABELS_NOTE))
        doubts = [(row, note) for row, note in rows.doubts if row not in rows.faults]
        for row, note in sorted([*doubts, *rows.faults.items()]):
            has_owner = self.role == "queries" or note.cause == schema.MIXED_MOLECULE
            owner = table["molecule_id"][row].as_py() if has_owner else None
            self.on_skip(Skipped(file, f"row {rows_before + row + 1}", note.cause, note.detail, owner))
        return without_rows(table, rows.faults)


@dataclass
class _Batch:
    file: str
    batch: pa.RecordBatch
    columns: dict[str, str]
    role: Role
    seconds_per_bare_unit: float | None
    faults: dict[int, Note] = field(default_factory=dict)  # the first of each row
    doubts: list[tuple[int, Note]] = field(default_factory=list)  # of rows that are kept

    def table(self, source: str, rows_before: int) -> pa.Table:
        """Every row, the faulty ones too."""
        ids = self._ids("molecule_id")
        mzs, intensities = self._peaks()
        smiles = self._labels()
        precursor_mz = self._precursors()
        instruments = self._text("instrument")
        if self.role != "queries":  # A contest wants a guess for each of its queries.
            self._leave_out_electron_ionisation(instruments)
        if self.role == "library":
            self._reject(smiles.is_null(), schema.NO_LABEL)
        elif self.role == "queries":
            self._reject(ids.is_null(), schema.NO_MOLECULE_ID)
            self._reject(precursor_mz.is_null(), schema.NO_PRECURSOR, f"give one above 0, up to {limits.MAX_MZ:g}")
        else:
            for row in pc.indices_nonzero(precursor_mz.is_null()).to_pylist():
                cause = schema.LIBRARY_SPECTRUM if smiles[row].is_valid else schema.NO_PRECURSOR
                self.doubts.append((row, Note(cause)))
        ions, codes = self._ions()
        smiles = self._fit_to_precursors(smiles, precursor_mz, ions, codes)
        for code, ion in enumerate(ions):
            if ion.doubt is not None:
                self.doubts += [(row, ion.doubt) for row in np.flatnonzero(codes == code).tolist()]
        return pa.table(
            [
                np.arange(1, len(self.batch) + 1) + rows_before,
                ids,
                self._text("spectrum_id"),
                self._text("name"),
                self._sources().fill_null(source),
                smiles,
                pa.array([ion.adduct for ion in ions], pa.string()).take(codes),
                pa.array([ion.polarity for ion in ions], pa.int8()).take(codes),
                precursor_mz,
                instruments,
                self._energies(),
                self._retention_times_s(),
                self._feature_ids(),
                mzs,
                intensities,
            ],
            schema=schema.SPECTRA,
        )

    def sightings(self, table: pa.Table) -> Iterator[tuple[int, str, Sighting]]:
        """The row, id and sighting of each sound spectrum that has an id and a precursor."""
        if "molecule_id" not in self.columns:
            return
        names = ("molecule_id", "precursor_mz", "polarity", "adduct", "retention_time_s")
        values = [table[name].to_pylist() for name in names]
        for row, (molecule_id, precursor_mz, polarity, adduct, time_s) in enumerate(zip(*values, strict=True)):
            if molecule_id is not None and precursor_mz is not None and row not in self.faults:
                yield row, molecule_id, Sighting(precursor_mz, polarity, adduct, time_s)

    def _reject(self, mask: pa.Array, cause: str, detail: str = "") -> None:
        for row in pc.indices_nonzero(mask).to_pylist():
            self.faults.setdefault(row, Note(cause, detail))

    def _leave_out_electron_ionisation(self, instruments: pa.Array) -> None:
        for name in instruments.unique().drop_null().to_pylist():
            if names_electron_ionisation(name) and not names_tandem_analyser(name):
                self._reject(pc.equal(instruments, name), schema.ELECTRON_IONISATION)

    def _sources(self) -> pa.Array:
        if not self._holds_single_values("guess"):
            return self._text("source")
        return pc.if_else(self._text("guess").is_valid(), GUESS_SOURCE, self._text("source"))

    def _ids(self, ours: str) -> pa.Array:
        if ours not in self.columns:
            return pa.nulls(len(self.batch), pa.string())
        values = self.batch[self.columns[ours]]
        # Arrow prints a large float in a form of its own.
        return normal_ids(values if pa.types.is_floating(values.type) else self._text(ours))

    def _holds_single_values(self, ours: str) -> bool:
        """A merged spectrum may list the times and features of its parts, and so has none of its own."""
        return ours in self.columns and not pa.types.is_nested(self.batch[self.columns[ours]].type)

    def _feature_ids(self) -> pa.Array:
        if not self._holds_single_values("feature_id"):
            return pa.nulls(len(self.batch), pa.string())
        ids = self._ids("feature_id")
        return pc.if_else(pc.equal(ids, NO_FEATURE), None, ids)

    def _retention_times_s(self) -> pa.Array:
        if not self._holds_single_values("retention_time"):
            return pa.nulls(len(self.batch), pa.float64())
        key = key_of(self.columns["retention_time"])
        encoded = self._text("retention_time").dictionary_encode()
        times_s = []
        for code, text in enumerate(encoded.dictionary.to_pylist()):
            try:
                time = written_time(key, text)
                times_s.append(time and time.in_seconds(self.seconds_per_bare_unit))
            except BadRecordError as error:
                times_s.append(None)
                if self.role != "library":  # No step uses a library's times.
                    rows = pc.indices_nonzero(pc.equal(encoded.indices, code)).to_pylist()
                    self.doubts += [(row, error.note) for row in rows]
        return pa.array(times_s, pa.float64()).take(encoded.indices)

    def _text(self, ours: str) -> pa.Array:
        if ours not in self.columns:
            return pa.nulls(len(self.batch), pa.string())
        values = self.batch[self.columns[ours]]
        text = as_text(self.file, self.batch, self.columns[ours])
        is_blank = pc.or_(pc.equal(pc.utf8_trim_whitespace(text), ""), values.is_null(nan_is_null=True))
        return pc.if_else(is_blank, None, text)

    def _numbers(self, ours: str, kind: pa.DataType) -> pa.Array:
        if ours not in self.columns:
            return pa.nulls(len(self.batch), kind)
        try:
            return self.batch[self.columns[ours]].cast(kind, safe=False)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise InputError(f"{self.file}: column {self.columns[ours]!r} must hold numbers ({error}).") from error

    def _precursors(self) -> pa.Array:
        values = self._numbers("precursor_mz", pa.float64())
        return pc.if_else(pc.and_(pc.greater(values, 0), pc.less_equal(values, limits.MAX_MZ)), values, None)

    def _energies(self) -> pa.Array:
        column = self.columns.get("collision_energy_ev")
        if column is None or is_list(self.batch[column].type):
            return self._numbers("collision_energy_ev", _FLOAT_LISTS)
        values = self._numbers("collision_energy_ev", pa.float64())
        offsets = np.arange(len(values) + 1, dtype=np.int32)
        return pa.ListArray.from_arrays(offsets, values, mask=values.is_null(nan_is_null=True))

    def _labels(self) -> pa.Array:
        smiles, faults = smiles_column([self._text("smiles")])
        if self.role == "library":
            self.faults = {row: fault.note for row, fault in faults.items()} | self.faults
        return smiles

    def _ions(self) -> tuple[list[Ion], np.ndarray]:
        """An ion for each distinct pair of adduct and mode, and each row's place among them."""
        pairs = pc.binary_join_element_wise(self._text("adduct"), self._text("mode"), "\0", null_handling="replace")
        encoded = pairs.dictionary_encode()
        is_polarity_field = key_of(self.columns.get("mode", "")) == "polarity"
        ions = []
        for code, pair in enumerate(encoded.dictionary.to_pylist()):
            adduct, _, mode = pair.partition("\0")
            hint = sign_in_polarity_field(mode) if is_polarity_field else 0
            try:
                ions.append(settle_ion(adduct, mode, None, hint))
            except BadRecordError as error:
                ions.append(_NO_ION)
                self._reject(pc.equal(encoded.indices, code), error.cause, error.detail)
        return ions, encoded.indices.to_numpy().copy()

    def _fit_to_precursors(
        self, smiles: pa.Array, precursor_mz: pa.Array, ions: list[Ion], codes: np.ndarray
    ) -> pa.Array:
        """The labels, with salts reduced. Changes `ions` and `codes` where a label decides among several adducts."""
        is_salt = _has_dot(smiles)
        has_choice = np.array([len(ion.adducts) > 1 for ion in ions], bool)[codes]
        has_polarity = np.array([ion.polarity != 0 for ion in ions], bool)[codes]
        is_known = pc.and_(smiles.is_valid(), precursor_mz.is_valid()).to_numpy(zero_copy_only=False)
        is_open = (is_salt | has_choice) & has_polarity & is_known
        if not is_open.any():
            return smiles
        rows = np.flatnonzero(is_open)
        labels = []
        for row, label, mz in zip(
            rows, smiles.take(rows).to_pylist(), precursor_mz.take(rows).to_pylist(), strict=True
        ):
            stated = ions[codes[row]]
            label, ion = fit_to_precursor(label, mz, stated, self.role)
            labels.append(label)
            if ion != stated:
                if ion not in ions:
                    ions.append(ion)
                codes[row] = ions.index(ion)
        return pc.replace_with_mask(smiles, pa.array(is_open), pa.array(labels, pa.string()))

    def _peaks(self) -> tuple[pa.Array, pa.Array]:
        mzs, intensities = (self._peak_lists(ours) for ours in ("mzs", "intensities"))
        lengths = np.diff(mzs.offsets.to_numpy())
        suspect = (lengths != np.diff(intensities.offsets.to_numpy())) | (lengths > limits.MAX_PEAKS_PER_SPECTRUM)
        largest = np.finfo(float).max
        for lists, low, high in ((mzs, 0.0, limits.MAX_MZ), (intensities, -largest, largest)):
            values = _floats(lists.flatten())
            if len(values) and not (low <= values.min() and values.max() <= high):  # NaN fails both.
                outside = np.flatnonzero(~((values >= low) & (values <= high)))
                suspect[pc.list_parent_indices(lists).to_numpy()[outside]] = True
        for row in np.flatnonzero(suspect).tolist():
            try:
                check_peaks(_floats(mzs[row].values), _floats(intensities[row].values))
            except BadRecordError as error:
                self.faults[row] = error.note
        return mzs, intensities

    def _peak_lists(self, ours: str) -> pa.Array:
        lists = self._numbers(ours, _FLOAT_LISTS)
        return lists.fill_null(pa.scalar([], _FLOAT_LISTS)) if lists.null_count else lists


def _has_dot(smiles: pa.Array) -> np.ndarray:
    characters = smiles.buffers()[2]
    # Most batches have none, which one search of all their text shows far sooner than a search of each row.
    if characters is None or b"." not in characters.to_pybytes():
        return np.zeros(len(smiles), bool)
    return np.asarray(pc.match_substring(smiles, ".").fill_null(False))


def _floats(values: pa.Array) -> np.ndarray:
    """A view where it can be; nulls become NaN."""
    return np.asarray(values.to_numpy(zero_copy_only=False))
