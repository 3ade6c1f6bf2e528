"""Mascot generic format, as MZmine, MS-DIAL, SIRIUS, GNPS, msconvert and matchms write it."""

import re
from collections.abc import Iterator

from casmi_eval.io.files.members import Member
from casmi_eval.io.schema import CUT_SHORT
from casmi_eval.io.spectra.record import TextRecord, split_field

SIGNS = re.compile(r"^[ \t]*BEGIN IONS[ \t]*$", re.MULTILINE | re.IGNORECASE)

# Joined files may lack the line end between two blocks.
_MARK = re.compile(r"(?P<end>END[ \t_]*IONS)?[\s\x1a]*(?P<begin>BEGIN[ \t_]*IONS)?", re.IGNORECASE)


def read_mgf(member: Member) -> Iterator[TextRecord]:
    """Fields above a block are defaults for the blocks that follow."""
    defaults: dict[str, str] = {}
    record: TextRecord | None = None
    is_block = has_blocks = False
    for number, raw in enumerate(member.lines(), 1):
        line = raw.strip()
        if not line or line[0] in "#;!/":
            continue
        if is_block and record is not None and line[0].isdigit() and "=" not in line:
            record.add_peak_line(line)
        elif mark := _MARK.fullmatch(line):
            if mark["end"]:
                record = record or TextRecord(number)
                if not is_block:
                    record.fail(CUT_SHORT, "END IONS has no BEGIN IONS; add it")
                yield record
                record, is_block = None, False
            if mark["begin"]:
                if record is not None and (is_block or record.peak_lines or (record.fault and has_blocks)):
                    yield _unended(record, is_block)
                elif record is not None:
                    defaults = record.fields
                record, is_block, has_blocks = TextRecord(number, defaults=defaults), True, True
        else:
            record = record or TextRecord(number)
            if found := split_field(line):
                record.add(*found)
            else:
                record.add_other_line(number, line)
    if record is not None and (is_block or record.peak_lines or record.fault):
        yield _unended(record, is_block)


def _unended(record: TextRecord, is_block: bool) -> TextRecord:
    record.fail(CUT_SHORT, "END IONS is missing, so peaks may be too" if is_block else "BEGIN IONS is missing")
    return record
