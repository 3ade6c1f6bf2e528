"""Spectra that a program holds: a DataFrame, read as a Parquet table would be, or matchms `Spectrum` objects.

The objects are read by their attributes, since importing matchms takes seconds.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from casmi_eval.io import schema
from casmi_eval.io.fields.grouping import Origin
from casmi_eval.io.fields.ids import normal_id
from casmi_eval.io.files.text_batch import BATCH_ROWS
from casmi_eval.io.schema import OnSkip, Role
from casmi_eval.io.spectra.parquet_spectra import check_peak_columns, name_columns
from casmi_eval.io.spectra.record import Peaks, Record
from casmi_eval.io.spectra.run_facts import RunFacts
from casmi_eval.io.spectra.settle import Request, Settler, batches
from casmi_eval.io.spectra.spectra_columns import ColumnSettler
from casmi_eval.io.spectra.survey import Survey
from casmi_eval.support.errors import InputError

_NAME = "DataFrame"


def frame_table(frame: pd.DataFrame, *, role: Role, on_skip: OnSkip, group_by: str | None = None) -> pa.Table:
    """One table of `schema.SPECTRA`. `place` is the position in `frame`, from 1. A named index counts as a column."""
    index_names = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if index_names:
        frame = frame.reset_index(index_names)
    frame = frame.rename(columns=str)
    columns = name_columns(_NAME, list(frame.columns), role, group_by)
    if frame.empty:
        return schema.SPECTRA.empty_table()
    # Only the columns in use are converted, since the others may hold any object.
    id_names = (columns.get("molecule_id"), columns.get("feature_id"))
    arrays = {name: _array(frame[name], is_id=name in id_names) for name in columns.values()}
    table = pa.table(arrays)
    check_peak_columns(_NAME, table.schema, columns)
    settler = ColumnSettler(_NAME, role, on_skip)
    settler.start_file(_NAME, columns, lambda column: table[column])
    tables, rows_before = [], 0
    for batch in table.to_batches(BATCH_ROWS):
        tables.append(settler.settle(_NAME, batch, columns, rows_before))
        rows_before += len(batch)
    return pa.concat_tables(tables)


def _array(column: pd.Series, *, is_id: bool) -> pa.Array:
    if is_id and column.dtype == object:  # It may mix text with numbers.
        return pa.array([normal_id(value) for value in column], pa.string())
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(f"{_NAME}: column {column.name!r} must hold values of one type ({error}).") from error


_SOURCE = "matchms"


def spectra_table(spectra: Iterable[Any], *, role: Role, on_skip: OnSkip, group_by: str | None = None) -> pa.Table:
    """One table of `schema.SPECTRA`, settled as a file would be. `place` is the position in `spectra`, from 1."""
    spectra = list(spectra)
    origin = Origin("matchms spectra", _SOURCE, unit="spectrum")
    facts = RunFacts() if role == "queries" else None
    request = Request(role, on_skip, group_by, run_facts=facts)
    settler = Settler(_SOURCE, Survey(lambda: [(origin.name, _records(spectra))]), request)
    tables = list(batches(settler.rows(_records(spectra), origin)))
    settler.check_grouped()
    table = pa.concat_tables([schema.SPECTRA.empty_table(), *tables])
    return facts.added_to(table) if facts else table


def _records(spectra: Iterable[Any]) -> Iterator[Record]:
    for position, spectrum in enumerate(spectra, 1):
        record = Record(position)
        if spectrum is None:
            record.fail("removed by a matchms filter")
        elif hasattr(spectrum, "metadata") and hasattr(spectrum, "peaks"):
            record.add_values(spectrum.metadata)
            record.load_peaks = partial(_peaks, spectrum)
        else:
            raise InputError(f"Item {position} is a {type(spectrum).__name__}. Give matchms Spectrum objects.")
        yield record


def _peaks(spectrum: Any) -> Peaks:
    return np.asarray(spectrum.peaks.mz, dtype=float), np.asarray(spectrum.peaks.intensities, dtype=float)
