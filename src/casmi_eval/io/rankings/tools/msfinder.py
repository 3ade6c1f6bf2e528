"""MS-FINDER's "Structure result" files: a row for each query with columns for each rank, or a file for each query."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from casmi_eval.io.fields.values import key_of, stated
from casmi_eval.io.files.delimited import missing_column
from casmi_eval.io.files.members import Member
from casmi_eval.io.rankings.tools.hits import Columns, Head, Hit, ToolTable, names_in, structure_in

_IDS = ("File name", "Title")
_OF_ONE_QUERY = Columns("score", name=("title",))
_KEYS_OF_ONE_QUERY = ("rank", "title", "score", "resources", "ontology", "smiles")
_NUMBER_AT_END = re.compile(r"\d+$")


class _Rank(NamedTuple):
    """The positions of one rank's columns."""

    name: int
    score: int
    smiles: int


def has_signs(head: Head) -> bool:
    return head.has_columns("structurerank1", "totalscore") or head.has_columns("structurerank1", "totalscore1")


def has_signs_of_one_query(head: Head) -> bool:
    return head.has_columns(*_KEYS_OF_ONE_QUERY)


def has_only_formulas(head: Head) -> bool:
    return head.has_columns("formularank1") or head.has_columns("rank", "formula", "masserror", "resources")


def read_msfinder(member: Member) -> Iterator[Hit]:
    table = ToolTable(member, {"structurerank1", "filename", "title"})
    ranks, ids = _ranks(table), table.id_columns(_IDS)
    others = [*ids.values(), *(at for rank in ranks for at in rank)]
    for line, cells in table.rows([rank.score for rank in ranks], others):
        query = names_in(cells, ids)
        for rank in ranks:
            if any(stated(cells[at]) for at in rank):
                score = table.score(cells[rank.score], line)
                yield Hit(query, structure_in(cells[rank.smiles]), score, line, stated(cells[rank.name]))


def _ranks(table: ToolTable) -> list[_Rank]:
    """The names of a rank's columns repeat, or end in a number."""
    keys = [_NUMBER_AT_END.sub("", key_of(column)) for column in table.columns]
    starts = [at for at, key in enumerate(keys) if key == "structurerank"]
    ranks = []
    for start, end in zip(starts, [*starts[1:], len(keys)], strict=True):
        if not {"totalscore", "smiles"} <= set(keys[start:end]):
            wanted = f"'Total score' or 'SMILES' after {table.columns[start]!r}"
            raise missing_column(table.file, wanted, table.columns[start:end])
        ranks.append(_Rank(start, keys.index("totalscore", start), keys.index("smiles", start)))
    return ranks


def read_one_query(member: Member) -> Iterator[Hit]:
    """Lines such as `File name: 11` stand above the header."""
    table = ToolTable(member, set(_KEYS_OF_ONE_QUERY))
    fields = {field: stated(value) for field, _, value in (line.partition(":") for line in table.lines_above)}
    query = tuple((f"the field {field}", name) for field in _IDS if (name := fields.get(field)))
    for hit in table.hits(_OF_ONE_QUERY):
        yield hit._replace(query=hit.query or query)
