"""The output of `cfm-id` and `cfm-id-precomputed`, one file for each query: rank, score, id, and SMILES or InChI.

The order is that of the scores. Where candidates were run in parts and the outputs joined, the ranks start again.
"""

import re
from collections.abc import Iterator

from casmi_eval.io.files.members import Member
from casmi_eval.io.rankings.tools.hits import Head, Hit, parse_score, structure_in
from casmi_eval.support.errors import InputError

_LINE = re.compile(r"\d+\s+(?P<score>-?(\d[\d.e+-]*|nan|inf))\s+(?P<id>\S+)\s+(?P<structure>[A-Za-z\[*]\S*)")


def has_signs(head: Head) -> bool:
    first = next((line.strip() for line in head.lines if line.strip()), "")
    return _LINE.fullmatch(first) is not None


def read_cfmid(member: Member) -> Iterator[Hit]:
    for number, line in enumerate(member.lines(), 1):
        if not line.strip():
            continue
        where = f"{member.name}, line {number}"
        fields = _LINE.fullmatch(line.strip())
        if fields is None:
            raise InputError(f"{where} is not CFM-ID's 'rank score id structure'. Correct or remove the line.")
        yield Hit(
            (), structure_in(fields["structure"]), parse_score(fields["score"], where), number, None, fields["id"]
        )
