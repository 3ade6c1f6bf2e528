"""Spectra from any supported file, folder or archive."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from casmi_eval.io.files import members
from casmi_eval.io.parquet import open_parquet
from casmi_eval.io.parquet_spectra import choose_columns, read_parquet_spectra
from casmi_eval.io.schema import OnSkip, Role


def read_spectra(
    path: Path,
    *,
    role: Role,
    on_skip: OnSkip,
    group_by: str | None = None,
    parts: Sequence[int] | None = None,
    peaks: bool = True,
) -> Iterator[pa.Table]:
    for member in members(path):
        yield from read_parquet_spectra(
            member, source=Path(path).name, role=role, on_skip=on_skip, group_by=group_by, parts=parts, peaks=peaks
        )


def count_parts(path: Path) -> int:
    for member in members(path):
        if member.is_alone and member.is_parquet:
            with open_parquet(member) as file:
                return max(1, int(file.num_row_groups))
        break
    return 1


def check_spectra_file(path: Path, role: Role, group_by: str | None = None) -> None:
    for member in members(path):
        with open_parquet(member) as file:
            choose_columns(member.name, file.schema_arrow, role, group_by)
