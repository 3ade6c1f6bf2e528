"""SD files and molfiles."""

import re
from collections.abc import Iterator

from casmi_eval.io.fields.values import key_of
from casmi_eval.io.files.members import Member, too_long
from casmi_eval.io.structures import notations
from casmi_eval.support import limits

_PROPERTY = re.compile(r"^>[^<\n]*<([^>\n]+)>[^\n]*\n([^\n]*)", re.MULTILINE)
_FIELD_NAME = re.compile(r"^>[^<\n]*<([^>\n]+)>[^\n]*$", re.MULTILINE)
_QUOTED_MOLFILE = re.compile(r'M  END\s*"')


def is_sdf(member: Member) -> bool:
    if member.plain_name.suffix.lower() in (".sdf", ".sd", ".mol"):
        return True
    head = member.head_text()
    # ChEBI's table holds molfiles in its cells.
    return bool(notations.COUNTS_LINE.search(head)) and not _QUOTED_MOLFILE.search(head)


def read_blocks(member: Member) -> Iterator[tuple[int, str]]:
    """Each record's first line and its text."""
    lines: list[str] = []
    start, size = 1, 0
    for number, line in enumerate(member.lines(), 1):
        if line.startswith("$$$$"):
            if any(map(str.strip, lines)):
                yield start, "".join(lines)
            lines, start, size = [], number + 1, 0
            continue
        lines.append(line)
        size += len(line) + 50  # A short line still takes memory.
        if size > limits.MAX_LINE_BYTES:
            raise too_long(member.name, start, "record")
    if any(map(str.strip, lines)):
        yield start, "".join(lines)


def properties_of(block: str) -> dict[str, str]:
    """The data fields by key, with the first line as `title`."""
    fields = {key_of(name): value.strip() for name, value in _PROPERTY.findall(block)}
    return {"title": notations.title_of_molfile(block)} | fields


def data_fields(block: str) -> Iterator[tuple[str, list[str]]]:
    """The name of each data field, and all its lines that are not blank."""
    _, *pieces = _FIELD_NAME.split(block)
    for name, value in zip(pieces[::2], pieces[1::2], strict=True):
        yield name, [line.strip() for line in value.splitlines() if line.strip()]
