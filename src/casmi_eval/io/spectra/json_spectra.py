"""JSON as GNPS, MoNA, mzmine and matchms write it: a list of spectra, one spectrum, or one on each line."""

import json
import math
import re
from collections.abc import Iterator
from functools import partial
from typing import Any, TextIO

import numpy as np

from casmi_eval.io.fields.peaks import parse_peak_text, peaks_of_pairs, too_many_peaks
from casmi_eval.io.files.members import Member, damaged, too_long
from casmi_eval.io.schema import BAD_PEAK, BadRecordError
from casmi_eval.io.spectra.record import Peaks, Record
from casmi_eval.support import limits

SIGNS = re.compile(r'\A\s*(\[\s*)?\{\s*"')

_PEAK_KEYS = ("peaks_json", "spectrum", "peaks", "signals")
_ARRAY_KEYS = (("mzs", "intensities"), ("mz", "intensities"), ("mz", "intensity"))
_WRAPPER_KEYS = ("spectra", "content")
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]\ufeff]*")
_DECODER = json.JSONDecoder(strict=False)
_CHUNK_CHARACTERS = 2**18
_MOST_COMMAS = 2 * limits.MAX_PEAKS_PER_SPECTRUM  # in one list of peaks
_LIST_OF_NUMBERS = re.compile(r":\s*+\[[\[\]\d\s.,eE+-]*+")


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
    is_whole = False  # whether `text` is known to hold the end of the object at hand, or of the file
    while True:
        gap = _BETWEEN_OBJECTS.match(text, at)[0]  # type: ignore[index]
        at, line, open_lists = at + len(gap), line + gap.count("\n"), open_lists + gap.count("[") - gap.count("]")
        if at == len(text):
            text, at = stream.read(_CHUNK_CHARACTERS), 0
            if text:
                continue
            if open_lists:
                raise damaged(member.name, f"line {line}: the list is not closed")
            return
        if text[at] != "{":
            raise damaged(member.name, f"line {line}: a spectrum must start with '{{'")
        try:
            value, end = _DECODER.raw_decode(text, at)
        except json.JSONDecodeError as error:
            if is_whole:
                reason, reason_line = error.msg.removesuffix(" starting at"), line + text.count("\n", at, error.pos)
                raise damaged(member.name, f"line {reason_line}: {reason}") from error
            whole = _up_to_its_end(text[at:], stream)
            if whole is None:
                raise too_long(member.name, line, "record") from None
            text, at, is_whole = _without_outsize_lists(whole), 0, True
        except (RecursionError, ValueError) as error:
            raise damaged(member.name, f"line {line}: {error}") from error
        else:
            yield line, value
            at, line, is_whole = end, line + text.count("\n", at, end), False


def _up_to_its_end(start: str, stream: TextIO) -> str | None:
    """An object's text and perhaps more, or None if it is too long. It builds no values: they take 30 times as much."""
    pieces, size = [start], 0
    depth, is_in_string, open_escape = 0, False, ""
    while piece := pieces[-1]:
        unescaped = (open_escape + piece).replace("\\\\", "").replace('\\"', "")
        open_escape = "\\" if unescaped.endswith("\\") else ""
        characters = np.frombuffer(f" {unescaped}".encode(), np.uint8)
        in_string = np.logical_xor.accumulate(characters == ord('"')) ^ is_in_string
        steps = (characters == ord("{")).astype(np.int8) - (characters == ord("}"))
        depths = depth + np.cumsum(steps[(steps != 0) & ~in_string])
        if (depths == 0).any():
            break
        size += len(piece)
        if size > limits.MAX_LINE_BYTES:
            return None
        depth, is_in_string = (int(depths[-1]) if len(depths) else depth), bool(in_string[-1])
        pieces.append(stream.read(_CHUNK_CHARACTERS))
    return "".join(pieces)


def _without_outsize_lists(text: str) -> str:
    """Puts Infinity in place of each list of too many peaks, so that only its spectrum's other fields are built."""

    def shortened(found: re.Match[str]) -> str:
        if found[0].count(",") <= _MOST_COMMAS:
            return found[0]
        values, _, after = found[0].rpartition("]")
        is_closed = found[0].count("[") == found[0].count("]")
        return ": Infinity" + "\n" * values.count("\n") + after if is_closed else found[0]

    return _LIST_OF_NUMBERS.sub(shortened, text) if text.count(",") > _MOST_COMMAS else text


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
    elif array_keys := next((pair for pair in _ARRAY_KEYS if spectrum.keys() >= set(pair)), None):
        record.load_peaks = partial(_peaks_of_arrays, *(spectrum.pop(key) for key in array_keys))
    if "softwaresource" in spectrum and isinstance(spectrum.get("rt"), int | float):  # mzmine's, always in minutes
        record.add_values({"rt in minutes": spectrum["rt"]})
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
    if peaks == math.inf:
        raise too_many_peaks()
    return parse_peak_text(peaks) if isinstance(peaks, str) else peaks_of_pairs(peaks)


def _peaks_of_arrays(mzs: object, intensities: object) -> Peaks:
    if math.inf in (mzs, intensities):
        raise too_many_peaks()
    if not (isinstance(mzs, list) and isinstance(intensities, list) and len(mzs) == len(intensities)):
        raise BadRecordError(BAD_PEAK, "the m/z and the intensities are not two lists of one length")
    return peaks_of_pairs(list(zip(mzs, intensities, strict=True)))
