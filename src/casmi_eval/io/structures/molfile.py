"""One molfile, be it a record of an SD file or a cell of a table."""

import re

from casmi_eval.io.schema import CUT_SHORT, NO_LABEL, BadRecordError
from casmi_eval.support import limits

COUNTS_LINE = re.compile(r"^[ \d]{6}.*V[23]000\s*$", re.MULTILINE | re.IGNORECASE)
_MAX_ATOMS = 4 * limits.MAX_HEAVY_ATOMS  # Hydrogens and counter-ions count here.


def title_of(block: str) -> str:
    return _aligned(block).partition("\n")[0].strip()


def _aligned(block: str) -> str:
    """The block with three lines above its counts, although editors drop a blank title or add a blank line."""
    counts = COUNTS_LINE.search(block)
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
