"""NIST's MSP format, as NIST, MoNA, MS-DIAL, MassBank and matchms write it."""

import re
from collections.abc import Iterator

from casmi_eval.io.files import Member
from casmi_eval.io.record import TextRecord, split_field
from casmi_eval.io.schema import CUT_SHORT
from casmi_eval.io.values import key_of

# Older NIST libraries hide fields in synonyms: `Synon: $:03[M+H]+`.
_NIST_TAGS = {
    "$:00": "spectrum type", "$:03": "precursor type", "$:04": "precursor mz", "$:05": "collision energy",
    "$:06": "instrument type", "$:11": "ion mode",
}  # fmt: skip
# "ion mode=positive", Instrument="Q Exactive" or Parent=195.09
_IN_COMMENT = re.compile(r'"([^"=]{1,60})=([^"]*)"|(?<![^\s;|])(\w{1,60})=("[^"]*"|[^\s;|]+)')


def read_msp(member: Member) -> Iterator[TextRecord]:
    record: TextRecord | None = None
    first_key = ""
    lesser: list[tuple[str, str]] = []
    after_blank = False
    for number, raw in enumerate(member.lines(), 1):
        line = raw.strip().rstrip("\x1a")
        if not line or line[0] == "#":
            after_blank = after_blank or not line
            continue
        if record is not None and record.peak_lines and line[0].isdigit() and ":" not in line:
            record.add_peak_line(line)  # Most lines are these.
            continue
        found = split_field(line)
        if record is not None and found and _starts_record(record, key_of(found[0]), first_key, after_blank):
            yield _completed(record, lesser)
            record = None
        if record is None:
            record = TextRecord(number, one_peak_per_line=False)
            first_key, lesser = key_of(found[0]) if found else "", []
        after_blank = False
        if found is None:
            record.add_other_line(number, line)
            continue
        record.add(*found)
        if record.fault is None and (tag := _NIST_TAGS.get(found[1].lstrip()[:4])):
            lesser.append((tag, found[1].lstrip()[4:]))
        elif record.fault is None and record.last_key in ("comment", "comments"):
            lesser += [(a or c, b or d) for a, b, c, d in _IN_COMMENT.findall(found[1])]
    if record is not None:
        if not (after_blank or record.peak_lines or record.peak_count_text):
            record.fail(CUT_SHORT, "the file ends before the peaks; export it again")
        yield _completed(record, lesser)


def _starts_record(record: TextRecord, key: str, first_key: str, after_blank: bool) -> bool:
    """Blank lines may be missing between records, or stand inside one. No field may pass from one to the next."""
    if record.peak_lines:
        return True
    if key == "numpeaks":
        return record.peak_count_text is not None
    is_second_name = key == record.last_key == "name"
    is_repeated = key == first_key or (key == "name" and key in record.fields)
    return after_blank or (is_repeated and not is_second_name)


def _completed(record: TextRecord, lesser: list[tuple[str, str]]) -> TextRecord:
    """Add what synonyms and comments state, which yields to a field of its own."""
    for name, value in lesser:
        record.add(name, value)
    return record
