"""Spectra in the contest's Parquet layout."""

from collections.abc import Generator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.io.fields.guesses import ORIGIN_FIELD
from casmi_eval.io.fields.keys import FEATURE_ID_KEYS
from casmi_eval.io.fields.units import SECONDS_PER_UNIT
from casmi_eval.io.fields.values import key_of
from casmi_eval.io.files.delimited import find_column, missing_column
from casmi_eval.io.files.members import Member
from casmi_eval.io.files.parquet import open_parquet, read_batches
from casmi_eval.io.schema import Role
from casmi_eval.io.spectra.spectra_columns import ColumnSettler, is_list
from casmi_eval.support.errors import InputError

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
    "retention_time": tuple(SECONDS_PER_UNIT),
    "feature_id": FEATURE_ID_KEYS,
    "guess": (ORIGIN_FIELD, "annotation_confidence"),
    "mzs": ("ms2_mzs", "mzs"),
    "intensities": ("ms2_normalized_intensities", "ms2_intensities", "intensities"),
}
_REQUIRED = {"library": ("smiles",), "queries": ("molecule_id", "precursor_mz"), "any": ()}


def choose_columns(name: str, found: pa.Schema, role: Role, group_by: str | None = None) -> dict[str, str]:
    """The file's column for each of ours that it has."""
    columns = name_columns(name, found.names, role, group_by)
    check_peak_columns(name, found, columns)
    return columns


def name_columns(name: str, found: Sequence[str], role: Role, group_by: str | None) -> dict[str, str]:
    wanted: dict[str, Sequence[str]] = dict(_COLUMNS)
    if group_by and role != "library":
        wanted["molecule_id"] = [group_by]
    positions = {ours: find_column(name, found, [*map(key_of, theirs)]) for ours, theirs in wanted.items()}
    columns = {ours: found[position] for ours, position in positions.items() if position is not None}
    for ours in ("mzs", "intensities", *_REQUIRED[role], "mode" if "mode" in columns else "adduct"):
        if ours not in columns:
            raise missing_column(name, repr(wanted[ours][0]), found)
    return columns


def check_peak_columns(name: str, found: pa.Schema, columns: dict[str, str]) -> None:
    for ours in ("mzs", "intensities"):
        kind = found.field(columns[ours]).type
        if not is_list(kind):
            raise InputError(f"{name}: column {columns[ours]!r} holds {kind}. Store a list of numbers in each row.")


def has_spectra_columns(found: pa.Schema) -> bool:
    keys = {key_of(name) for ours in ("mzs", "intensities", "precursor_mz") for name in _COLUMNS[ours]}
    return any(key_of(name) in keys for name in found.names)


def read_parquet_spectra(
    member: Member,
    settler: ColumnSettler,
    *,
    group_by: str | None,
    parts: Sequence[int] | None,
    peaks: bool,
    places_before: int,
) -> Generator[pa.Table, None, int]:
    """Yields the batches, and returns the number of rows in the file."""
    with open_parquet(member) as file:
        columns = choose_columns(member.name, file.schema_arrow, settler.role, group_by)
        if not peaks:
            del columns["mzs"], columns["intensities"]
        settler.start_file(member.name, columns, lambda column: file.read([column]).column(0))
        for rows_before, batch in read_batches(member.name, file, sorted(set(columns.values())), parts):
            table = settler.settle(member.name, batch, columns, rows_before)
            if len(table):
                yield table.set_column(0, "place", pc.add(table["place"], places_before))
        return int(file.metadata.num_rows)
