"""What a page must hold of a molecule, so that `openMolecule` can show it."""

from collections.abc import Iterator, Mapping
from typing import Any

from rdkit import Chem

from casmi_eval.report.drawing import compact_peaks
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


def _plain_candidate(candidate: Mapping[str, Any]) -> _Row:
    """Its explained peaks are many, and plain already."""
    return {key: value if key == "explained" else plain(value) for key, value in candidate.items()}


def view_fields(opened: Opened, row: _Row) -> _Row:
    """What `row` gains so that it can be opened. Where `opened` is silent, the row's own structures are shown."""
    accepted = row["answer_smiles"].split(",") if row.get("answer_smiles") else []
    by_the_table = [{"smiles": row["top_smiles"], "rank": 1}] if row.get("top_smiles") else []
    guesses = list(map(_plain_candidate, opened.get("guesses", by_the_table)))
    answer = _plain_candidate(opened["answer"]) if "answer" in opened else None
    if answer and accepted:
        answer["given_smiles"] = _as_given(answer["smiles"], accepted)
    elif accepted:
        answer = {"smiles": accepted[0]}
    mirror: _Row = dict(opened.get("mirror") or {})
    if mirror:
        peaks = {side: compact_peaks(mirror.pop(side, [])) for side in ("query", "reference")}
        mirror = plain(mirror) | peaks
    if accepted and "rank" not in row and row["category"] in CATEGORIES:
        meaning, _ = CATEGORIES[row["category"]]
        opened = opened | {"reasons": [*opened.get("reasons", []), ("Why is the answer missing?", meaning)]}
    return {**opened, "answer": answer, "guesses": guesses, "mirror": mirror or None}


def drawn_structures(row: _Row) -> Iterator[str | None]:
    """The SMILES that the view of `row` draws. The row has its `view_fields`."""
    for candidate in filter(None, [row.get("answer"), *row.get("guesses", ())]):
        yield from (candidate.get(key) for key in ("smiles", "parent_smiles", "given_smiles"))
    yield (row.get("mirror") or {}).get("reference_smiles")
