"""NIST's MSP format, as NIST, MoNA, MassBank, mzVault, CFM-ID and matchms write it, and MS-DIAL's `.mat`."""

import re
from collections.abc import Iterator

from casmi_eval.io.fields.values import key_of
from casmi_eval.io.files.members import Member
from casmi_eval.io.schema import CUT_SHORT
from casmi_eval.io.spectra.record import TextRecord, split_field

SIGNS = re.compile(r"^[ \t]*((Num[ _]?Peaks|Precursor[ _]?m/?z)[ \t]*:|MS:100900[36]\|)", re.MULTILINE | re.IGNORECASE)

# mzVault puts an accession before each name, and some terms have no value: `MS:1000130|Positive scan`.
_MZVAULT_TERM = re.compile(r"MS:\d{7}\|([^=]*)=?(.*)")
_CFM_ID_ENERGIES = {"Energy0": "10 eV", "Energy1": "20 eV", "Energy2": "40 eV"}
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
    header: list[tuple[str, str]] = []  # in a .mat file, the fields above the first MSTYPE
    after_blank = False
    for number, raw in enumerate(member.lines(), 1):
        line = raw.strip().rstrip("\x1a")
        if not line or line[0] == "#":
            after_blank = after_blank or not line
            continue
        if record is not None and record.peak_lines and line[0].isdigit() and ":" not in line:
            record.add_peak_line(line)  # Most lines are these.
            continue
        found = _split_field(line)
        key = key_of(found[0]) if found else ""
        if record is not None and key == "mstype" and _is_mat_block(record, first_key):
            if record.compound_line is None:
                record.compound_line = record.line
                header = [*record.fields.items(), *lesser]
            else:
                yield _completed(record, lesser)
                record = TextRecord(number, one_peak_per_line=False, compound_line=record.compound_line)
                record.time_is_usually_minutes = True
                lesser = list(header)
        elif record is not None and found and _starts_record(record, key, first_key, after_blank):
            yield _completed(record, lesser)
            record = None
        if record is None:
            record = TextRecord(number, one_peak_per_line=False)
            first_key, lesser = key, []
        after_blank = False
        if found is None:
            record.add_other_line(number, line)
            continue
        name, value = found
        # MS-DIAL and mzVault spell it so, and mean minutes. matchms writes RETENTION_TIME, in either unit.
        record.time_is_usually_minutes |= name.strip().lower() == "retentiontime"
        record.add(name, value)
        if record.fault is None:
            lesser += _fields_within(key, value.strip())
    if record is not None:
        if not (after_blank or record.peak_lines or record.peak_count_text):
            record.fail(CUT_SHORT, "the file ends before the peaks; export it again")
        yield _completed(record, lesser)


def _split_field(line: str) -> tuple[str, str] | None:
    term = _MZVAULT_TERM.match(line)
    if term is None:
        return split_field(line)
    if key_of(term[1]) in ("positivescan", "negativescan"):
        return "ion mode", term[1]
    return term[1], term[2]


def _fields_within(key: str, value: str) -> list[tuple[str, str]]:
    if tag := _NIST_TAGS.get(value[:4]):
        return [(tag, value[4:])]
    if key not in ("comment", "comments"):
        return []
    if value in _CFM_ID_ENERGIES:
        return [("collision energy", _CFM_ID_ENERGIES[value])]
    return [(a or c, b or d) for a, b, c, d in _IN_COMMENT.findall(value)]


def _is_mat_block(record: TextRecord, first_key: str) -> bool:
    """Whether an MSTYPE line starts the first or a further peak list under the fields above it."""
    if first_key == "mstype":
        return False
    has_peak_list = bool(record.peak_lines) or record.peak_count_text is not None
    return has_peak_list if record.compound_line is not None else not has_peak_list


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
