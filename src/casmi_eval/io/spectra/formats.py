"""The formats of spectra that are read record by record. To add one, write its file and give it a line in `FORMATS`."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from casmi_eval.io.files.members import Member
from casmi_eval.io.files.unread_formats import unread_format_of
from casmi_eval.io.spectra import json_spectra, massbank, mgf, msp, sdf_spectra, sirius, table_spectra
from casmi_eval.io.spectra.mzml import scans as mzml
from casmi_eval.io.spectra.record import Record


class SpectraFormat(NamedTuple):
    name: str
    read: Callable[[Member], Iterable[Record]]
    has_signs: Callable[[str], object]  # given the start of a file, true if it is of this format
    suffixes: tuple[str, ...] = ()  # in lower case; they decide where no format finds its signs


# The first whose signs a file shows is its format.
FORMATS = (
    SpectraFormat("mzML", mzml.read_mzml, mzml.SIGNS.search, (".mzml",)),
    SpectraFormat("JSON", json_spectra.read_json, json_spectra.SIGNS.search, (".json", ".jsonl")),
    SpectraFormat("SDF", sdf_spectra.read_sdf_spectra, sdf_spectra.has_signs),
    SpectraFormat("MassBank", massbank.read_massbank, massbank.has_signs),
    SpectraFormat("MGF", mgf.read_mgf, mgf.SIGNS.search, (".mgf",)),
    SpectraFormat("SIRIUS", sirius.read_sirius, sirius.SIGNS.search),
    SpectraFormat("MSP", msp.read_msp, msp.SIGNS.search, (".msp",)),
    SpectraFormat("CSV/TSV", table_spectra.read_table_spectra, table_spectra.has_signs),
)
_PROSE_SUFFIXES = (".md", ".rst", ".html")


def format_of(member: Member) -> SpectraFormat | None:
    """What a file starts with tells more than its suffix."""
    suffix = member.plain_name.suffix.lower()
    head = member.head_text()
    # Prose, and the fields of a list of structures, may quote a record.
    if suffix in _PROSE_SUFFIXES or (suffix == ".sdf" and not sdf_spectra.has_signs(head)):
        return None
    for candidate in FORMATS:
        if candidate.has_signs(head):
            return candidate
    if unread_format_of(member) is not None:
        return None
    return next((candidate for candidate in FORMATS if suffix in candidate.suffixes), None)
