"""mzML. Terms are known by their accession, so no vocabulary is fetched."""

import base64
import re
import zlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from lxml import etree

from casmi_eval import limits
from casmi_eval.io.files import Member, damaged, too_long
from casmi_eval.io.peaks import too_many_peaks
from casmi_eval.io.record import Peaks, Record
from casmi_eval.io.schema import BAD_PEAK, BadRecordError

Terms = dict[str, Any]  # cvParam elements by accession

_FIELDS = {
    "MS:1000511": "ms level",
    "MS:1000744": "precursor m/z",  # the selected ion,
    "MS:1000040": "precursor m/z",  # as mzML 1.0 calls it,
    "MS:1000827": "precursor m/z",  # or else the middle of the isolation window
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
_ENERGY, _NORMALISED_ENERGY, _THERMO_FILTER = "MS:1000045", "MS:1000138", "MS:1000512"
_TAGS = ("spectrum", "chromatogram", "offset", "referenceableParamGroup", "instrumentConfiguration", "run")


def read_mzml(member: Member) -> Iterator[Record]:
    groups: dict[str, Terms] = {}
    instruments: dict[str, str] = {}
    for element in _elements(member):
        tag = etree.QName(element).localname
        if tag == "referenceableParamGroup":
            groups[element.get("id")] = _terms(element, {})
        elif tag == "instrumentConfiguration":
            instruments[element.get("id")] = _instrument(element, groups)
        else:
            if tag == "spectrum":
                yield _record(element, groups, instruments)
            element.clear()
            while tag != "run" and element.getprevious() is not None:
                del element.getparent()[0]


def _elements(member: Member) -> Iterator[Any]:
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{tag}" for tag in _TAGS], resolve_entities=False, no_network=True, huge_tree=True
    )
    pending_bytes, line = 0, 1
    try:
        while chunk := member.stream.read1(2**16):
            parser.feed(chunk)
            pending_bytes += len(chunk)
            for _, element in parser.read_events():
                pending_bytes, line = 0, element.sourceline
                yield element
            if pending_bytes > limits.MAX_LINE_BYTES:
                raise too_long(member.name, line, "element, or the next,")
        parser.close()
    except etree.XMLSyntaxError as error:
        raise damaged(member.name, error.msg) from error


def _terms(element: Any, groups: dict[str, Terms]) -> Terms:
    """The terms anywhere in an element, those of the groups it refers to included. The first of each holds."""
    terms: Terms = {}
    for child in element.iter("{*}cvParam", "{*}referenceableParamGroupRef"):
        if child.get("ref") is None:
            terms.setdefault(child.get("accession"), child)
        else:
            terms = groups.get(child.get("ref"), {}) | terms
    return terms


def _instrument(configuration: Any, groups: dict[str, Terms]) -> str:
    """The model and its analysers, such as `Q Exactive, quadrupole, orbitrap`."""
    terms = list(_terms(configuration, groups).values())
    parents = [etree.QName(term.getparent()).localname for term in terms]
    wanted = (term for term, parent in zip(terms, parents, strict=True) if parent not in ("source", "detector"))
    return ", ".join(term.get("name", "") for term in wanted if not term.get("value"))


def _record(spectrum: Any, groups: dict[str, Terms], instruments: dict[str, str]) -> Record:
    record = Record(spectrum.sourceline, load_peaks=partial(_peaks, spectrum, groups))
    terms = _terms(spectrum, groups)
    record.add("spectrum id", spectrum.get("id", ""))
    for accession, name in _FIELDS.items():
        if accession in terms:
            record.add(name, terms[accession].get("value", ""))
    if "precursormz" not in record.fields:
        record.add("ms level", "1")  # Without a level either, this is a survey scan or a UV trace.
    record.add("ion mode", " ".join(mode for accession, mode in _MODES.items() if accession in terms))
    record.add("collision energy", _energy(terms))
    for parameter in spectrum.iter("{*}userParam"):
        record.add(parameter.get("name", ""), parameter.get("value", ""))
    used = [scan.get("instrumentConfigurationRef") for scan in spectrum.iter("{*}scan")]
    used += [run.get("defaultInstrumentConfigurationRef") for run in spectrum.iterancestors("{*}run")]
    record.add("instrument", next((instruments[name] for name in used if name in instruments), ""))
    if _PROFILE in terms and _CENTROID not in terms:
        record.fail("profile spectrum", "centroid it first, as with msconvert --filter peakPicking")
    return record


def _energy(terms: Terms) -> str:
    if _NORMALISED_ENERGY in terms:
        return f"{terms[_NORMALISED_ENERGY].get('value', '')} %"
    if _ENERGY not in terms:
        return ""
    # Converters give Thermo's normalised energy the unit eV.
    is_normalised = _THERMO_FILTER in terms and re.search("@hcd", terms[_THERMO_FILTER].get("value", ""))
    return f"{terms[_ENERGY].get('value', '')} {'%' if is_normalised else 'eV'}"


def _peaks(spectrum: Any, groups: dict[str, Terms]) -> Peaks:
    arrays = {_MZ_ARRAY: np.empty(0), _INTENSITY_ARRAY: np.empty(0)}
    declared = spectrum.get("defaultArrayLength")
    for array in spectrum.iter("{*}binaryDataArray"):
        terms = _terms(array, groups)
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
