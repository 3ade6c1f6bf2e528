"""The tables of structures of SIRIUS 4, 5 and 6: the summaries of a project, and the candidates of one feature.

The order is that of `CSI:FingerIDScore`, by which SIRIUS ranks. `structureRankPerFormula` restarts with each formula,
`confidenceRank` orders features, and `rank` has meant both.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from casmi_eval.io.files.members import Member
from casmi_eval.io.rankings.tools.hits import SIRIUS_NAME, Columns, Head, Hit, Names, ToolTable

_COLUMNS = Columns("csifingeridscore", ("mappingFeatureId", "featureId", "id", "alignedFeatureId"), name=("name",))
_FEATURE_FOLDER = re.compile(r"\d+_.*_(?P<end>[^_]+)")  # <index>_<input file>_<name>
_SUMMARY = re.compile(r"(compound|structure)_identifications(_all|_adducts|_top-?\d+)?")


def has_signs(head: Head) -> bool:
    return head.has_columns(_COLUMNS.score, "smiles") or head.has_columns(_COLUMNS.score, "inchi")


def is_de_novo(head: Head) -> bool:
    return has_signs(head) and head.has_columns("modelscore")


def has_only_formulas(head: Head) -> bool:
    is_of_sirius = head.has_columns("siriusscore") or head.has_columns("classyfiremostspecificclass")
    return is_of_sirius and not head.has_columns("smiles") and not head.has_columns("moleculeid")


def view_of(member: Member) -> str:
    """A project holds the same results several times over, at different depths."""
    summary = _SUMMARY.search(member.plain_name.stem)
    return summary[0] if summary else ""


def names_of_feature(folder_name: str) -> Names:
    """The end of the name comes first, since that is the FEATURE_ID of an MGF file."""
    parts = _FEATURE_FOLDER.fullmatch(folder_name)
    whole = (SIRIUS_NAME, folder_name)
    return ((f"the end of {SIRIUS_NAME}", parts["end"]), whole) if parts else (whole,)


def read_sirius(member: Member) -> Iterator[Hit]:
    folder_name = Path(member.name).absolute().parent.name
    is_in_project = member.plain_name.stem == "structure_candidates"
    of_folder = names_of_feature(folder_name) if is_in_project else ()
    for hit in ToolTable(member, {_COLUMNS.score, "smiles", "inchi"}).hits(_COLUMNS):
        names: Names = ()
        for source, name in hit.query:
            names += names_of_feature(name) if source == "column id" else ((source, name),)
        yield hit._replace(query=names or of_folder)
