"""Which queries share an answer. They succeed and fail together, so every interval and test takes them as one."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from casmi_eval.assessment.molecule_columns import column_or_empty
from casmi_eval.chem.identity.keys import Identity, same_structure
from casmi_eval.chem.identity.skeletons import written_skeletons
from casmi_eval.contest.submission import split_answers
from casmi_eval.measures.significance import Groups, has_too_few_groups
from casmi_eval.support.parallel import chunks

# A working column, which is never stored: its numbers mean nothing outside their own table.
ANSWER_GROUP = "answer_group"
_PARSED_AT_ONCE = 500


def _first_spellings(spellings: list[str], identity: Identity) -> dict[str, str]:
    """For each SMILES, the first that has its key. Keys are slow, so only SMILES of one graph are compared."""
    first_of = {text: text for text in spellings}
    by_graph: defaultdict[int, list[str]] = defaultdict(list)
    for batch in chunks(spellings, _PARSED_AT_ONCE):
        skeletons = written_skeletons(batch)
        for text in filter(skeletons.__contains__, batch):
            graph = skeletons[text]
            twins = (earlier for earlier in by_graph[graph] if same_structure(text, earlier, identity))
            first_of[text] = next(twins, text)
            if first_of[text] == text:
                by_graph[graph].append(text)
    return first_of


def answer_groups(answers: Iterable[object], identity: Identity) -> Groups:
    """A number for each cell of accepted answers, equal where cells share one. An unknown answer stands alone."""
    accepted = [split_answers(cell) if isinstance(cell, str) else () for cell in answers]
    first_of = _first_spellings(sorted({text for row in accepted for text in row}), identity)
    parents = list(range(len(accepted)))

    def root(row: int) -> int:
        while parents[row] != row:
            parents[row] = parents[parents[row]]
            row = parents[row]
        return row

    first_row: dict[str, int] = {}
    for row, texts in enumerate(accepted):
        for text in texts:
            parents[root(row)] = root(first_row.setdefault(first_of[text], row))
    return np.array([root(row) for row in range(len(accepted))], dtype=np.int64)


def with_answer_groups(molecules: pd.DataFrame, identity: Identity) -> pd.DataFrame:
    return molecules.assign(**{ANSWER_GROUP: answer_groups(column_or_empty(molecules, "answer_smiles"), identity)})


def groups_of(molecules: pd.DataFrame) -> Groups:
    """Of any rows of a table from `with_answer_groups`."""
    return molecules[ANSWER_GROUP].to_numpy(np.int64)


def count_answers(molecules: pd.DataFrame) -> int:
    return int(molecules[ANSWER_GROUP].nunique())


def distinct_answers(n_molecules: int, n_answers: int | None) -> str:
    """Words to follow a count of molecules; empty if each has an answer of its own."""
    if n_answers is None or n_answers == n_molecules:
        return ""
    return f", {n_answers:,} distinct answer" + ("" if n_answers == 1 else "s")


def shared_answers_note(n_molecules: int, n_answers: int | None) -> str:
    """Empty if each molecule has an answer of its own."""
    if n_answers is None or n_answers == n_molecules:
        return ""
    counted = f"These {n_molecules:,} molecules have only{distinct_answers(n_molecules, n_answers).lstrip(',')}"
    if has_too_few_groups(n_molecules, n_answers):
        return f"{counted}: too few for an interval or a test, so each interval spans all that is possible."
    return f"{counted}. Intervals and tests count each answer once."
