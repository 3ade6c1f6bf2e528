"""The tools whose results are read. To add one, write its file and give it a line in `FORMATS`."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from casmi_eval.io.files.delimited import DELIMITERS, HEADER_SEARCH_LINES
from casmi_eval.io.files.members import Member
from casmi_eval.io.rankings.tools import cfmid, gnps, metfrag, ms2query, msfinder, mztab, sirius
from casmi_eval.io.rankings.tools.hits import Head, Hit
from casmi_eval.support.errors import InputError

_DELIMITER = re.compile(f"[{DELIMITERS}]")
_NO_PART_OF_A_KEY = re.compile(rf"[^a-z0-9\n{DELIMITERS}]+")
_PROSE_SUFFIXES = (".md", ".rst", ".html")


def _only_formulas(member: Member) -> Iterable[Hit]:
    raise InputError(
        f"{member.name} holds no structures, only formulas or classes. Give the tool's file of structures."
    )


class ToolFormat(NamedTuple):
    tool: str
    read: Callable[[Member], Iterable[Hit]]
    has_signs: Callable[[Head], bool]
    preference: int = 0  # Of a tool's files in one folder, only those of the highest are read.
    view_of: Callable[[Member], str] | None = None  # Of those, only the view with the most hits is kept.


# The first whose signs a file shows is its format.
FORMATS = (
    ToolFormat("SIRIUS", mztab.read_mztab, mztab.is_of_sirius, preference=-2),
    ToolFormat("mzTab-M", mztab.read_mztab, mztab.has_signs),
    ToolFormat("SIRIUS", sirius.read_sirius, sirius.is_de_novo, preference=-1, view_of=sirius.view_of),
    ToolFormat("SIRIUS", sirius.read_sirius, sirius.has_signs, view_of=sirius.view_of),
    ToolFormat("SIRIUS", _only_formulas, sirius.has_only_formulas, preference=-3),
    ToolFormat("MetFrag", metfrag.read_metfrag, metfrag.has_signs),
    ToolFormat("MS-FINDER", msfinder.read_one_query, msfinder.has_signs_of_one_query),
    ToolFormat("MS-FINDER", msfinder.read_msfinder, msfinder.has_signs, preference=-1),
    ToolFormat("MS-FINDER", _only_formulas, msfinder.has_only_formulas, preference=-2),
    ToolFormat("MS2Query", ms2query.read_ms2query, ms2query.has_signs),
    ToolFormat("GNPS", gnps.read_gnps, gnps.has_signs),
    ToolFormat("CFM-ID", cfmid.read_cfmid, cfmid.has_signs),
)


def head_of(member: Member) -> Head:
    text = member.head_text().replace("\n\n", "\n")
    lines = text.split("\n", HEADER_SEARCH_LINES)[:HEADER_SEARCH_LINES]
    bare_lines = _NO_PART_OF_A_KEY.sub("", "\n".join(lines).lower()).split("\n")
    return Head(lines, [set(_DELIMITER.split(line)) for line in bare_lines])


def format_of(member: Member) -> ToolFormat | None:
    if member.is_parquet or member.plain_name.suffix.lower() in _PROSE_SUFFIXES:
        return None
    head = head_of(member)
    # A user who gave a tool's table our own columns means those.
    if member.is_alone and (head.has_columns("moleculeid", "score") or head.has_columns("moleculeid", "rank")):
        return None
    return next((candidate for candidate in FORMATS if candidate.has_signs(head)), None)
