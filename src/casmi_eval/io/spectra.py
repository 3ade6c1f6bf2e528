"""Spectra from any supported file, folder or archive."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import pyarrow as pa

from casmi_eval.errors import InputError
from casmi_eval.io import schema
from casmi_eval.io.files import Member, members
from casmi_eval.io.json_spectra import read_json
from casmi_eval.io.massbank import read_massbank
from casmi_eval.io.mgf import read_mgf
from casmi_eval.io.msp import read_msp
from casmi_eval.io.mzml import read_mzml
from casmi_eval.io.parquet import open_parquet
from casmi_eval.io.parquet_spectra import choose_columns, has_spectra_columns, read_parquet_spectra
from casmi_eval.io.record import Record
from casmi_eval.io.schema import OnSkip, Role, Skipped
from casmi_eval.io.settle import Settler, batches

_READERS: dict[str, Callable[[Member], Iterator[Record]]] = {
    "mzML": read_mzml,
    "JSON": read_json,
    "MassBank": read_massbank,
    "MGF": read_mgf,
    "MSP": read_msp,
}
# What a file starts with tells more than its suffix.
_SIGNS = {
    "mzML": re.compile(r"<(\w+:)?(indexed)?mzML[\s>]"),
    "JSON": re.compile(r'\A\s*(\[\s*)?\{\s*"'),
    "MassBank": re.compile(r"^(CH\$NAME|AC\$MASS_SPECTROMETRY|PK\$PEAK):|\AACCESSION: MSBNK-", re.MULTILINE),
    "MGF": re.compile(r"^[ \t]*BEGIN IONS[ \t]*$", re.MULTILINE | re.IGNORECASE),
    "MSP": re.compile(r"^[ \t]*(Num[ _]?Peaks|Precursor[ _]?m/?z)[ \t]*:", re.MULTILINE | re.IGNORECASE),
}
_SUFFIXES = {".mzml": "mzML", ".json": "JSON", ".jsonl": "JSON", ".mgf": "MGF", ".msp": "MSP"}
_FORMATS = "Parquet, MGF, MSP, mzML, MassBank records, or GNPS or MoNA JSON"


def read_spectra(
    path: Path,
    *,
    role: Role,
    on_skip: OnSkip,
    group_by: str | None = None,
    parts: Sequence[int] | None = None,
    peaks: bool = True,
) -> Iterator[pa.Table]:
    """Batches of `schema.SPECTRA`, in file order.

    A record that cannot be used goes to `on_skip`; a fault of the whole file raises `InputError`. `group_by` names
    the field that holds a query's molecule id, `parts` chooses among `count_parts`, and without `peaks` the peak
    lists are neither read nor checked.
    """
    path = Path(path)
    if parts is not None and count_parts(path) == 1:
        if 0 not in parts:
            return
        parts = None
    source = path.resolve().name if path.is_dir() else path.name
    settler = Settler(source, role=role, on_skip=on_skip, group_by=group_by, peaks=peaks)
    has_parquet = False
    # Batches span files, because MassBank has a file for each record.
    for is_parquet, files in groupby(_spectra_files(path, on_skip), key=lambda found: found[1] == "Parquet"):
        has_parquet |= is_parquet
        if is_parquet:
            for member, _ in files:
                settler.place += yield from read_parquet_spectra(
                    member,
                    source=source,
                    role=role,
                    on_skip=on_skip,
                    group_by=group_by,
                    parts=parts,
                    peaks=peaks,
                    places_before=settler.place,
                )
        else:
            yield from batches(row for member, kind in files for row in _rows(settler, member, kind))
    if not (has_parquet or settler.record_count):
        raise _no_spectra(path)
    settler.check_grouped()


def count_parts(path: Path) -> int:
    """How many parts can be read apart: the row groups of a Parquet file, else 1."""
    for member in members(path):
        if member.is_alone and member.is_parquet and member.path is not None:
            with open_parquet(member) as file:
                return max(1, int(file.num_row_groups))
        break
    return 1


def check_spectra_file(path: Path, role: Role, group_by: str | None = None) -> None:
    """Raise `InputError` unless `path` starts as spectra of a known format, with the columns that `role` needs."""
    for member, kind in _spectra_files(path, lambda _: None):
        if kind == "Parquet":
            with open_parquet(member) as file:
                choose_columns(member.name, file.schema_arrow, role, group_by)
            return
        if next(_READERS[kind](member), None) is not None:
            return
    raise _no_spectra(path)


def spectra_format(path: Path) -> str | None:
    """The format of the first file of spectra behind `path`, if there is one."""
    for member in members(path):
        if member.is_parquet:
            with open_parquet(member) as file:
                return "Parquet" if has_spectra_columns(file.schema_arrow) else None
        if kind := _format_of(member):
            return kind
    return None


def _format_of(member: Member) -> str | None:
    if member.is_parquet:
        return "Parquet"
    suffix = member.plain_name.suffix.lower()
    if suffix in (".md", ".rst", ".html", ".sdf"):  # These may quote a record.
        return None
    head = member.head_text()
    return next((kind for kind, sign in _SIGNS.items() if sign.search(head)), _SUFFIXES.get(suffix))


def _spectra_files(path: Path, on_skip: OnSkip) -> Iterator[tuple[Member, str]]:
    for member in members(path):
        if kind := _format_of(member):
            yield member, kind
        elif member.is_alone:
            if member.plain_name.suffix.lower() in (".mzxml", ".raw", ".wiff"):
                raise InputError(f"{member.name} is not {_FORMATS}. Convert it to mzML, as with msconvert.")
            member.refuse_binary()
        else:
            on_skip(Skipped(member.name, "line 1", schema.OTHER_FILE))


def _rows(settler: Settler, member: Member, kind: str) -> Iterator[tuple[object, ...]]:
    stem = member.plain_name.stem
    return settler.rows(_READERS[kind](member), member.name, stem, prefix="" if member.is_alone else f"{stem}:")


def _no_spectra(path: Path) -> InputError:
    return InputError(f"{path} holds no spectra in a known format. Give {_FORMATS}.")
