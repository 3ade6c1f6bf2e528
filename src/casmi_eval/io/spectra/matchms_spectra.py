"""matchms `Spectrum` objects. They are read by their attributes, since importing matchms takes seconds."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from casmi_eval.io import schema
from casmi_eval.io.fields.grouping import Origin
from casmi_eval.io.schema import OnSkip, Role
from casmi_eval.io.spectra.record import Peaks, Record
from casmi_eval.io.spectra.settle import Settler, batches
from casmi_eval.support.errors import InputError

_SOURCE = "matchms"


def spectra_table(spectra: Iterable[Any], *, role: Role, on_skip: OnSkip, group_by: str | None = None) -> pa.Table:
    """One table of `schema.SPECTRA`, settled as a file would be. `place` is the position in `spectra`, from 1."""
    settler = Settler(_SOURCE, role=role, on_skip=on_skip, group_by=group_by)
    origin = Origin("matchms spectra", _SOURCE, unit="spectrum")
    tables = list(batches(settler.rows(_records(spectra), origin)))
    settler.check_grouped()
    return pa.concat_tables(tables) if tables else schema.SPECTRA.empty_table()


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
