"""A spectrum as a file states it, before anything is settled."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from casmi_eval.io.fields.peaks import parse_peaks, too_many_peaks
from casmi_eval.io.fields.values import key_of, quoted, stated
from casmi_eval.io.schema import BAD_PEAK, BadRecordError
from casmi_eval.support import limits

Peaks = tuple[np.ndarray, np.ndarray]

_FIELD = re.compile(r"((?:\d+[/-]?)?[^\W\d][^:=]{0,200})[:=](.*)")  # A name may start as 1/K0 does.
_COUNT_KEYS = ("numpeaks", "numpeak", "numberofpeaks")
_MAX_FIELDS = 10_000
_MASSBANK_NAMES = {"CH$IUPAC": "inchi", "RECORD_TITLE": "title"}
_MASSBANK_GROUPS = ("AC$MASS_SPECTROMETRY", "MS$FOCUSED_ION", "CH$LINK", "AC$CHROMATOGRAPHY")
_MASSBANK_TAG = re.compile(r"(CH|AC|MS|PK|SP)\$.*|RECORD_TITLE")


class Scan(NamedTuple):
    """The place of an MS/MS scan in its run."""

    first_of_peak: int  # the number of the first scan of its precursor within this chromatographic peak
    survey: Peaks  # of the last MS1 scan; empty if there is none


@dataclass
class Record:
    line: int
    fields: dict[str, str] = field(default_factory=dict)  # by `key_of`
    defaults: Mapping[str, str] = field(default_factory=dict)  # what holds unless the record says otherwise
    fault: BadRecordError | None = None
    load_peaks: Callable[[], Peaks] | None = None  # Called only for records that are wanted.
    label_fault: BadRecordError | None = None  # of a structure that is not in a field; a query can do without
    compound_line: int | None = None  # of the header that several spectra of one compound share
    time_is_usually_minutes: bool = False  # where it states no unit
    has_sure_charge: bool = False  # whether its format means a + charge as positive
    scan: Scan | None = None

    def add(self, name: str, value: str) -> None:
        """The first value of a key holds, unless it is a placeholder."""
        if "$" in name or name == "RECORD_TITLE":
            name, value = _from_massbank(name, value)
        key, value = key_of(name), value.strip()
        if value and (key not in self.fields or stated(self.fields[key]) is None):
            self.fields[key] = value

    def add_values(self, values: Mapping[str, Any]) -> None:
        """Add the texts, numbers and lists of numbers among JSON or Python values."""
        for name, value in values.items():
            parts = value if isinstance(value, list | tuple | np.ndarray) and len(value) < 20 else [value]
            self.add(str(name), " ".join(str(part) for part in parts if isinstance(part, str | Real)))
            if key_of(str(name)) == "charge" and isinstance(value, Real) and float(value) > 0:
                self.defaults = {"charge": f"{value}+"}  # A number cannot show whether its plus was meant.

    def get(self, keys: Iterable[str]) -> str | None:
        """The first of `keys` that has a value other than a placeholder."""
        for key in keys:
            if key in self.fields and (value := stated(self.fields[key])) is not None:
                return value
        return None

    def fail(self, cause: str, detail: str = "") -> None:
        self.fault = self.fault or BadRecordError(cause, detail)

    def peaks(self) -> Peaks:
        if self.load_peaks is None:
            raise BadRecordError("no peak list")
        return self.load_peaks()


@dataclass
class TextRecord(Record):
    """A record of `key: value` lines and peak lines."""

    peak_lines: list[str] = field(default_factory=list)
    one_peak_per_line: bool = True
    last_key: str = ""
    _size: int = 0

    def add_peak_line(self, line: str) -> None:
        self._size += len(line)
        if len(self.peak_lines) < limits.MAX_PEAKS_PER_SPECTRUM and self._size < limits.MAX_LINE_BYTES:
            self.peak_lines.append(line)
        elif self.fault is None:
            self.fault = too_many_peaks()

    def add(self, name: str, value: str) -> None:
        self._size += len(value)
        self.last_key = key_of(name)
        if len(self.fields) < _MAX_FIELDS and self._size < limits.MAX_LINE_BYTES:
            super().add(name, value)
        else:
            self.fail("record too long", f"the limit is {_MAX_FIELDS:,} fields in {limits.MAX_LINE_BYTES >> 20} MiB")

    def add_other_line(self, number: int, line: str) -> None:
        """A line that is no field: a peak, the rest of a comment, or damage."""
        if line[0] in "0123456789.+-([{" or self.peak_lines:
            self.add_peak_line(line)
        elif not self.last_key.startswith(("comment", "note")):
            self.fail("unreadable line", f"line {number}, {quoted(line)}, is neither a field nor a peak")

    @property
    def peak_count_text(self) -> str | None:
        return self.get(_COUNT_KEYS)

    def peaks(self) -> Peaks:
        count = self.peak_count_text
        if count is not None and not re.fullmatch(r"[0-9]{1,12}(\.0)?", count):
            raise BadRecordError(BAD_PEAK, f"the number of peaks is {quoted(count)}")
        declared = None if count is None else int(float(count))
        return parse_peaks(self.peak_lines, declared, one_per_line=self.one_peak_per_line)


def _from_massbank(name: str, value: str) -> tuple[str, str]:
    """A field under MassBank's tag, as converters leave it in any format, under its usual name."""
    tag = name.strip().upper()
    if not _MASSBANK_TAG.fullmatch(tag):
        return name, value
    if tag in _MASSBANK_GROUPS:  # The first word of their value is the name.
        name, _, value = value.strip().partition(" ")
        return name, value
    return _MASSBANK_NAMES.get(tag, re.split(r"[$:]", tag)[-1]), value


def split_field(line: str) -> tuple[str, str] | None:
    """The name and value of a line such as `PEPMASS=195.1` or `Num Peaks: 4`."""
    found = _FIELD.match(line)
    return (found[1], found[2]) if found else None
