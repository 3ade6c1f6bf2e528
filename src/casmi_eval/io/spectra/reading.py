"""Spectra from any supported file, folder or archive."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

import pyarrow as pa

from casmi_eval.io import schema
from casmi_eval.io.fields.grouping import Origin
from casmi_eval.io.files.members import Member, members
from casmi_eval.io.files.parquet import open_parquet
from casmi_eval.io.files.unread_formats import refuse_vendor_folder, unread_format_of
from casmi_eval.io.schema import OnSkip, Role, Skipped
from casmi_eval.io.spectra.formats import FORMATS, SpectraFormat, format_of
from casmi_eval.io.spectra.parquet_spectra import choose_columns, has_spectra_columns, read_parquet_spectra
from casmi_eval.io.spectra.run_facts import RunFacts
from casmi_eval.io.spectra.settle import Request, Settler, batches
from casmi_eval.io.spectra.spectra_columns import ColumnSettler
from casmi_eval.io.spectra.survey import Files, Survey
from casmi_eval.support.errors import InputError


def read_spectra(
    path: Path,
    *,
    role: Role,
    on_skip: OnSkip,
    group_by: str | None = None,
    parts: Sequence[int] | None = None,
    peaks: bool = True,
    derives_ids: bool = False,
    on_file: Callable[[str, int], None] = lambda name, places_before: None,
    run_facts: RunFacts | None = None,
) -> Iterator[pa.Table]:
    """Batches of `schema.SPECTRA`, in file order.

    A record that cannot be used goes to `on_skip`; a fault of the whole file raises `InputError`. `group_by` names
    the field that holds a query's molecule id, `parts` chooses among `count_parts`, and without `peaks` the peak
    lists are neither read nor checked. `derives_ids` is as in `Request`. `on_file` hears of each file before its rows,
    and `run_facts` of each record.
    """
    path = Path(path)
    if parts is not None and count_parts(path) == 1:
        if 0 not in parts:
            return
        parts = None
    source = path.resolve().name if path.is_dir() else path.name
    settler = Settler(
        source, Survey(partial(_records_by_file, path)), Request(role, on_skip, group_by, peaks, derives_ids, run_facts)
    )
    column_settler = ColumnSettler(source, role, on_skip, settler.given_molecules)
    has_parquet = False
    stems: set[str] = set()

    def rows_of(member: Member, kind: SpectraFormat) -> Iterator[tuple[object, ...]]:
        on_file(member.name, settler.place)
        return settler.rows(kind.read(member), _origin(member, path, stems))

    # Batches span files, because MassBank has a file for each record.
    for is_parquet, files in groupby(_spectra_files(path, on_skip), key=lambda found: found[0].is_parquet):
        has_parquet |= is_parquet
        if is_parquet:
            for member, _ in files:
                on_file(member.name, settler.place)
                settler.place += yield from read_parquet_spectra(
                    member, column_settler, group_by=group_by, parts=parts, peaks=peaks, places_before=settler.place
                )
        else:
            yield from batches(row for member, kind in files if kind for row in rows_of(member, kind))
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


def place_unit(path: Path) -> str:
    """What `place` counts in this input."""
    for member in members(path):
        if member.is_alone:
            return "row" if member.is_parquet else "line"
        break
    return "place"


def check_spectra_file(path: Path, role: Role, group_by: str | None = None) -> None:
    """Raise `InputError` unless `path` starts as spectra of a known format, with the columns that `role` needs."""
    for member, kind in _spectra_files(path, lambda _: None):
        if kind is None:
            with open_parquet(member) as file:
                choose_columns(member.name, file.schema_arrow, role, group_by)
            return
        if next(iter(kind.read(member)), None) is not None:
            return
    raise _no_spectra(path)


def spectra_format(path: Path) -> str | None:
    """The format of the first file of spectra behind `path`, if there is one. One that is not read is an error."""
    for member in members(path):
        if member.is_parquet:
            with open_parquet(member) as file:
                return "Parquet" if has_spectra_columns(file.schema_arrow) else None
        if kind := format_of(member):
            return kind.name
        if member.is_alone and (unread := unread_format_of(member)):
            raise unread.error(member.name)
    refuse_vendor_folder(Path(path))
    return None


def _spectra_files(path: Path, on_skip: OnSkip) -> Iterator[tuple[Member, SpectraFormat | None]]:
    """Each file of spectra and its format, which is None for Parquet."""
    has_spectra = False
    first_unread = None
    for member in members(path):
        kind = None if member.is_parquet else format_of(member)
        if member.is_parquet or kind:
            has_spectra = True
            yield member, kind
        elif unread := unread_format_of(member):
            first_unread = first_unread or unread.error(member.name)
            if not member.is_alone:
                on_skip(Skipped(member.name, "line 1", schema.UNREAD_FORMAT, unread.explanation))
        elif member.is_alone:
            member.refuse_binary()
        else:
            on_skip(Skipped(member.name, "line 1", schema.OTHER_FILE))
    if not has_spectra:
        refuse_vendor_folder(Path(path))
        if first_unread is not None:
            raise first_unread


def _records_by_file(path: Path) -> Files:
    return ((member.name, kind.read(member)) for member, kind in _spectra_files(path, lambda _: None) if kind)


def _origin(member: Member, path: Path, earlier_stems: set[str]) -> Origin:
    """Files in different subfolders may have one name, and their features must still stay apart."""
    stem = member.plain_name.stem
    label = Path(member.name).relative_to(path).as_posix() if stem in earlier_stems else stem
    earlier_stems.add(stem)
    return Origin(member.name, stem, prefix="" if member.is_alone else f"{label}:")


def _no_spectra(path: Path) -> InputError:
    names = ", ".join(kind.name for kind in FORMATS)
    return InputError(
        f"{path} holds no spectra in a known format. Give {names} or Parquet; a table needs the columns "
        "'precursor_mz', 'mzs' and 'intensities'."
    )
