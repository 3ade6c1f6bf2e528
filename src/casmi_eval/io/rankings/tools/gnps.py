"""The hits of a library search by GNPS or GNPS2. `SpectrumID` is the library's spectrum, not the query."""

from collections.abc import Iterator
from pathlib import PureWindowsPath

from casmi_eval.io.files.members import Member, without_packing
from casmi_eval.io.rankings.tools.hits import Columns, Head, Hit, Names, ToolTable

_COLUMNS = Columns("mqscore", ("#Scan#", "SpectrumFile"), name=("compoundname",), database_id=("spectrumid",))


def has_signs(head: Head) -> bool:
    return head.has_columns(_COLUMNS.score, "scan")


def read_gnps(member: Member) -> Iterator[Hit]:
    for hit in ToolTable(member, {_COLUMNS.score, "scan"}).hits(_COLUMNS):
        yield hit._replace(query=_with_file(hit.query))


def _with_file(names: Names) -> Names:
    """Scans are counted within each file of spectra."""
    given = dict(names)
    scan, path = given.get("column #Scan#"), given.get("column SpectrumFile")
    if scan is None or path is None:
        return names
    stem = without_packing(PureWindowsPath(path).name).stem
    return (
        ("column #Scan#", scan),
        ("the name in column SpectrumFile", stem),
        ("columns SpectrumFile and #Scan#", f"{stem}:{scan}"),
        ("the path in column SpectrumFile and #Scan#", f"{path}:{scan}"),
    )
