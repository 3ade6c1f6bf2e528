"""mzTab-M. A small molecule (SML) is a query, and leads through its features (SMF) to its evidence (SME).

The structures that a small molecule reports come first, and its other evidence follows, each in the order of `rank`.
Confidence values are not read, since the format does not say whether higher is better.
"""

import math
import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from casmi_eval.io.fields.values import key_of, quoted, stated
from casmi_eval.io.files.members import Member
from casmi_eval.io.rankings.tools.hits import OWN_ID, Head, Hit, Names, parse_score, structure_in
from casmi_eval.io.rankings.tools.sirius import names_of_feature
from casmi_eval.support.errors import InputError

_SECTION_OF_HEADER = {"SMH": "SML", "SFH": "SMF", "SEH": "SME"}
_VERSION = re.compile(r"MTD\tmzTab-version\t")
_BY_SIRIUS = re.compile(r"MTD\tsoftware\[1\]\t.*SIRIUS")


class _Row(NamedTuple):
    line: int
    cells: dict[str, str]  # by key

    def text(self, key: str) -> str:
        return stated(self.cells.get(key, "")) or ""

    def items(self, key: str) -> list[str]:
        return [item.strip() for item in self.text(key).split("|")] if self.text(key) else []


def has_signs(head: Head) -> bool:
    return any(map(_VERSION.match, head.lines))


def is_of_sirius(head: Head) -> bool:
    return has_signs(head) and any(map(_BY_SIRIUS.match, head.lines))


def read_mztab(member: Member) -> Iterator[Hit]:
    by_sirius = _BY_SIRIUS.search(member.head_text()) is not None
    sections = _sections(member)
    if not sections["SML"] or "smlid" not in sections["SML"][0].cells:
        raise InputError(f"{member.name} holds no structures: it has no small molecules (SML) of mzTab-M 2.")
    features = {row.text("smfid"): row for row in sections["SMF"]}
    evidence = {row.text("smeid"): row for row in sections["SME"]}
    for molecule in sections["SML"]:
        own_features = _referred(member.name, molecule, "smfidrefs", features)
        own = [row for feature in own_features for row in _referred(member.name, feature, "smeidrefs", evidence)]
        yield from _hits(member.name, _names(molecule, own, by_sirius=by_sirius), molecule, own)


def _sections(member: Member) -> dict[str, list[_Row]]:
    headers: dict[str, list[str]] = {}
    sections: dict[str, list[_Row]] = {section: [] for section in _SECTION_OF_HEADER.values()}
    for number, line in enumerate(member.lines(), 1):
        prefix, *cells = (cell.strip() for cell in line.split("\t"))
        if prefix in _SECTION_OF_HEADER:
            headers[_SECTION_OF_HEADER[prefix]] = [key_of(cell) for cell in cells]
        elif prefix in sections:
            header = headers.get(prefix, [])
            is_cut_short = len(cells) < len(header) and not line.endswith("\n")
            if is_cut_short or any(cells[len(header) :]):
                raise InputError(
                    f"{member.name}, line {number}: this {prefix} row has {len(cells)} fields, and its header has "
                    f"{len(header)}. Export the file again."
                )
            sections[prefix].append(_Row(number, dict(zip(header, cells, strict=False))))
        elif prefix not in ("", "MTD", "COM") and sections["SML"]:
            raise InputError(f"{member.name}, line {number}: {quoted(prefix)} starts no row of mzTab-M. Correct it.")
    return sections


def _referred(file: str, row: _Row, key: str, targets: dict[str, _Row]) -> list[_Row]:
    """A file may leave out a whole section, but not a part of one."""
    references = row.items(key) if targets else []
    for reference in references:
        if reference not in targets:
            raise InputError(
                f"{file}, line {row.line} refers to the row {quoted(reference)}, which the file lacks. Export it again."
            )
    return [targets[reference] for reference in references]


def _names(molecule: _Row, evidence: list[_Row], *, by_sirius: bool) -> Names:
    if "optglobalmoleculeid" in molecule.cells:
        return ((OWN_ID, molecule.cells["optglobalmoleculeid"]),)
    inputs = {row.text("evidenceinputid") for row in evidence} - {""}
    if by_sirius and len(folders := {name.partition(":")[0] for name in inputs}) == 1:
        return names_of_feature(folders.pop())
    names = {
        "column opt_global_feature_id": molecule.text("optglobalfeatureid"),
        "column evidence_input_id": inputs.pop() if len(inputs) == 1 else "",
        "column SML_ID": molecule.text("smlid"),
    }
    return tuple((source, name) for source, name in names.items() if name)


def _hits(file: str, query: Names, molecule: _Row, evidence: list[_Row]) -> Iterator[Hit]:
    notations = zip_longest(molecule.items("smiles"), molecule.items("inchi"), fillvalue="")
    reported = [structure_in(*pair) for pair in notations]
    places: list[tuple[tuple[bool, float], Hit]] = []
    for row in evidence:
        smiles, name = structure_in(row.text("smiles"), row.text("inchi")), row.text("chemicalname") or None
        if smiles or name:  # The rest is evidence of a formula.
            rank = abs(parse_score(row.text("rank"), f"{file}, line {row.line}"))
            places.append(((smiles not in reported, rank), Hit(query, smiles, 0, row.line, name)))
    ranked = {hit.smiles for _, hit in places}
    places += [((False, math.inf), Hit(query, one, 0, molecule.line)) for one in reported if one not in ranked]
    levels = sorted({place for place, _ in places})
    for place, hit in places:
        yield hit._replace(score=-1.0 - levels.index(place))
