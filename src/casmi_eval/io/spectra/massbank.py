"""MassBank records."""

import re
from collections.abc import Iterator
from pathlib import Path

from casmi_eval.io.files.members import Member
from casmi_eval.io.schema import CUT_SHORT
from casmi_eval.io.spectra import mgf, msp
from casmi_eval.io.spectra.record import TextRecord

_PEAKS_TAG = re.compile(r"^PK\$PEAK:", re.MULTILINE)
_TAGS = re.compile(r"^(CH\$NAME|AC\$MASS_SPECTROMETRY):|\AACCESSION: MSBNK-", re.MULTILINE)
_PEAK_COLUMNS = 3


def has_signs(head: str) -> bool:
    """Converters leave MassBank's tags in files of other formats."""
    if _PEAKS_TAG.search(head):
        return True
    return bool(_TAGS.search(head)) and not (msp.SIGNS.search(head) or mgf.SIGNS.search(head))


def read_massbank(member: Member) -> Iterator[TextRecord]:
    record: TextRecord | None = None
    tag = ""
    lacks_slashes = False
    for number, raw in enumerate(member.lines(), 1):
        line = raw.strip()
        if not line:
            continue
        is_tagged = not (raw[0].isspace() or raw[0].isdigit()) and line not in ("//", "N/A")
        if record is not None and (line == "//" or (is_tagged and _starts_record(line, record, tag))):
            lacks_slashes = line != "//"
            yield _checked(record, member, tag, is_ended=True)
            record, tag = None, ""
        if line == "//":
            continue
        record = record or TextRecord(number, time_is_usually_minutes=True)
        if is_tagged:
            tag, _, value = line.partition(":")
            record.add(tag, value)
        elif tag == "PK$PEAK" and line != "N/A":  # Annotations are indented as peaks are.
            record.add_peak_line(line)
    if record is not None:
        has_whole_line = raw.endswith("\n") or len(raw.split()) == _PEAK_COLUMNS  # The last column is not read.
        has_all_lines = record.peak_count_text is not None or lacks_slashes
        yield _checked(record, member, tag, is_ended=has_whole_line and has_all_lines)


def _starts_record(line: str, record: TextRecord, last_tag: str) -> bool:
    """Some programs write no `//`. A record's peaks are the last thing in it, and it has one title."""
    if line.startswith("ACCESSION:"):
        return "accession" in record.fields or last_tag != "RECORD_TITLE"
    return last_tag == "PK$PEAK" or (line.startswith("RECORD_TITLE:") and "title" in record.fields)


def _checked(record: TextRecord, member: Member, last_tag: str, *, is_ended: bool) -> TextRecord:
    if not member.is_alone and not record.fields.get("accession", "").startswith("MSBNK-"):
        record.add("contributor", Path(member.name).parent.name)  # Older accessions do not name it.
    if not is_ended or (last_tag != "PK$PEAK" and not record.peak_lines):
        record.fail(CUT_SHORT, "a record ends with PK$PEAK, its peaks and //; download it again")
    return record
