"""MassBank records."""

import re
from collections.abc import Iterator
from pathlib import Path

from casmi_eval.io.files.members import Member
from casmi_eval.io.schema import CUT_SHORT
from casmi_eval.io.spectra.record import TextRecord

SIGNS = re.compile(r"^(CH\$NAME|AC\$MASS_SPECTROMETRY|PK\$PEAK):|\AACCESSION: MSBNK-", re.MULTILINE)

_KEYS = {"CH$IUPAC": "inchi", "RECORD_TITLE": "title"}
# The first word of their value is the key.
_GROUPS = ("AC$MASS_SPECTROMETRY", "MS$FOCUSED_ION", "CH$LINK", "AC$CHROMATOGRAPHY")


def read_massbank(member: Member) -> Iterator[TextRecord]:
    record: TextRecord | None = None
    tag = ""
    for number, raw in enumerate(member.lines(), 1):
        line = raw.strip()
        if not line:
            continue
        if record is not None and (line == "//" or line.startswith("ACCESSION:")):
            yield _checked(record, member, tag, is_ended=True)
            record, tag = None, ""
        if line == "//":
            continue
        record = record or TextRecord(number)
        if raw[0].isspace() or raw[0].isdigit():
            # Annotations are indented as peaks are.
            if tag == "PK$PEAK" and line != "N/A":
                record.add_peak_line(line)
            continue
        tag, _, value = line.partition(":")
        if tag in _GROUPS:
            name, _, value = value.strip().partition(" ")
            record.add(name, value)
        else:
            record.add(_KEYS.get(tag, tag.rpartition("$")[2]), value)
    if record is not None:
        yield _checked(record, member, tag, is_ended=raw.endswith("\n") and record.peak_count_text is not None)


def _checked(record: TextRecord, member: Member, last_tag: str, *, is_ended: bool) -> TextRecord:
    if not member.is_alone and not record.fields.get("accession", "").startswith("MSBNK-"):
        record.add("contributor", Path(member.name).parent.name)  # Older accessions do not name it.
    if not is_ended or (last_tag != "PK$PEAK" and not record.peak_lines):
        record.fail(CUT_SHORT, "a record ends with PK$PEAK, its peaks and //; download it again")
    return record
