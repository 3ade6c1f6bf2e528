"""The contest's score."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

import pandas as pd
from rdkit import Chem

from casmi_eval.chem.identity.keys import Identity, has_key, quick_formula, same_structure
from casmi_eval.contest.submission import (
    ANSWER_SEPARATOR,
    PathOrTable,
    accepted_guesses,
    as_path,
    as_text,
    some_of,
    source_name,
)
from casmi_eval.io.contest import parse_novelty_class, read_solution
from casmi_eval.io.fields.values import quoted
from casmi_eval.support import limits
from casmi_eval.support.errors import InputError
from casmi_eval.support.parallel import progress

_MANY_UNPARSEABLE_SHARE = 0.1
_SAMPLE_GUESSES = 200  # To parse every guess would take longer than scoring does.
_MAX_SANITISED_RINGS = 12  # RDKit's search for rings can take minutes on a tangled graph.


@dataclass(frozen=True)
class Score:
    mrr: float
    ranks: dict[str, int | None]  # for each molecule of the solution; None if no guess is right
    missing: list[str]  # molecules that the submission leaves out; each scores 0
    unknown: list[str]  # ids that the solution does not have
    molecules: pd.DataFrame  # as in molecules.csv, with the guesses as the pool
    unparseable_warning: str | None = None

    @property
    def warnings(self) -> list[str]:
        kinds = (("left out, scoring 0", self.missing), ("not in the solution, ignored", self.unknown))
        unmatched = [f"{len(ids)} {what}: {some_of(ids)}" for what, ids in kinds if ids]
        return [*unmatched, self.unparseable_warning] if self.unparseable_warning else unmatched


class Answers(NamedTuple):
    by_id: dict[str, list[str]]  # the accepted ones
    novelty_classes: pd.api.extensions.ExtensionArray | None  # in the same order


def is_too_long(smiles: str) -> bool:
    """Whether a guess or answer passes the limit. A name after a space does not count."""
    return len(smiles.split(maxsplit=1)[0]) > limits.MAX_SMILES_CHARACTERS


def first_match(guesses: Sequence[str], answers: Sequence[str], identity: Identity = "contest") -> int | None:
    """The rank of the first guess that has the key of an answer."""
    for rank, guess in enumerate(guesses, 1):
        if not is_too_long(guess) and any(same_structure(guess, answer, identity) for answer in answers):
            return rank
    return None


def _is_unparseable(smiles: str) -> bool:
    mol = None if is_too_long(smiles) else Chem.MolFromSmiles(smiles, sanitize=False)
    if mol is None:
        return True
    n_rings = mol.GetNumBonds() - mol.GetNumAtoms() + len(Chem.GetMolFrags(mol))
    if n_rings > _MAX_SANITISED_RINGS or mol.GetNumAtoms() > limits.MAX_HEAVY_ATOMS:
        return False
    return bool(Chem.SanitizeMol(mol, catchErrors=True) != Chem.SanitizeFlags.SANITIZE_NONE)


def unparseable_warning(rows: Collection[list[str]]) -> str | None:
    """First guesses count apart too: a row that is joined by the wrong mark is only one guess among many."""
    kinds = {"guesses": [guess for row in rows for guess in row], "first guesses": [row[0] for row in rows]}
    for kind, guesses in kinds.items():
        is_sampled = len(guesses) > _SAMPLE_GUESSES
        sample = random.Random(0).sample(guesses, _SAMPLE_GUESSES) if is_sampled else guesses
        unparseable = [guess for guess in sample if _is_unparseable(guess)]
        if len(unparseable) > _MANY_UNPARSEABLE_SHARE * len(sample):
            counted = f"{len(sample)} sampled {kind}" if is_sampled else f"{len(sample)} {kind}"
            return (
                f"{len(unparseable)} of {counted} are unparseable and can never be right, such as "
                f"{quoted(unparseable[0])}. Give SMILES, joined by ';'"
            )
    return None


def solution_table(source: PathOrTable) -> pd.DataFrame:
    if not isinstance(source, pd.DataFrame):
        return read_solution(as_path(source, "solution"))
    table = as_text(source, "the solution", ANSWER_SEPARATOR)
    if table.empty:
        raise InputError("the solution has no rows. It needs a molecule_id and a smiles for each molecule.")
    if (wrong := table["molecule_id"].duplicated() | (table["molecule_id"] == "")).any():
        raise InputError(
            f"the solution, row {wrong.argmax() + 1}: molecule_id is empty or repeated. Give each its own."
        )
    return table


def checked_answers(text: str, where: str) -> list[str]:
    """A molecule's accepted answers. One without a key could never be matched."""
    answers = [answer.strip() for answer in text.split(ANSWER_SEPARATOR) if answer.strip()]
    if not answers:
        raise InputError(f"{where} has no answer. Fill it in, or remove the row.")
    for answer in answers:
        if is_too_long(answer) or not has_key(answer):
            raise InputError(
                f"{where}: the answer {quoted(answer)} is not a SMILES of at most {limits.MAX_SMILES_CHARACTERS} "
                "characters with an InChI. Correct it, or remove the row."
            )
    return answers


def _answers_by_id(table: pd.DataFrame, name: str) -> dict[str, list[str]]:
    return {
        molecule_id: checked_answers(text, f"{name}, molecule_id {quoted(molecule_id)}")
        for molecule_id, text in zip(table["molecule_id"], table["smiles"], strict=True)
    }


def load_answers(solution: PathOrTable) -> Answers:
    table, name = solution_table(solution), source_name(solution, "solution")
    by_id = _answers_by_id(table, name)
    if "novelty_class" not in table:
        return Answers(by_id, None)
    # A DataFrame may write its classes as a file may, and the slices need numbers.
    cells = enumerate(table["novelty_class"], 1)
    classes = [None if pd.isna(cell) else parse_novelty_class(str(cell), f"{name}, row {row}") for row, cell in cells]
    return Answers(by_id, pd.array(classes, "Int64"))


def check_identity(identity: Identity) -> None:
    if identity not in get_args(Identity):
        raise InputError(f"the identity rule {identity!r} is unknown. Choose {' or '.join(get_args(Identity))}.")


def _category(rank: int | None, guesses: list[str], answers: list[str]) -> str:
    """A bare submission cannot tell why an answer is absent."""
    if rank is None:
        return "not_in_pool"
    if rank == 1:
        return "correct"
    is_isomer = not is_too_long(guesses[0]) and quick_formula(guesses[0]) in map(quick_formula, answers)
    return "outranked_by_isomer" if is_isomer else "outranked_by_other"


def score_submission(
    submission: PathOrTable,
    solution: PathOrTable,
    *,
    k: int = 25,
    identity: Identity = "contest",
    role: str = "submission",
) -> Score:
    """MRR@k over all molecules of the solution. Raises `InputError` where the contest would reject the rows."""
    check_identity(identity)
    submitted = accepted_guesses(submission, k, role)
    table = solution_table(solution)
    answers = _answers_by_id(table, source_name(solution, "solution"))
    guesses = {molecule_id: submitted.get(molecule_id, []) for molecule_id in answers}
    ranks = {name: first_match(guesses[name], answers[name], identity) for name in progress(answers, "scoring")}
    molecules = pd.DataFrame(
        {
            "molecule_id": list(answers),
            "route": None,
            "pool_size": [len(row) for row in guesses.values()],
            "rank": pd.array(list(ranks.values()), dtype="Int64"),
            "reciprocal_rank": [1 / rank if rank else 0.0 for rank in ranks.values()],
            "category": [_category(rank, guesses[name], answers[name]) for name, rank in ranks.items()],
            "novelty_class": table["novelty_class"].array if "novelty_class" in table else None,
            "answer_smiles": [",".join(row) for row in answers.values()],
            "top_smiles": [row[0] if row else None for row in guesses.values()],
        }
    )
    return Score(
        mrr=float(molecules["reciprocal_rank"].mean()),
        ranks=ranks,
        missing=[name for name in answers if name not in submitted],
        unknown=[name for name in submitted if name not in answers],
        molecules=molecules,
        unparseable_warning=unparseable_warning(submitted.values()),
    )
