"""SD files and molfiles."""

import re
from collections.abc import Iterator

from casmi_eval import limits
from casmi_eval.io.files import Member, too_long
from casmi_eval.io.schema import CUT_SHORT, NO_LABEL, BadRecordError
from casmi_eval.io.values import key_of

_MAX_ATOMS = 4 * limits.MAX_HEAVY_ATOMS  # Hydrogens and counter-ions count here.
_PROPERTY = re.compile(r"^>[^<\n]*<([^>\n]+)>[^\n]*\n([^\n]*)", re.MULTILINE)
_COUNTS_LINE = re.compile(r"^[ \d]{6}.*V[23]000\s*$", re.MULTILINE | re.IGNORECASE)


def is_sdf(member: Member) -> bool:
    return member.plain_name.suffix.lower() in (".sdf", ".sd", ".mol") or bool(_COUNTS_LINE.search(member.head_text()))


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
    return {"title": _aligned(block).partition("\n")[0].strip()} | fields


def _aligned(block: str) -> str:
    """The block with three lines above its counts, although editors drop a blank title or add a blank line."""
    counts = _COUNTS_LINE.search(block)
    if counts is None:
        return block
    header = ["", "", "", *block[: counts.start()].splitlines()][-3:]
    return "\n".join([*header, block[counts.start() :]])


def smiles_of(block: str) -> str:
    from rdkit import Chem, rdBase

    ends = block.count("\nM  END")
    if ends != 1:
        raise BadRecordError(CUT_SHORT, "no '$$$$' between two structures" if ends else "no 'M  END' line")
    with rdBase.BlockLogs():
        unchecked = Chem.MolFromMolBlock(_aligned(block), sanitize=False)
        if unchecked is not None and unchecked.GetNumAtoms() > _MAX_ATOMS:
            raise BadRecordError(f"more than {_MAX_ATOMS} atoms")
        mol = Chem.MolFromMolBlock(_aligned(block))
    if mol is None:
        raise BadRecordError("unparseable molfile")
    if mol.GetNumAtoms() == 0:
        raise BadRecordError(NO_LABEL)
    return str(Chem.MolToSmiles(mol))
