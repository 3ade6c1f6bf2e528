"""MetFrag's CSV and PSV files, one for each query, and the table of all queries that its Galaxy tool joins them into.

`Score` is the weighted sum by which MetFrag ranks. `Identifier` and `Name` are the candidate's.
"""

from collections.abc import Iterator

from casmi_eval.io.files.members import Member
from casmi_eval.io.rankings.tools.hits import OWN_ID, Columns, Head, Hit, ToolTable

_COLUMNS = Columns("score", ("sample_name",), name=("compoundname", "name"), database_id=("identifier",))
_OWN_KEYS = ("fragmenterscore", "noexplpeaks", "explpeaks", "numberpeaksused")


def has_signs(head: Head) -> bool:
    return any(head.has_columns(_COLUMNS.score, key) for key in _OWN_KEYS)


def read_metfrag(member: Member) -> Iterator[Hit]:
    table = ToolTable(member, {_COLUMNS.score, *_OWN_KEYS})
    ids = table.id_columns(_COLUMNS.ids)
    # Only its small letter tells Galaxy's name of the spectrum from the candidate's.
    if ids and OWN_ID not in ids and "name" in table.columns:
        ids = {"column name": table.columns.index("name"), **ids}
    return table.hits(_COLUMNS, ids)
