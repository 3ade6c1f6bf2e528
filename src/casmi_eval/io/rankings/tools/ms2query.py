"""MS2Query's results. An analog is a guess like any other, and is wrong unless it is the answer."""

from collections.abc import Iterator

from casmi_eval.io.files.members import Member
from casmi_eval.io.rankings.tools.hits import OWN_ID, POSITION, Columns, Head, Hit, ToolTable

# The ids are fields of the queries, which MS2Query copies if asked to.
_COLUMNS = Columns("ms2querymodelprediction", ("feature_id", "id", "scans", "title"), name=("analogcompoundname",))


def has_signs(head: Head) -> bool:
    return head.has_columns(_COLUMNS.score)


def read_ms2query(member: Member) -> Iterator[Hit]:
    table = ToolTable(member, {_COLUMNS.score, "queryspectrumnr", "smiles"})
    ids = table.id_columns(_COLUMNS.ids)
    if OWN_ID not in ids and (position := table.find("queryspectrumnr")) is not None:
        ids[POSITION] = position
    for hit in table.hits(_COLUMNS, ids):
        # Positions would match a solution's numbers by accident, so they serve only where there is no id.
        stated_ids = tuple(name for name in hit.query if name[0] != POSITION)
        yield hit._replace(query=stated_ids or hit.query)
