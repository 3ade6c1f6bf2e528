"""One structure, written as a SMILES, an InChI or a molfile."""

import re
from collections.abc import Iterable
from functools import lru_cache

from casmi_eval.io.fields.values import quoted, stated
from casmi_eval.io.schema import CUT_SHORT, NO_LABEL, BadRecordError
from casmi_eval.support import limits

COUNTS_LINE = re.compile(r"^[ \d]{6}.*V[23]000\s*$", re.MULTILINE | re.IGNORECASE)
_INCHI = re.compile(r"(?:InChI=)*(1S?/\S+)", re.IGNORECASE)
_MAX_ATOMS = 4 * limits.MAX_HEAVY_ATOMS  # Hydrogens and counter-ions count here.


def title_of_molfile(block: str) -> str:
    return _aligned(block).partition("\n")[0].strip()


def _aligned(block: str) -> str:
    """The block with three lines above its counts, although editors drop a blank title or add a blank line."""
    counts = COUNTS_LINE.search(block)
    if counts is None:
        return block
    header = ["", "", "", *block[: counts.start()].splitlines()][-3:]
    return "\n".join([*header, block[counts.start() :]])


def smiles_of_molfile(block: str) -> str:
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


def to_smiles(text: str) -> str | None:
    """The SMILES in a field that holds a SMILES, an InChI, a molfile or a placeholder. A SMILES is not parsed."""
    value = stated(text)
    if value is None:
        return None
    if "\nM  END" in value:
        return smiles_of_molfile(value + "\n")
    if value[0] in "Ii1":
        if inchi := _INCHI.match(value):
            return _smiles_of_inchi(f"InChI={inchi[1]}")
        if value[:6].lower() == "inchi=":
            if stated(value[6:]) is None:
                return None
            raise BadRecordError("unparseable InChI", quoted(value))
    # Only a CXSMILES block is cut off. RDKit takes other words after a space for a name.
    return value.partition(" |")[0].rstrip()


def first_smiles(texts: Iterable[str]) -> tuple[str | None, BadRecordError | None]:
    """The first SMILES that the fields give, or else what was wrong with one of them."""
    fault = None
    for text in texts:
        try:
            if smiles := to_smiles(text):
                return smiles, None
        except BadRecordError as error:
            fault = fault or error
    return None, fault


@lru_cache(maxsize=1024)
def _smiles_of_inchi(inchi: str) -> str:
    from rdkit import Chem, rdBase

    if len(inchi) > limits.MAX_SMILES_CHARACTERS:
        raise BadRecordError(f"InChI longer than {limits.MAX_SMILES_CHARACTERS} characters")
    with rdBase.BlockLogs():
        mol = Chem.MolFromInchi(inchi)
    if mol is None or mol.GetNumAtoms() == 0:
        raise BadRecordError("unparseable InChI", quoted(inchi))
    return str(Chem.MolToSmiles(mol))
