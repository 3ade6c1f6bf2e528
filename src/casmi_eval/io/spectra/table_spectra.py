"""Spectra in a CSV or TSV table: a row for each spectrum, as MassSpecGym and MS-DIAL write it, or for each peak."""

import re
from collections.abc import Collection, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from casmi_eval.io.fields import keys as fields
from casmi_eval.io.fields.peaks import check_peak_text, parse_peak_text
from casmi_eval.io.fields.units import SECONDS_PER_UNIT
from casmi_eval.io.fields.values import key_of, quoted, stated
from casmi_eval.io.files.delimited import DELIMITERS, HEADER_SEARCH_LINES, Layout, Table, find_column, missing_column
from casmi_eval.io.files.members import Member
from casmi_eval.io.schema import BAD_PEAK, BadRecordError, Skipped
from casmi_eval.io.spectra.record import Peaks, Record
from casmi_eval.support import limits

# Keys of columns, best first.
_MZ_LISTS = ("ms2mzs", "mzs", "mzarray", "mzvalues", "mzlist")
_INTENSITY_LISTS = (
    "ms2normalizedintensities", "ms2intensities", "intensities", "intensityarray", "intensityvalues", "intensitylist",
)  # fmt: skip
_MZS = ("fragmentmz", "productmz", "mz")
_INTENSITIES = ("intensity", "relativeintensity", "fragmentintensity", "libraryintensity", "int")
_PEAK_LISTS = ("peaksjson", "msmsspectrum", "ms2spectrum", "ms2peaks", "peaklist", "peaks", "spectrum", "msms", "ms2")
_OUR_KEYS = {"averagemz": "precursormz", "metabolitename": "name"}  # from MS-DIAL's
_PRECURSORS = (*fields.PRECURSOR_KEYS, "averagemz")
# Where each peak has a row, these tell one spectrum from the next.
_TELLING_KEYS = frozenset(
    {
        "moleculeid", "file", "filename", "scan", "spectrum", *SECONDS_PER_UNIT, *_PRECURSORS,
        *fields.NAME_KEYS, *fields.SPECTRUM_ID_KEYS, *fields.FEATURE_KEYS, *fields.ADDUCT_KEYS, *fields.MODE_KEYS,
        *fields.STRUCTURE_KEYS, *fields.INSTRUMENT_KEYS, *fields.ENERGY_KEYS, *fields.NORMALISED_ENERGY_KEYS,
        *fields.LEVEL_KEYS, *fields.COMPOUND_ID_KEYS,
    }
)  # fmt: skip
_KNOWN_KEYS = _TELLING_KEYS | {*_MZ_LISTS, *_INTENSITY_LISTS, *_MZS, *_INTENSITIES, *_PEAK_LISTS}
_MAY_BE_HEADER = re.compile(r"m/?z|precursor|pepmass|parent", re.IGNORECASE)
_LIST_SYNTAX = re.compile(r"np\.float\d+|array|^c(?=\()|[\[\](){}'\"]")  # as Python, NumPy and R print one
_ONE_NUMBER = re.compile(r"\d+([.,]\d*)?")


class _Row(NamedTuple):
    line: int
    cells: list[str]
    fault: BadRecordError | None = None


def has_signs(head: str) -> bool:
    lines = list(filter(None, head.split("\n", 2 * HEADER_SEARCH_LINES)[: 2 * HEADER_SEARCH_LINES]))
    headers = (re.split(f"[{DELIMITERS}]", line) for line in lines if _MAY_BE_HEADER.search(line))
    return any(_peak_keys({key_of(cell) for cell in cells if len(cell) < 40}) for cells in headers)


def _peak_keys(keys: Collection[str]) -> tuple[str, ...]:
    """The columns of m/z and of intensities, or the one column of both. Empty unless the table holds spectra."""
    mz = next((key for key in (*_MZ_LISTS, *_MZS) if key in keys), None)
    intensity = next((key for key in (*_INTENSITY_LISTS, *_INTENSITIES) if key in keys), None)
    if mz in _MZ_LISTS and intensity:
        return mz, intensity
    # A table of features or of structures may have the other names too, but it has no precursors.
    if not any(key in keys for key in _PRECURSORS):
        return ()
    both = next((key for key in _PEAK_LISTS if key in keys), None)
    if mz and intensity and both in (None, "spectrum"):
        return mz, intensity
    return (both,) if both else ()


def read_table_spectra(member: Member) -> Iterator[Record]:
    table = Table(member)
    layout = table.find_header(_KNOWN_KEYS.__contains__)
    keys = [key_of(column) for column in layout.columns] if layout else []
    peak_keys = _peak_keys(keys)
    if layout is None or not peak_keys:
        raise missing_column(member.name, "'mzs' and 'intensities'", table.first_cells())
    for key in {*peak_keys, *_TELLING_KEYS}.intersection(keys):
        find_column(member.name, layout.columns, [key])  # It refuses a name that stands twice.
    gathered: dict[tuple[str, ...], tuple[Record, list[str], list[str]]] = {}
    for row in _rows(table, layout):
        if row.fault is not None:
            yield Record(row.line, fault=row.fault)
            continue
        cells = dict(zip(keys, row.cells, strict=True))
        texts = [cells.pop(key) for key in peak_keys]
        if peak_keys[0] in _MZS and _ONE_NUMBER.fullmatch(texts[0]):
            spectrum = tuple(cell for key, cell in cells.items() if key in _TELLING_KEYS)
            if spectrum not in gathered:
                gathered[spectrum] = (_record(row.line, cells), [], [])
            _, mzs, intensities = gathered[spectrum]
            if len(mzs) <= limits.MAX_PEAKS_PER_SPECTRUM:  # One more is enough to refuse the spectrum.
                mzs.append(texts[0])
                intensities.append(texts[1])
            continue
        record = _record(row.line, cells)
        if len(texts) == 1:
            record.load_peaks = partial(parse_peak_text, stated(texts[0]) or "")
        else:
            has_decimal_comma = "," in (record.get(fields.PRECURSOR_KEYS) or "")
            record.load_peaks = partial(_listed_peaks, texts[0], texts[1], has_decimal_comma)
        yield record
    for record, mzs, intensities in gathered.values():
        record.load_peaks = partial(_peaks, mzs, intensities)
        yield record


def _rows(table: Table, layout: Layout) -> Iterator[_Row]:
    """Sound and faulty rows, in the order of the file."""
    rows: list[_Row] = []

    def on_skip(skipped: Skipped) -> None:
        line = int(skipped.place.removeprefix("line "))
        rows.append(_Row(line, [], BadRecordError(skipped.cause, skipped.detail)))

    for batch in table.read_as(layout, on_skip).batches(range(len(layout.columns))):
        rows.extend(_Row(line, list(cells)) for line, cells in batch.rows())
        yield from sorted(rows, key=lambda row: row.line)
        rows.clear()
    yield from rows


def _record(line: int, cells: dict[str, str]) -> Record:
    record = Record(line)
    for key, cell in cells.items():
        record.add(key, cell)
    for theirs, ours in _OUR_KEYS.items():
        record.add(ours, cells.get(theirs, ""))
    return record


def _listed_peaks(mzs: str, intensities: str, has_decimal_comma: bool) -> Peaks:
    return _peaks(_split_list(mzs, has_decimal_comma), _split_list(intensities, has_decimal_comma))


def _split_list(cell: str, has_decimal_comma: bool) -> list[str]:
    check_peak_text(cell)
    text = _LIST_SYNTAX.sub("", stated(cell) or "").strip(" \n,;")
    if "..." in text:
        raise BadRecordError(BAD_PEAK, "NumPy has shortened the list with '...'; save it with .tolist(), or as Parquet")
    # A comma parts the numbers, unless something else does.
    words = re.split(r",?[\s;|]+", text)
    if "." in text or (len(words) == 1 and not (has_decimal_comma and text.count(",") == 1)):
        words = re.split(r"\s*[,;|]\s*|\s+", text)
    return words if text else []


def _peaks(mzs: list[str], intensities: list[str]) -> Peaks:
    return _numbers(mzs), _numbers(intensities)


def _numbers(words: list[str]) -> np.ndarray:
    numbers = []
    for word in words:
        try:
            numbers.append(float(word.replace(",", ".")))
        except ValueError:
            raise BadRecordError(BAD_PEAK, f"{quoted(word)} is not a number") from None
    return np.array(numbers, dtype=float)
