"""What a page must hold of a molecule, so that `openMolecule` can show it."""

import shlex
from collections.abc import Iterator
from typing import Any

from rdkit import Chem

from casmi_eval.report.molecule.opened import Opened
from casmi_eval.report.render import plain
from casmi_eval.report.result.advice import CATEGORIES

_Row = dict[str, Any]


def _flat(smiles: str) -> str | None:
    mol = Chem.MolFromSmiles(smiles)
    return None if mol is None else str(Chem.MolToSmiles(mol, isomericSmiles=False))


def _as_given(ranked_smiles: str, accepted: list[str]) -> str | None:
    """The answer as the solution draws it, if the right guess is drawn otherwise."""
    if ranked_smiles in accepted or _flat(ranked_smiles) in map(_flat, accepted):
        return None
    return accepted[0]


def shell_id(molecule_id: str) -> str:
    """The id as `casmi-eval show` must be given it."""
    ends_options = ["--"] if molecule_id.startswith("-") else []
    return shlex.join([*ends_options, molecule_id])


def view_fields(opened: Opened, row: _Row) -> _Row:
    """What `row` gains so that it can be opened. Where `opened` is silent, the row's own structures are shown."""
    accepted = row["answer_smiles"].split(",") if row.get("answer_smiles") else []
    by_the_table = [{"smiles": row["top_smiles"], "rank": 1}] if row.get("top_smiles") else []
    answer = plain(opened.get("answer"))
    if answer and accepted:
        answer["given_smiles"] = _as_given(answer["smiles"], accepted)
    elif accepted:
        answer = {"smiles": accepted[0], "formula": row.get("answer_formula")}
    fields = {**opened, "answer": answer, "guesses": plain(opened.get("guesses", by_the_table))}
    if accepted and row.get("category") in CATEGORIES:
        fields["why_failed"], _ = CATEGORIES[row["category"]]
    if "n_spectra_left_out" in opened:
        fields["shell_id"] = shell_id(row["molecule_id"])
    return fields


def drawn_structures(row: _Row) -> Iterator[str | None]:
    """The SMILES that the view of `row` draws. The row has its `view_fields`."""
    for candidate in filter(None, [row.get("answer"), *row.get("guesses", ())]):
        yield from (candidate.get(key) for key in ("smiles", "parent_smiles", "donor_smiles", "given_smiles"))
    for spectrum in row.get("spectra", ()):
        yield from (reference.get("smiles") for reference in spectrum["references"])
