"""Keys, numbers and structures, as people and tools write them."""

import re
from functools import lru_cache

from casmi_eval import limits
from casmi_eval.io.schema import BadRecordError

PLACEHOLDERS = frozenset(
    {"", "-", "--", "?", "n/a", "na", "n.a.", "n\\a", "#n/a", "<na>", "nan", "null", "none", "unknown", "not available"}
)
# Matches placeholders, InChIs, quotes and CXSMILES: all that `to_smiles` would change.
NOT_PLAIN_SMILES = r"(?i)^(.{0,4}$|inchi=|1S?/|unk)|[\s\"']"
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]?inf(inity)?", re.IGNORECASE)
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<mark>[,. '\u00a0\u202f\u2019])\d{3}((?P=mark)\d{3})*(?P<fraction>[.,]\d+)?"
)
_INCHI = re.compile(r"(?:InChI=)*(1S?/\S+)", re.IGNORECASE)


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """A field or column name without case and punctuation: `Precursor_m/z` and `PRECURSORMZ` are one key."""
    return re.sub(r"[\W_]", "", name.lower())


def stated(text: str) -> str | None:
    """The text without spaces and quotes around it, or None if it is a placeholder such as `N/A`."""
    text = text.strip()
    while len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        text = text.strip(text[0]).strip()
    return None if text.lower() in PLACEHOLDERS else text


def quoted(text: str) -> str:
    """A user's text for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def parse_number(text: str, *, decimal_comma: bool = False) -> float:
    """A number with either decimal mark. `1,234` could be two numbers, so it needs `decimal_comma`."""
    plain = text.strip().replace("\u2212", "-")
    if _NUMBER.fullmatch(plain):
        return float(plain)
    if (grouped := _GROUPED.fullmatch(plain)) and (grouped["fraction"] or " ")[0] + grouped["mark"] not in (",,", ".."):
        if grouped["mark"] != "," or grouped["fraction"] or plain.count(",") > 1:
            plain = plain.replace(grouped["mark"], "")
        elif not decimal_comma:
            raise ValueError(
                f"{quoted(text)} is ambiguous; write {plain.replace(',', '.')} or {plain.replace(',', '')}"
            )
    if not _NUMBER.fullmatch(plain := plain.replace(",", ".")):
        raise ValueError(f"{quoted(text)} is not a number")
    return float(plain)


def to_smiles(text: str) -> str | None:
    """The SMILES in a field that holds a SMILES, an InChI or a placeholder. Only an InChI is parsed."""
    value = stated(text)
    if value is None:
        return None
    if value[0] in "Ii1":
        if inchi := _INCHI.match(value):
            return _smiles_of_inchi(f"InChI={inchi[1]}")
        if value[:6].lower() == "inchi=":
            if stated(value[6:]) is None:
                return None
            raise BadRecordError("unparseable InChI", quoted(value))
    # Only a CXSMILES block is cut off. RDKit takes other words after a space for a name.
    return value.partition(" |")[0].rstrip()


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
