"""mzML, a scan at a time."""

import base64
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import numpy as np
from lxml import etree

from casmi_eval.io.fields import keys
from casmi_eval.io.fields.modes import MODE_NAMES
from casmi_eval.io.fields.peaks import check_peaks, too_many_peaks
from casmi_eval.io.fields.titles import sign_in_title
from casmi_eval.io.files.members import Member, damaged, too_long
from casmi_eval.io.schema import BAD_PEAK, BadRecordError
from casmi_eval.io.spectra.mzml.conditions import Instrument, energy_text, instrument_of
from casmi_eval.io.spectra.mzml.precursor import INDEPENDENT_TERMS, THERMO_FILTER, precursor_mz
from casmi_eval.io.spectra.mzml.repeats import Repeats
from casmi_eval.io.spectra.mzml.terms import Element, Groups, Terms, parameters_in, terms_in, text_of
from casmi_eval.io.spectra.record import Peaks, Record, Scan
from casmi_eval.support import limits

SIGNS = re.compile(r"<(\w+:)?(indexed)?mzML[\s>]")

_FIELDS = {
    "MS:1000511": "ms level",
    "MS:1000041": "charge",
    "MS:1000796": "title",
    "MS:1000866": "formula",
    "MS:1000868": "smiles",
    "MS:1002813": "adduct",
}
_MODES = {"MS:1000130": "positive", "MS:1000129": "negative"}
_NUMBER_TYPES = {"MS:1000523": "<f8", "MS:1000521": "<f4", "MS:1000522": "<i8", "MS:1000519": "<i4"}
_MZ_ARRAY, _INTENSITY_ARRAY = "MS:1000514", "MS:1000515"
_ZLIB, _UNCOMPRESSED = "MS:1000574", "MS:1000576"
_PROFILE, _CENTROID = "MS:1000128", "MS:1000127"
_POSSIBLE_CHARGE, _START_TIME = "MS:1000633", "MS:1000016"
_TIME_UNITS = {"UO:0000010": "second", "UO:0000031": "minute"}
_TITLE_OF_A_SCAN = re.compile(r"scan|NativeID|msLevel|\.\d+\.\d+\.|MS[2n]|^\d+$", re.IGNORECASE)
_TAGS = (
    "spectrum", "chromatogram", "offset", "fileContent", "referenceableParamGroup", "instrumentConfiguration", "run",
)  # fmt: skip


@dataclass
class _Preamble:
    """What a file states above its scans."""

    groups: Groups = field(default_factory=dict)
    instruments: dict[str, Instrument] = field(default_factory=dict)
    is_data_independent: bool = False


def read_mzml(member: Member) -> Iterator[Record]:
    preamble, numbers = _Preamble(), count()
    repeats_by_mode: defaultdict[str | None, Repeats] = defaultdict(Repeats)
    for element in _elements(member):
        tag = etree.QName(element).localname
        if tag == "fileContent":
            preamble.is_data_independent = bool(INDEPENDENT_TERMS & terms_in(element, {}).keys())
        elif tag == "referenceableParamGroup":
            preamble.groups[element.get("id")] = list(parameters_in(element, {}))
        elif tag == "instrumentConfiguration":
            preamble.instruments[element.get("id")] = instrument_of(element, preamble.groups)
        else:
            if tag == "spectrum":
                record = _record(element, preamble)
                with suppress(BadRecordError):  # It is reported when the record is settled.
                    _follow(record, next(numbers), repeats_by_mode[record.get(keys.MODE_KEYS)])
                yield record
            element.clear()
            while tag != "run" and element.getprevious() is not None:
                del element.getparent()[0]


def _follow(record: Record, number: int, repeats: Repeats) -> None:
    """Take note of a survey scan, or give an MS/MS scan its place in the run."""
    time = keys.retention_time_of(record)
    time_s = time and time.in_seconds(None)
    if not time_s or record.fault is not None:
        return
    level = record.get(keys.LEVEL_KEYS)
    if level == "1" and record.get(keys.MODE_KEYS):
        peaks = record.peaks()
        check_peaks(*peaks)
        repeats.add_survey(peaks, time_s)
    elif level in (None, "2") and (mz := keys.precursor_mz_of(record)):
        name = keys.name_of(record) or ""
        compound_name = "" if _TITLE_OF_A_SCAN.search(name) else name
        record.scan = Scan(repeats.first_scan(number, mz, time_s, compound_name), repeats.survey)


def _elements(member: Member) -> Iterator[Element]:
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{tag}" for tag in _TAGS], resolve_entities=False, no_network=True, huge_tree=True
    )
    pending_bytes, pending_tags, line = 0, 0, 1
    try:
        while chunk := member.stream.read1(2**16):
            parser.feed(chunk)
            pending_bytes += len(chunk)
            pending_tags += chunk.count(b"<")
            for _, element in parser.read_events():
                pending_bytes, pending_tags, line = 0, 0, element.sourceline
                yield element
            if pending_bytes > limits.MAX_LINE_BYTES:
                raise too_long(member.name, line, "element, or the next,")
            if pending_tags > limits.MAX_TAGS_PER_ELEMENT:  # Each takes far more memory than its text.
                raise damaged(member.name, f"line {line}: an element holds over {limits.MAX_TAGS_PER_ELEMENT:,} tags")
        parser.close()
    except etree.XMLSyntaxError as error:
        raise damaged(member.name, error.msg) from error


def _record(spectrum: Element, preamble: _Preamble) -> Record:
    groups = preamble.groups
    record = Record(spectrum.sourceline, load_peaks=partial(_peaks, spectrum, groups))
    terms = terms_in(spectrum, groups)
    record.add("spectrum id", spectrum.get("id", ""))
    for accession, name in _FIELDS.items():
        record.add(name, text_of(terms, accession))
    try:
        mz = precursor_mz(spectrum, terms, groups, is_independent_run=preamble.is_data_independent)
    except BadRecordError as error:
        record.fault = error
    else:
        if mz is None:
            record.add("ms level", "1")  # Without a level either, this is a survey scan or a UV trace.
        else:
            record.add("precursor m/z", repr(mz))
    if _POSSIBLE_CHARGE in terms:
        charges = (term for term in parameters_in(spectrum, groups) if term.get("accession") == _POSSIBLE_CHARGE)
        record.add("charge", " or ".join(term.get("value", "") for term in charges))
    if _START_TIME in terms:
        record.add("retention time", _time_text(terms[_START_TIME]))
    thermo_filter = text_of(terms, THERMO_FILTER)
    record.add("ion mode", " ".join(mode for accession, mode in _MODES.items() if accession in terms))
    record.add("ion mode", MODE_NAMES.get(sign_in_title(thermo_filter), ""))
    record.add("collision energy", energy_text(spectrum, groups, thermo_filter))
    for parameter in spectrum.iter("{*}userParam"):
        record.add(parameter.get("name", ""), parameter.get("value", ""))
    record.add("instrument", _instrument(spectrum, preamble).text(thermo_filter))
    if _PROFILE in terms and _CENTROID not in terms:
        record.fail("profile spectrum", "centroid it first, as with msconvert --filter peakPicking")
    return record


def _time_text(term: Element) -> str:
    unit = _TIME_UNITS.get(term.get("unitAccession")) or term.get("unitName") or "second"
    return f"{term.get('value')} {unit}" if term.get("value") else ""


def _instrument(spectrum: Element, preamble: _Preamble) -> Instrument:
    """The scan's own configuration, or else the run's."""
    used = [scan.get("instrumentConfigurationRef") for scan in spectrum.iter("{*}scan")]
    used += [run.get("defaultInstrumentConfigurationRef") for run in spectrum.iterancestors("{*}run")]
    return next((preamble.instruments[name] for name in used if name in preamble.instruments), Instrument([], []))


def _peaks(spectrum: Element, groups: Groups) -> Peaks:
    arrays = {_MZ_ARRAY: np.empty(0), _INTENSITY_ARRAY: np.empty(0)}
    declared = spectrum.get("defaultArrayLength")
    for array in spectrum.iter("{*}binaryDataArray"):
        terms = terms_in(array, groups)
        for kind in arrays.keys() & terms.keys():
            arrays[kind] = _decode(array.findtext("{*}binary") or "", terms)
            declared = array.get("arrayLength", declared)
    mzs, intensities = arrays.values()
    if len(mzs) == len(intensities) and declared not in (None, str(len(mzs))):
        raise BadRecordError(BAD_PEAK, f"declares {declared} peaks but has {len(mzs)}; convert the file again")
    return mzs, intensities


def _decode(text: str, terms: Terms) -> np.ndarray:
    number_type = next((kind for accession, kind in _NUMBER_TYPES.items() if accession in terms), None)
    packings = (term.get("name", "") for accession, term in terms.items() if accession not in (_ZLIB, _UNCOMPRESSED))
    packing = next((name for name in packings if "compression" in name), None)
    if packing or number_type is None:
        detail = f"{packing or 'no known number type'}; convert the file again with zlib or no compression"
        raise BadRecordError("unsupported peak encoding", detail)
    try:
        data = base64.b64decode("".join(text.split()), validate=True)
        if data and _ZLIB in terms:
            unpacker = zlib.decompressobj()
            data = unpacker.decompress(data, 8 * limits.MAX_PEAKS_PER_SPECTRUM + 1)
            if len(data) <= 8 * limits.MAX_PEAKS_PER_SPECTRUM and not unpacker.eof:
                raise ValueError("the compressed data ends early")
        if len(data) <= 8 * limits.MAX_PEAKS_PER_SPECTRUM:
            return np.frombuffer(data, number_type).astype(float)
    except (ValueError, zlib.error) as error:
        raise BadRecordError(BAD_PEAK, f"the binary data is damaged ({error}); convert the file again") from error
    raise too_many_peaks()
