"""Spectra in an SD file, as NIST and MoNA write them: a structure, and then fields, one of which holds the peaks."""

from collections.abc import Iterator

from casmi_eval.io.fields.values import key_of
from casmi_eval.io.files.members import Member
from casmi_eval.io.schema import CUT_SHORT, NO_LABEL, BadRecordError
from casmi_eval.io.spectra.record import TextRecord, split_field
from casmi_eval.io.structures import notations, sdf

_PEAK_KEYS = ("massspectralpeaks", "peaks", "peaklist", "msmspeaks", "ms2peaks", "msmsspectrum", "ms2spectrum")


def has_signs(head: str) -> bool:
    return "M  END" in head and any(key_of(name) in _PEAK_KEYS for name, _ in sdf.data_fields(head))


def read_sdf_spectra(member: Member) -> Iterator[TextRecord]:
    for line, block in sdf.read_blocks(member):
        record = TextRecord(line, one_peak_per_line=False)
        _add_structure(record, block)
        comments: list[str] = []
        for name, lines in sdf.data_fields(block):
            if key_of(name) in _PEAK_KEYS:
                for peak_line in lines:
                    record.add_peak_line(peak_line)
            elif key_of(name) in ("comment", "comments"):
                comments += lines
            elif lines:
                record.add(name, lines[0])
        # MoNA puts further fields here, one on each line. They yield to a field of its own.
        for found in filter(None, map(split_field, comments)):
            record.add(*found)
        record.add("title", notations.title_of_molfile(block))
        yield record


def _add_structure(record: TextRecord, block: str) -> None:
    try:
        record.add("smiles", notations.smiles_of_molfile(block))
    except BadRecordError as error:
        if error.cause == CUT_SHORT:
            record.fault = error
        elif error.cause != NO_LABEL:
            record.label_fault = error
