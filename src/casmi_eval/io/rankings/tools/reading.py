"""Another tool's results, in a file, a folder or an archive, as one table of scores."""

import os
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from rdkit import Chem, rdBase

from casmi_eval.chem.identity.keys import same_structure, structure_key
from casmi_eval.chem.identity.skeletons import skeletons_of
from casmi_eval.io.fields.values import quoted
from casmi_eval.io.files.members import members
from casmi_eval.io.files.small_tables import NO_STRUCTURE
from casmi_eval.io.rankings.tools.formats import ToolFormat, format_of
from casmi_eval.io.rankings.tools.hits import UNSCORED, Hit
from casmi_eval.io.rankings.tools.naming import Query, molecule_ids
from casmi_eval.support import limits
from casmi_eval.support.errors import InputError

_KINDS = {
    "molecule_id": "str",
    "smiles": "str",
    "score": "float64",
    "name": "object",
    "database_id": "object",
    "file": "str",
    "line": "int64",
}
_SHOWN_FILES = 3


class ToolResults(NamedTuple):
    tool: str
    table: pd.DataFrame  # a row for each structure of each molecule, in no order that counts
    warnings: list[str]  # all that was passed over, merged or assumed


def holds_tool_results(path: Path) -> bool:
    return any(format_of(member) is not None for member in members(path))


def read_tool_results(path: Path, known_ids: Collection[str] = ()) -> ToolResults | None:
    """None if no file is of a known tool. `known_ids`, of the solution or the queries, settle what names a query."""
    formats = [(member.name, format_of(member)) for member in members(path)]
    known = {file: found for file, found in formats if found is not None}
    if not known:
        return None
    tool = _only_tool(path, known)
    hits_of = _hits_by_file(path, known)
    by_query: defaultdict[Query, list[Hit]] = defaultdict(list)
    for file, hits in hits_of.items():
        for hit in hits:
            by_query[Query(file, hit.query)].append(hit)
    if not any(hit.smiles for hits in by_query.values() for hit in hits):
        raise InputError(f"{path} holds no structures: none of its {tool} results has a SMILES or an InChI.")
    ids, warnings = molecule_ids({query: hits[0].line for query, hits in by_query.items()}, known_ids)
    rows = [
        (ids[query], hit.smiles or NO_STRUCTURE, hit.score, hit.name, hit.database_id, query.file, hit.line)
        for query, hits in by_query.items()
        for hit in _best_of_each_structure(hits)
    ]
    table = pd.DataFrame(rows, columns=list(_KINDS)).astype(_KINDS)
    warnings += _of_files_not_read(path, tool, [file for file, _ in formats if file not in hits_of])
    warnings += _of_rows(table, n_hits=sum(map(len, hits_of.values())))
    if path.is_absolute() and path.parent.name:  # Warnings end up on pages, which are shared.
        warnings = [warning.replace(f"{path.parent}{os.sep}", "") for warning in warnings]
    return ToolResults(tool, table, [f"{tool}: {warning}" for warning in warnings])


def _only_tool(path: Path, formats: dict[str, ToolFormat]) -> str:
    file_of = {found.tool: file for file, found in formats.items()}
    if len(file_of) > 1:
        found = " and ".join(f"{tool} ({file})" for tool, file in file_of.items())
        raise InputError(f"{path} holds results of {found}. Give each tool's results by themselves.")
    return next(iter(file_of))


def _hits_by_file(path: Path, formats: dict[str, ToolFormat]) -> dict[str, list[Hit]]:
    preference = max(found.preference for found in formats.values())
    views: defaultdict[str, dict[str, list[Hit]]] = defaultdict(dict)
    for member in members(path):
        found = formats.get(member.name)
        if found is not None and found.preference == preference:
            view = found.view_of(member) if found.view_of else ""
            views[view][member.name] = list(found.read(member))
    return max(views.values(), key=lambda view: sum(map(len, view.values())))


def _best_of_each_structure(hits: list[Hit]) -> list[Hit]:
    """Stereoisomers, tautomers, and entries of one structure in several databases or spectra, are one guess."""
    texts = {hit.smiles for hit in hits if hit.smiles and len(hit.smiles) <= limits.MAX_SMILES_CHARACTERS}
    flat = _flat_smiles_of_lookalikes(sorted(texts))
    best: dict[str | int, Hit] = {}
    for number, hit in enumerate(sorted(hits, key=lambda hit: (-hit.score, hit.smiles or ""))):
        best.setdefault(flat.get(hit.smiles, hit.smiles) if hit.smiles else number, hit)
    return list(best.values())


def _flat_smiles_of_lookalikes(texts: list[str]) -> dict[str, str]:
    """Canonical SMILES without stereochemistry. They are slow to make, so only for those that share their graph."""
    with rdBase.BlockLogs():
        parsed = {text: Chem.MolFromSmiles(text, sanitize=False) for text in texts}
        mols = {text: mol for text, mol in parsed.items() if mol and mol.GetNumHeavyAtoms() <= limits.MAX_HEAVY_ATOMS}
        if len(mols) < 2:
            return {}
        shares_graph = pd.Index(skeletons_of(mols.values())).duplicated(keep=False)
        checked = {text: Chem.MolFromSmiles(text) for text, shares in zip(mols, shares_graph, strict=True) if shares}
        flat = {text: _flat_smiles(mol) for text, mol in checked.items() if mol}
        first_forms = _first_tautomers(sorted(set(flat.values())))
    return {text: first_forms[smiles] for text, smiles in flat.items()}


def _first_tautomers(texts: list[str]) -> dict[str, str]:
    """Only forms that are one structure under both rules of identity are merged, so no right guess is lost."""
    first_of_key: dict[str, str] = {}
    firsts = {}
    for text in texts:
        first = first_of_key.setdefault(structure_key(text, "inchikey14") or text, text)
        firsts[text] = first if first == text or same_structure(first, text, "contest") else text
    return firsts


def _flat_smiles(mol: Chem.Mol) -> str:
    Chem.RemoveStereochemistry(mol)
    return str(Chem.MolToSmiles(mol))


def _of_files_not_read(path: Path, tool: str, files: list[str]) -> list[str]:
    if not files:
        return []
    shown = ", ".join(quoted(file.removeprefix(f"{path}/")) for file in files[:_SHOWN_FILES])
    return [f"files passed over, as they are not {tool}'s fullest ranking of structures: {len(files)}, such as {shown}"]


def _of_rows(table: pd.DataFrame, n_hits: int) -> list[str]:
    warnings = []
    if n_repeats := n_hits - len(table):
        warnings.append(
            f"rows that repeat a structure of their query, which counts once at its best score: {n_repeats}"
        )
    doubts = {
        "rows without a readable structure, which keep their rank and are wrong": table["smiles"] == NO_STRUCTURE,
        "rows without a score, which rank last": table["score"] == UNSCORED,
    }
    for what, is_doubtful in doubts.items():
        if is_doubtful.any():
            first = table[is_doubtful].iloc[0]
            warnings.append(f"{what}: {is_doubtful.sum()}, such as {first['file']}, line {first['line']}")
    return warnings
