"""The tables that every reader gives."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import pyarrow as pa

# Within one input, places never repeat: they rise on across the files of a folder or archive.
SPECTRA = pa.schema(
    [
        ("place", pa.int64()),  # row of a Parquet file, or line of a text file; from 1
        ("molecule_id", pa.string()),  # never null among queries
        ("spectrum_id", pa.string()),
        ("name", pa.string()),
        ("source", pa.string()),  # ingest_lib, else the contributor, else the file's name
        ("smiles", pa.string()),  # the label as given, or the measured part of a salt; null if there is none
        ("adduct", pa.string()),  # in the contest's spelling; null if unstated
        ("polarity", pa.int8()),  # +1 or -1
        ("precursor_mz", pa.float64()),  # null only in a library
        ("instrument", pa.string()),
        ("collision_energy_ev", pa.list_(pa.float64())),
        ("retention_time_s", pa.float64()),  # above 0, or null
        ("feature_id", pa.string()),  # as in the table of the program that picked the features; null if unstated
        ("mzs", pa.list_(pa.float64())),  # finite, in any order; may be empty, never null
        ("intensities", pa.list_(pa.float64())),  # finite, as long as mzs, on any scale
    ]
)

# Queries that have retention times get these after `SPECTRA`. Others get at most `isotope_ratios`. Any may be null.
RUN_FACTS = pa.schema(
    [
        ("run", pa.string()),  # the name of the file, among several that do not share one table of features
        ("raw_file", pa.string()),  # that a spectrum without a feature id says it is from
        ("is_feature", pa.bool_()),  # true for a feature or a scan, false for a molecule that the user named
        ("has_default_adduct", pa.bool_()),  # whether `adduct` is what its program writes for want of another
        ("suggested_adduct", pa.string()),  # mzmine's best ion, as written
        ("stated_links", pa.list_(pa.string())),  # Features that share one are of one compound, says their program.
        ("isotope_peak", pa.int8()),  # 1 if the precursor is an M+1 peak, and so on
        ("isotope_ratios", pa.list_(pa.float64())),  # the MS1 intensities of M+1, M+2 and so on, over its own
        ("ms1_height", pa.float64()),
    ]
)

# Numeric columns that were asked for follow these, as float64.
STRUCTURES = pa.schema(
    [
        ("place", pa.int64()),
        ("database_id", pa.string()),
        ("name", pa.string()),
        ("smiles", pa.string()),  # as given, not yet parsed; never null
    ]
)


class Skipped(NamedTuple):
    """A record that could not be used or, if its cause is in `KEPT`, that was used with a doubt."""

    file: str
    place: str  # "line 12" or "row 3"
    cause: str  # a few fixed words, so that records can be counted by it
    detail: str = ""
    molecule_id: str | None = None  # of a query, so that its molecule still gets a row in the submission


class Note(NamedTuple):
    """The cause and detail of a `Skipped`, before its place is known."""

    cause: str
    detail: str = ""


OnSkip = Callable[[Skipped], None]

# "any" is for looking at a file or converting it: a spectrum needs no label, and one whose label or precursor is
# unusable is both reported and kept.
Role = Literal["library", "queries", "any"]

UNEQUAL_ARRAYS = "m/z and intensity arrays of unequal length"
UNKNOWN_ADDUCT = "unknown adduct (the spectrum was kept, without an adduct)"
SEVERAL_ADDUCTS = "several adducts (the spectrum was kept, with the first)"
MULTIPLE_CHARGE = "multiple charge without an adduct (the spectrum was kept, as singly charged)"
MIXED_MOLECULE = "spectra of one id cannot be one molecule's (they were kept together)"
BAD_LIBRARY_PRECURSOR = "unreadable precursor m/z (the spectrum was kept, without it)"
BAD_RETENTION_TIME = "unreadable retention time (the spectrum was kept, without it)"
LIBRARY_SPECTRUM = "no precursor m/z (the spectrum was kept, but only a library can use it)"
UNSURE_TIME_UNIT = "retention times without a unit (all were read in the likelier one)"
UNSURE_POLARITY = "only a + charge makes some spectra of a negative file positive (they were kept as positive)"
GUESSED_LABELS = "the labels are casmi-eval's own guesses (the spectra were kept)"
TOOL_NOTE = "note on another tool's results"
FILTER_FAILED = "a filter failed (the spectrum was kept, without that filter)"
NO_ISOLATION = "no isolated precursor"
NO_LABEL = "no structure"
NO_MOLECULE_ID = "no molecule id"
NO_PRECURSOR = "no usable precursor m/z"
NO_POLARITY = "ionization mode is unknown"
POLARITY_CONFLICT = "contradictory ionization modes"
BAD_PEAK = "unreadable peak"
TOO_MANY_PEAKS = "too many peaks"
MZ_OUT_OF_RANGE = "m/z out of range"
CUT_SHORT = "incomplete record"
NOT_MS2 = "not MS2"
ELECTRON_IONISATION = "electron ionisation (GC-EI), not MS2"
DEPRECATED = "deprecated record"
OTHER_FILE = "file of another kind"
UNREAD_FORMAT = "file of a format that is not read"

LIBRARY_ONLY = "only a library can use the spectrum without it"

# Causes that are no fault of the file.
LEFT_OUT = frozenset({NOT_MS2, ELECTRON_IONISATION, DEPRECATED, OTHER_FILE, UNREAD_FORMAT})
# Doubts about a whole file. Each is reported once, at the first record that it concerns.
OF_A_FILE = frozenset({UNSURE_TIME_UNIT, UNSURE_POLARITY, GUESSED_LABELS})
# Causes whose spectrum is in the table all the same.
KEPT = frozenset(
    {
        UNKNOWN_ADDUCT,
        SEVERAL_ADDUCTS,
        MULTIPLE_CHARGE,
        MIXED_MOLECULE,
        BAD_LIBRARY_PRECURSOR,
        BAD_RETENTION_TIME,
        LIBRARY_SPECTRUM,
        TOOL_NOTE,
        FILTER_FAILED,
        *OF_A_FILE,
    }
)


class BadRecordError(ValueError):
    """Raised inside the readers for one record, and handed to `on_skip`."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(f"{cause}: {detail}" if detail else cause)
        self.cause = cause
        self.detail = detail
        self.note = Note(cause, detail)


def describe(skipped: Skipped) -> str:
    """One line that names the file, the place and the cause."""
    detail = f": {skipped.detail}" if skipped.detail else ""
    return f"{skipped.file}, {skipped.place}: {skipped.cause}{detail}"
