"""Spectra as a Python program gives them: files, a DataFrame, or matchms `Spectrum` objects."""

from hashlib import sha256
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from casmi_eval.io.fields.modes import MODE_NAMES
from casmi_eval.io.schema import Role, Skipped, describe
from casmi_eval.io.spectra.in_memory import frame_table, spectra_table
from casmi_eval.support.atomic import replacing
from casmi_eval.support.errors import InputError


class GivenSpectra:
    """It has either `files`, or a `table` and the records `skipped` on the way to it."""

    def __init__(self, given: Any, role: Role, group_by: str | None = None) -> None:
        self.role, self.group_by = role, group_by
        self.files: list[str] = []
        self.skipped: list[Skipped] = []
        is_one = isinstance(given, str | PathLike) or hasattr(given, "peaks")
        items = given if isinstance(given, pd.DataFrame) else [given] if is_one else list(given)
        if not len(items):
            raise InputError(f"`{role}` is empty. Give files, a DataFrame or matchms Spectrum objects.")
        if isinstance(items, pd.DataFrame):
            self.table = frame_table(items, role=role, on_skip=self.skipped.append, group_by=group_by)
        elif all(isinstance(item, str | PathLike) for item in items):
            self.files = [fspath(item) for item in items]
        else:
            self.table = spectra_table(items, role=role, on_skip=self.skipped.append, group_by=group_by)
        if not self.files and not len(self.table):
            raise InputError(f"`{role}` has no usable spectrum. First cause: {describe(self.skipped[0])}.")

    def as_files(self, folder: Path) -> list[str]:
        """Spectra go into a file that is named by its content, so that the same ones share their steps."""
        if self.files:
            return self.files
        modes = pa.array([MODE_NAMES[sign] for sign in self.table["polarity"].to_pylist()])
        table = self.table.drop_columns(["place", "polarity", "source"]).append_column("ionization_mode", modes)
        content = pa.BufferOutputStream()
        pq.write_table(table.append_column("ingest_lib", self.table["source"]), content)
        data = content.getvalue()
        path = folder.absolute() / f"{self.role}-{sha256(data).hexdigest()[:16]}.parquet"
        if not path.exists():
            with replacing(path) as draft:
                draft.write_bytes(data)
        return [str(path)]
