"""A row per molecule for rankings that come without a library, by the rules that judge the pipeline's."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import islice

import numpy as np
import pandas as pd
from rdkit import Chem

from casmi_eval.assessment.by_answer import Attempt, Smiles, map_by_answer
from casmi_eval.assessment.molecules import categories, chance_reciprocal_rank
from casmi_eval.chem.identity.keys import Identity, quick_formula
from casmi_eval.chem.identity.skeletons import skeletons_of
from casmi_eval.contest.ranked_guesses import RankedGuesses
from casmi_eval.contest.scorer import (
    Answers,
    Score,
    check_identity,
    first_match,
    is_too_long,
    unparseable_warning,
)
from casmi_eval.fit.ranks import reciprocal

UNSUPPORTED_CATEGORIES = [
    "no_usable_spectrum",
    "not_in_database",
    "outside_mass_window",
    "cut_from_pool",
    "misrouted_to_library",
    "misrouted_to_ranking",
]
_chance = cache(chance_reciprocal_rank)


def judge_guesses(
    runs: Sequence[RankedGuesses], answers: Answers, *, k: int, identity: Identity, threads: int = 1
) -> list[Score]:
    """Several runs at once are quicker than each alone."""
    check_identity(identity)
    accepted = {molecule_id: tuple(row) for molecule_id, row in answers.by_id.items()}
    attempts = [Attempt(row, run.guesses.get(name, [])) for run in runs for name, row in accepted.items()]
    ranks = iter(map_by_answer(partial(_ranks, identity=identity), attempts, threads=threads, label="scoring"))
    return [_score(run, answers, list(islice(ranks, len(accepted))), k) for run in runs]


def _ranks(answers: Smiles, lists: list[Smiles], identity: Identity) -> list[int | None]:
    """`first_match` of each list. Graphs are hashed many at once, and only those of an answer's graph go on to it."""
    open_guesses = {guess for guesses in lists for guess in _before_an_answer(guesses, answers)}
    right = set(answers)
    right.update(
        guess for guess in _of_the_same_graph(open_guesses, answers) if first_match([guess], answers, identity)
    )
    return [next((rank for rank, guess in enumerate(guesses, 1) if guess in right), None) for guesses in lists]


def _before_an_answer(guesses: Smiles, answers: Smiles) -> Smiles:
    places = [guesses.index(answer) for answer in answers if answer in guesses]
    return guesses[: min(places, default=len(guesses))]


def _of_the_same_graph(guesses: set[str], answers: Smiles) -> list[str]:
    if not guesses:
        return []
    parsed = {text: Chem.MolFromSmiles(text, sanitize=False) for text in (*guesses, *answers) if not is_too_long(text)}
    sizes = {parsed[answer].GetNumHeavyAtoms() for answer in answers}
    mols = {text: mol for text, mol in parsed.items() if mol is not None and mol.GetNumHeavyAtoms() in sizes}
    graphs = dict(zip(mols, skeletons_of(mols.values()).tolist(), strict=True))
    wanted = {graphs[answer] for answer in answers}
    return [guess for guess in guesses if graphs.get(guess) in wanted]


def _is_tied(scores: np.ndarray | None, rank: int | None) -> bool:
    if scores is None or rank is None:
        return False
    return int(np.count_nonzero(scores == scores[rank - 1])) > 1


def _winner_is_isomer(guesses: Smiles, rank: int | None) -> bool:
    if rank is None or rank == 1 or is_too_long(guesses[0]):
        return False
    return quick_formula(guesses[0]) == quick_formula(guesses[rank - 1])


def _score(run: RankedGuesses, answers: Answers, ranks: list[int | None], k: int) -> Score:
    ids = list(answers.by_id)
    lists = [run.guesses.get(molecule_id, []) for molecule_id in ids]
    rank = pd.Series(ranks, dtype="Int64")
    molecules = pd.DataFrame(
        {
            "molecule_id": ids,
            "route": None,
            "pool_size": list(map(len, lists)),
            "rank": rank,
            "reciprocal_rank": reciprocal(rank, k),
            "category": None,
            "novelty_class": answers.novelty_classes,
            "answer_smiles": [",".join(row) for row in answers.by_id.values()],
            "top_smiles": [row[0] if row else None for row in lists],
            "tied": [_is_tied(run.scores.get(name), found) for name, found in zip(ids, ranks, strict=True)],
            "chance_reciprocal_rank": [
                _chance(len(row), 1, k) if found else 0.0 for row, found in zip(lists, ranks, strict=True)
            ],
        }
    )
    causes = molecules.assign(
        fallback="", in_source=False, retrieved=False, winner_is_isomer=list(map(_winner_is_isomer, lists, ranks))
    )
    molecules["category"] = categories(causes, k, given_pools=True)
    return Score(
        mrr=float(molecules["reciprocal_rank"].mean()),
        ranks={name: found if found and found <= k else None for name, found in zip(ids, ranks, strict=True)},
        missing=[name for name in ids if name not in run.guesses],
        unknown=[name for name in run.guesses if name not in answers.by_id],
        molecules=molecules,
        unparseable_warning=unparseable_warning(run.guesses.values()),
    )
