"""The rows of a structure file of any format, as text cells under named columns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from casmi_eval.io.fields.values import key_of, stated
from casmi_eval.io.files.delimited import DELIMITERS, Layout, Table, missing_column, split_line
from casmi_eval.io.files.members import Member
from casmi_eval.io.files.parquet import as_text_table, open_parquet
from casmi_eval.io.files.share import Row, Share
from casmi_eval.io.files.text_batch import TextTable, table_of_rows
from casmi_eval.io.schema import CUT_SHORT, BadRecordError, OnSkip, Skipped
from casmi_eval.io.structures import notations, sdf
from casmi_eval.support.errors import InputError

# Keys of columns, best first. They cover COCONUT, PubChem, PubChemLite, LOTUS, NPAtlas, ChEBI, HMDB and MetFrag.
SMILES_KEYS = (
    "smiles", "canonicalsmiles", "normalizedsmiles", "isomericsmiles", "structuresmiles", "compoundsmiles",
    "structuresmiles2d", "connectivitysmiles", "smile",
)  # fmt: skip
INCHI_KEYS = ("inchi", "standardinchi", "stdinchi", "structureinchi", "compoundinchi", "structure")
MOLFILE_KEYS = ("molfile", "molblock")
ID_KEYS = (
    "databaseid", "identifier", "npaid", "coconutid", "lotusid", "structurewikidata", "cid", "pubchemcompoundcid",
    "chebiid", "chemblid", "hmdbid", "accession", "id", "compoundid", "compoundcid", "pubchemcid",
)  # fmt: skip
NAME_KEYS = (
    "name", "compoundname", "compoundnames", "structurenametraditional", "chebiname", "genericname", "commonname",
    "cmpdname", "preferredname", "title", "iupacname", "pubchemiupacname",
)  # fmt: skip
MOLECULE_KEYS = ("moleculeid", "challenge", "challengename", "queryid")
_SMILES_SUFFIXES = (".smi", ".smiles", ".ism", ".can", ".cxsmiles")
_PROSE_FILE = re.compile(r"^(readme|licen[cs]e|changelog|citation)|\.(md|rst|html)$", re.IGNORECASE)
_SMILES_LINE = re.compile(r"\s*(\S+)(?:\s+\|[^|]*\|)?\s*([^\t\n]*)")


class NoStructuresError(InputError):
    """A file that is no list of structures at all."""


def structure_keys(columns: Iterable[str]) -> list[list[str]]:
    """The keys to try for SMILES, InChI and molfile. One unknown column such as `QSAR_READY_SMILES` will do."""
    keys = [key_of(column) for column in columns]
    others = [key for key in keys if "smiles" in key]
    return [
        [*SMILES_KEYS, *(others if len(others) == 1 else [])],
        [*INCHI_KEYS, *(key for key in keys if key.endswith("inchi"))],
        [*MOLFILE_KEYS],
    ]


def id_keys(columns: Iterable[str]) -> Sequence[str]:
    """In ChEBI's table, `id` only numbers the drawings."""
    is_chebi = "defaultstructure" in map(key_of, columns)
    return ("compoundid", *ID_KEYS) if is_chebi else ID_KEYS


def _is_structure_key(key: str) -> bool:
    if key in SMILES_KEYS or key in INCHI_KEYS or key in MOLFILE_KEYS:
        return True
    return len(key) < 40 and ("smiles" in key or key.endswith("inchi"))


@contextmanager
def open_rows(member: Member, further_keys: Sequence[str], on_skip: OnSkip, share: Share) -> Iterator[TextTable]:
    """`further_keys` are the columns wanted beside structure, id and name."""
    wanted = {*ID_KEYS, *NAME_KEYS, *MOLECULE_KEYS, *further_keys}
    if member.is_parquet:
        with open_parquet(member) as file:
            yield as_text_table(member.name, file, share)
    elif sdf.is_sdf(member):
        rows = _sdf_rows(member, further_keys, on_skip, share)
        yield table_of_rows(["smiles", "identifier", "name", *further_keys], rows)
    elif not member.is_alone and (b"\0" in member.head or _PROSE_FILE.search(member.plain_name.name)):
        raise NoStructuresError(f"{member.name} is not a table in UTF-8 text. Save it as 'CSV UTF-8'.")
    else:
        yield _text_rows(member, wanted, on_skip, share)


def _sdf_rows(member: Member, further_keys: Sequence[str], on_skip: OnSkip, share: Share) -> Iterator[Row]:
    unseen, is_empty = set(further_keys), True

    def row_of(record: tuple[int, str], on_skip: OnSkip) -> Row | None:
        nonlocal unseen, is_empty
        line, block = record
        fields = sdf.properties_of(block)
        unseen, is_empty = unseen - fields.keys(), False
        try:
            structure = notations.smiles_of_molfile(block)
        except BadRecordError as error:
            structure = _first(fields, (*SMILES_KEYS, *INCHI_KEYS))
            if not structure or error.cause == CUT_SHORT:
                on_skip(Skipped(member.name, f"line {line}", error.cause, error.detail or fields["title"]))
                return None
        further = [fields.get(key, "") for key in further_keys]
        return line, [structure, _first(fields, ID_KEYS), _first(fields, NAME_KEYS), *further]

    yield from share.rows(sdf.read_blocks(member), row_of, on_skip)
    if unseen and not is_empty:
        raise InputError(f"{member.name}: no record has the field {min(unseen)!r}. Add it, or name another.")


def _first(fields: dict[str, str], keys: Sequence[str]) -> str:
    return next((fields[key] for key in keys if stated(fields.get(key, ""))), "")


def _text_rows(member: Member, wanted: set[str], on_skip: OnSkip, share: Share) -> TextTable:
    table = Table(member)
    layout = table.find_header(lambda key: key in wanted or _is_structure_key(key))
    is_smi = member.plain_name.suffix.lower() in _SMILES_SUFFIXES
    has_header = layout is not None and any(_is_structure_key(key_of(column)) for column in layout.columns)
    if layout is not None and has_header and len(layout.columns) == 1:
        header = layout.columns[0].split()
        if is_smi or (len(header) > 1 and key_of(header[0]) in SMILES_KEYS and key_of(header[1]) in wanted):
            return _smiles_lines(table, layout.lines_above, on_skip, share)
    if not has_header:
        layout = _layout_without_header(table)
        if layout is None or (layout.columns[0] == "smiles" and (is_smi or len(layout.columns) == 1)):
            if layout is None and not is_smi:
                error = no_structure_column(member.name, table.first_cells())
                raise NoStructuresError(f"{error} A table without a header needs a structure in its first row.")
            return _smiles_lines(table, 0, on_skip, share)
    assert layout is not None
    return table.read_as(layout, on_skip, share)


def no_structure_column(file: str, columns: Sequence[str]) -> NoStructuresError:
    return NoStructuresError(str(missing_column(file, "'smiles' or 'inchi'", columns)))


def _row_of_smiles_line(numbered: tuple[int, str], _: OnSkip) -> Row | None:
    number, line = numbered
    found = None if line.startswith("#") else _SMILES_LINE.match(line)
    return (number, (found[1], found[2], found[2])) if found else None


def _smiles_lines(table: Table, lines_above: int, on_skip: OnSkip, share: Share) -> TextTable:
    """A structure on each line, then perhaps a word or more that name it."""
    numbered = enumerate(table.lines_from(lines_above), lines_above + 1)
    return table_of_rows(["smiles", "identifier", "name"], share.rows(numbered, _row_of_smiles_line, on_skip))


def _layout_without_header(table: Table) -> Layout | None:
    """The layout of a table such as PubChem's CID-SMILES, if one column holds a structure from the first row on."""
    lines = [line for line in table.head if line.strip() and not line.startswith("#")][:10]
    for delimiter in DELIMITERS if lines else "":
        rows = [split_line(line, delimiter) for line in lines]
        width = len(rows[0])
        for position in range(width):
            usable = [len(row) > position and _is_structure(row[position]) for row in rows]
            if usable[0] and 2 * sum(usable) >= len(rows):
                others = iter(["identifier"])
                columns = ["smiles" if at == position else next(others, f"column {at + 1}") for at in range(width)]
                return Layout(delimiter, columns, table.head.index(lines[0]))
    return None


def _is_structure(cell: str) -> bool:
    from rdkit import Chem, rdBase

    try:
        smiles = notations.to_smiles(cell)
    except BadRecordError:
        return False
    with rdBase.BlockLogs():
        return smiles is not None and Chem.MolFromSmiles(smiles, sanitize=False) is not None
