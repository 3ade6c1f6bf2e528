"""Spectra in the contest's Parquet layout. Works on whole columns: a library has hundreds of millions of peaks."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval import limits
from casmi_eval.errors import InputError
from casmi_eval.io import schema
from casmi_eval.io.delimited import find_column, missing_column
from casmi_eval.io.files import Member
from casmi_eval.io.modes import settle_ion
from casmi_eval.io.parquet import as_text, open_parquet, read_batches
from casmi_eval.io.peaks import check_peaks
from casmi_eval.io.schema import BadRecordError, OnSkip, Role, Skipped
from casmi_eval.io.text_batch import smiles_column, without_rows
from casmi_eval.io.values import key_of

# The contest's name comes first.
_COLUMNS = {
    "molecule_id": ("molecule_id",),
    "spectrum_id": ("spectrum_id",),
    "name": ("name", "compound_name"),
    "source": ("ingest_lib", "contributor"),
    "smiles": ("normalized_smiles", "smiles", "canonical_smiles", "inchi"),
    "adduct": ("adduct", "precursor_type"),
    "mode": ("ionization_mode", "ion_mode", "polarity"),
    "precursor_mz": ("precursor_mz",),
    "instrument": ("instrument_type", "instrument"),
    "collision_energy_ev": ("collision_energy_ev",),
    "mzs": ("ms2_mzs", "mzs"),
    "intensities": ("ms2_normalized_intensities", "ms2_intensities", "intensities"),
}
_REQUIRED = {"library": ("smiles",), "queries": ("molecule_id", "precursor_mz"), "any": ()}
_FLOAT_LISTS = pa.list_(pa.float64())


def choose_columns(name: str, found: pa.Schema, role: Role, group_by: str | None = None) -> dict[str, str]:
    """The file's column for each of ours that it has."""
    wanted = _COLUMNS | ({"molecule_id": (group_by,)} if group_by and role != "library" else {})
    positions = {ours: find_column(name, found.names, [*map(key_of, theirs)]) for ours, theirs in wanted.items()}
    columns = {ours: found.names[position] for ours, position in positions.items() if position is not None}
    for ours in ("mzs", "intensities", *_REQUIRED[role], "mode" if "mode" in columns else "adduct"):
        if ours not in columns:
            raise missing_column(name, repr(wanted[ours][0]), found.names)
    for ours in ("mzs", "intensities"):
        kind = found.field(columns[ours]).type
        if not _is_list(kind):
            raise InputError(f"{name}: column {columns[ours]!r} holds {kind}. Store a list of numbers in each row.")
    return columns


def has_spectra_columns(found: pa.Schema) -> bool:
    keys = {key_of(name) for ours in ("mzs", "intensities", "precursor_mz") for name in _COLUMNS[ours]}
    return any(key_of(name) in keys for name in found.names)


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def read_parquet_spectra(
    member: Member,
    *,
    source: str,
    role: Role,
    on_skip: OnSkip,
    group_by: str | None,
    parts: Sequence[int] | None,
    peaks: bool,
    places_before: int,
) -> Generator[pa.Table, None, int]:
    """Yields the batches, and returns the number of rows in the file."""
    with open_parquet(member) as file:
        columns = choose_columns(member.name, file.schema_arrow, role, group_by)
        if not peaks:
            del columns["mzs"], columns["intensities"]
        for rows_before, batch in read_batches(member.name, file, sorted(set(columns.values())), parts):
            table = _Batch(member.name, batch, columns, rows_before).settle(source, role, on_skip)
            if len(table):
                yield table.set_column(0, "place", pc.add(table["place"], places_before))
        return int(file.metadata.num_rows)


@dataclass
class _Batch:
    file: str
    batch: pa.RecordBatch
    columns: dict[str, str]
    rows_before: int
    faults: dict[int, tuple[str, str]] = field(default_factory=dict)  # the first of each row

    def settle(self, source: str, role: Role, on_skip: OnSkip) -> pa.Table:
        ids = self._text("molecule_id")
        mzs, intensities = self._peaks()
        smiles = self._labels(role)
        precursor_mz = self._precursors()
        if role == "library":
            self._reject(smiles.is_null(), schema.NO_LABEL)
        elif role == "queries":
            self._reject(ids.is_null(), schema.NO_MOLECULE_ID)
            self._reject(precursor_mz.is_null(), schema.NO_PRECURSOR, f"give one above 0, up to {limits.MAX_MZ:g}")
        adducts, polarities, doubts = self._ions()
        if role == "any":
            rows = pc.indices_nonzero(precursor_mz.is_null()).to_pylist()
            doubts |= dict.fromkeys(rows, (schema.NO_PRECURSOR, schema.LIBRARY_ONLY))
        for row, (cause, detail) in sorted((doubts | self.faults).items()):
            molecule_id = ids[row].as_py() if role == "queries" else None
            on_skip(Skipped(self.file, f"row {self.rows_before + row + 1}", cause, detail, molecule_id))
        table = pa.table(
            [
                np.arange(1, len(self.batch) + 1) + self.rows_before,
                ids,
                self._text("spectrum_id"),
                self._text("name"),
                self._text("source").fill_null(source),
                smiles,
                adducts,
                polarities,
                precursor_mz,
                self._text("instrument"),
                self._energies(),
                mzs,
                intensities,
            ],
            schema=schema.SPECTRA,
        )
        return without_rows(table, self.faults)

    def _reject(self, mask: pa.Array, cause: str, detail: str = "") -> None:
        for row in pc.indices_nonzero(mask).to_pylist():
            self.faults.setdefault(row, (cause, detail))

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
        if column is None or _is_list(self.batch[column].type):
            return self._numbers("collision_energy_ev", _FLOAT_LISTS)
        values = self._numbers("collision_energy_ev", pa.float64())
        offsets = np.arange(len(values) + 1, dtype=np.int32)
        return pa.ListArray.from_arrays(offsets, values, mask=values.is_null(nan_is_null=True))

    def _labels(self, role: Role) -> pa.Array:
        smiles, faults = smiles_column([self._text("smiles")])
        if role == "library":
            self.faults = {row: (fault.cause, fault.detail) for row, fault in faults.items()} | self.faults
        return smiles

    def _ions(self) -> tuple[pa.Array, pa.Array, dict[int, tuple[str, str]]]:
        """Settles each distinct pair of adduct and mode once."""
        pairs = pc.binary_join_element_wise(self._text("adduct"), self._text("mode"), "\0", null_handling="replace")
        encoded = pairs.dictionary_encode()
        names: list[str | None] = []
        signs: list[int] = []
        doubts: dict[int, tuple[str, str]] = {}
        for code, pair in enumerate(encoded.dictionary.to_pylist()):
            adduct, _, mode = pair.partition("\0")
            try:
                name, sign, doubt = settle_ion(adduct, mode)
            except BadRecordError as error:
                name, sign, doubt = None, 0, None
                self._reject(pc.equal(encoded.indices, code), error.cause, error.detail)
            if doubt:
                rows = pc.indices_nonzero(pc.equal(encoded.indices, code)).to_pylist()
                doubts |= dict.fromkeys(rows, (schema.UNKNOWN_ADDUCT, doubt))
            names.append(name)
            signs.append(sign)
        codes = encoded.indices
        return pa.array(names, pa.string()).take(codes), pa.array(signs, pa.int8()).take(codes), doubts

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
                self.faults[row] = (error.cause, error.detail)
        return mzs, intensities

    def _peak_lists(self, ours: str) -> pa.Array:
        lists = self._numbers(ours, _FLOAT_LISTS)
        return lists.fill_null(pa.scalar([], _FLOAT_LISTS)) if lists.null_count else lists


def _floats(values: pa.Array) -> np.ndarray:
    """A view where it can be; nulls become NaN."""
    return np.asarray(values.to_numpy(zero_copy_only=False))
