"""JSON as GNPS, MoNA and matchms write it: a list of spectra, one spectrum, or one on each line."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from casmi_eval.io.fields.peaks import parse_peak_text, peaks_of_pairs
from casmi_eval.io.files.members import Member, damaged, too_long
from casmi_eval.io.spectra.record import Peaks, Record
from casmi_eval.support import limits

SIGNS = re.compile(r'\A\s*(\[\s*)?\{\s*"')

_PEAK_KEYS = ("peaks_json", "spectrum", "peaks")
_WRAPPER_KEYS = ("spectra", "content")
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]\ufeff]*")
_DECODER = json.JSONDecoder(strict=False)
_CHUNK_CHARACTERS = 2**18


def read_json(member: Member) -> Iterator[Record]:
    for line, value in _objects(member):
        wrapped = (value[key] for key in _WRAPPER_KEYS if isinstance(value.get(key), list))
        for spectrum in next(wrapped, [value]):
            yield _record(line, spectrum if isinstance(spectrum, dict) else {})


def _objects(member: Member) -> Iterator[tuple[int, dict[str, Any]]]:
    """The outermost objects and their lines. Streaming parsers give no lines, and refuse Python's NaN."""
    member.refuse_binary()
    stream = member.text()
    text, at, line, open_lists = "", 0, 1, 0
    while True:
        gap = _BETWEEN_OBJECTS.match(text, at)[0]  # type: ignore[index]
        at, line, open_lists = at + len(gap), line + gap.count("\n"), open_lists + gap.count("[") - gap.count("]")
        reason, reason_line = "", line
        if at < len(text):
            if text[at] != "{":
                raise damaged(member.name, f"line {line}: a spectrum must start with '{{'")
            try:
                value, end = _DECODER.raw_decode(text, at)
            except json.JSONDecodeError as error:
                reason, reason_line = error.msg.removesuffix(" starting at"), line + text.count("\n", at, error.pos)
            except (RecursionError, ValueError) as error:
                raise damaged(member.name, f"line {line}: {error}") from error
            else:
                yield line, value
                at, line = end, line + text.count("\n", at, end)
                continue
        # The object may only be incomplete, so read on, in growing steps.
        if len(text) - at > limits.MAX_LINE_BYTES:
            raise too_long(member.name, line, "record")
        more = stream.read(max(_CHUNK_CHARACTERS, len(text) - at))
        if not more:
            if reason or open_lists:
                raise damaged(member.name, f"line {reason_line}: {reason or 'the list is not closed'}")
            return
        text, at = text[at:] + more, 0


def _record(line: int, spectrum: dict[str, Any]) -> Record:
    record = Record(line)
    if isinstance(spectrum.get("spectruminfo"), dict):
        # GNPS's page for one spectrum lists each annotation that it ever had.
        annotations = _dicts(spectrum.get("annotations"))
        record.add_values(max(annotations, key=lambda entry: str(entry.get("create_time", "")), default={}))
        spectrum = spectrum["spectruminfo"]
    peaks = next((spectrum[key] for key in _PEAK_KEYS if spectrum.get(key) is not None), None)
    if peaks is not None:
        record.load_peaks = partial(_peaks, peaks)
    # MoNA nests its fields.
    _add_named_values(record, spectrum.get("metaData"))
    for compound in _dicts(spectrum.get("compound"))[:1]:
        record.add_values({"inchi": compound.get("inchi"), "inchikey": compound.get("inchiKey")})
        for entry in _dicts(compound.get("names"))[:1]:
            record.add_values({"name": entry.get("name")})
        _add_named_values(record, compound.get("metaData"))
    for group, key in (("library", "library"), ("submitter", "institution")):
        for entry in _dicts(spectrum.get(group)):
            record.add_values({"contributor": entry.get(key)})
    record.add_values({key: value for key, value in spectrum.items() if key not in _PEAK_KEYS})
    return record


def _dicts(value: object) -> list[dict[str, Any]]:
    return [entry for entry in (value if isinstance(value, list) else [value]) if isinstance(entry, dict)]


def _add_named_values(record: Record, entries: object) -> None:
    for entry in _dicts(entries):
        name, value = str(entry.get("name")), entry.get("value")
        needs_unit = "energy" in name or name == "retention time"
        record.add_values({name: f"{value} {entry['unit']}" if needs_unit and entry.get("unit") else value})


def _peaks(peaks: object) -> Peaks:
    return parse_peak_text(peaks) if isinstance(peaks, str) else peaks_of_pairs(peaks)
