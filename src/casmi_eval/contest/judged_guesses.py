"""The one way to judge a list of guesses: where its first right guess is, and what that rank is worth."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cache, lru_cache, partial
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from rdkit import Chem

from casmi_eval.chem.canonical import SANITISING_CHECKS
from casmi_eval.chem.identity.keys import Identity, look_alikes_are_one, quick_formula, same_structure
from casmi_eval.chem.identity.skeletons import written_skeletons
from casmi_eval.ranking.table import reciprocal
from casmi_eval.support import limits
from casmi_eval.support.parallel import chunks, map_processes

# What even a bare submission tells of a molecule.
CONTEST_COLUMNS = [
    "molecule_id",
    "route",
    "pool_size",
    "rank",
    "reciprocal_rank",
    "category",
    "novelty_class",
    "answer_smiles",
    "top_smiles",
]
# The categories of an outside ranking whose file is at fault, and not its model.
LEFT_OUT, UNPARSEABLE = "left_out", "unparseable_first_guess"
_MAX_SANITISED_RINGS = 12  # RDKit's search for rings can take minutes on a tangled graph.
_JUDGED_PER_JOB = 100  # answers
Outcome = TypeVar("Outcome")
Smiles = Sequence[str]


class Attempt(NamedTuple):
    """One run's guesses for one molecule, best first."""

    answers: tuple[str, ...]
    guesses: Smiles


def _work_through(
    work: Callable[[Smiles, list[Smiles]], list[Outcome]], groups: Sequence[tuple[Smiles, list[Smiles]]]
) -> list[Outcome]:
    return [outcome for answers, lists in groups for outcome in work(answers, lists)]


def map_by_answer(
    work: Callable[[Smiles, list[Smiles]], list[Outcome]],
    attempts: Sequence[Attempt],
    *,
    threads: int,
    label: str,
    answers_per_job: int = 500,
) -> list[Outcome]:
    """An outcome for each attempt, in order. `work` gets the accepted answers, and every list of guesses at them.

    Runs, and spectra of one molecule, repeat each other's guesses, so this spares much of the work.
    """
    places: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for place, attempt in enumerate(attempts):
        places[attempt.answers].append(place)
    groups: list[tuple[Smiles, list[Smiles]]] = [
        (answers, [attempts[place].guesses for place in own]) for answers, own in places.items()
    ]
    batches = map_processes(partial(_work_through, work), chunks(groups, answers_per_job), threads, label)
    outcomes = dict(zip(chain.from_iterable(places.values()), chain.from_iterable(batches), strict=True))
    return [outcomes[place] for place in range(len(attempts))]


def is_too_long(smiles: str) -> bool:
    """Whether a guess or answer passes the limit. A name after a space does not count."""
    return (
        len(smiles) > limits.MAX_SMILES_CHARACTERS and len(smiles.split(maxsplit=1)[0]) > limits.MAX_SMILES_CHARACTERS
    )


@lru_cache(maxsize=200_000)  # Runs repeat each other's first guesses.
def is_unparseable(smiles: str) -> bool:
    mol = None if is_too_long(smiles) else Chem.MolFromSmiles(smiles, sanitize=False)
    if mol is None:
        return True
    n_rings = mol.GetNumBonds() - mol.GetNumAtoms() + len(Chem.GetMolFrags(mol))
    if n_rings > _MAX_SANITISED_RINGS or mol.GetNumAtoms() > limits.MAX_HEAVY_ATOMS:
        return False
    return bool(Chem.SanitizeMol(mol, SANITISING_CHECKS, catchErrors=True) != Chem.SanitizeFlags.SANITIZE_NONE)


def is_isomer(guess: str, answers: Smiles) -> bool:
    """Whether a wrong guess has the formula of an accepted answer. How the right guess is drawn does not matter."""
    return not is_too_long(guess) and quick_formula(guess) in map(quick_formula, answers)


def first_match(guesses: Sequence[str], answers: Sequence[str], identity: Identity = "contest") -> int | None:
    """The rank of the first guess that has the key of an answer."""
    for rank, guess in enumerate(guesses, 1):
        if not is_too_long(guess) and any(same_structure(guess, answer, identity) for answer in answers):
            return rank
    return None


def first_right_ranks(attempts: Sequence[Attempt], identity: Identity, threads: int = 1) -> list[int | None]:
    """The `first_match` of each attempt. Every answer must have a key.

    A kernel reads the skeleton of each distinct text, and RDKit sees only the guesses that have an answer's.
    """
    open_lists = [_before_an_answer(guesses, answers) for answers, guesses in attempts]
    texts = set(chain.from_iterable(open_lists)).union(*(attempt.answers for attempt in attempts))
    skeletons = written_skeletons(text for text in texts if not is_too_long(text))
    look_alikes = []
    for (answers, _), guesses in zip(attempts, open_lists, strict=True):
        wanted = {skeletons[answer] for answer in answers}
        look_alikes.append(Attempt(answers, [guess for guess in guesses if skeletons.get(guess) in wanted]))
    work = partial(_first_right_guesses, identity=identity)
    asked = [attempt for attempt in look_alikes if attempt.guesses]
    verdicts = iter(map_by_answer(work, asked, threads=threads, label="scoring", answers_per_job=_JUDGED_PER_JOB))
    ranks = []
    for (_, guesses), before, alike in zip(attempts, open_lists, look_alikes, strict=True):
        right = next(verdicts) if alike.guesses else None
        place = len(before) if right is None else guesses.index(right)
        ranks.append(place + 1 if place < len(guesses) else None)
    return ranks


def _first_right_guesses(answers: Smiles, lists: list[Smiles], identity: Identity) -> list[str | None]:
    """Each guess has the skeleton of one of the answers."""
    is_same = look_alikes_are_one if len(answers) == 1 else same_structure

    def is_right(guess: str) -> bool:
        return any(is_same(guess, answer, identity) for answer in answers)

    return [next(filter(is_right, guesses), None) for guesses in lists]


def _before_an_answer(guesses: Smiles, answers: Smiles) -> Smiles:
    places = [guesses.index(answer) for answer in answers if answer in guesses]
    return guesses[: min(places, default=len(guesses))]


@cache
def chance_reciprocal_rank(pool_size: int, n_right: int, k: int) -> float:
    """Expected under a random order of the pool."""
    expected, none_yet = 0.0, 1.0
    for rank in range(1, min(k, pool_size) + 1):
        here = n_right / (pool_size - rank + 1)
        expected += none_yet * here / rank
        none_yet *= 1 - here
    return expected


def with_outcomes(molecules: pd.DataFrame, k: int) -> pd.DataFrame:
    """Add `reciprocal_rank`, `chance_reciprocal_rank`, and the `category` that the list alone shows.

    `molecules` has `pool_size`, `n_right`, `winner_is_isomer`, and the first right guess's `rank`, NA if none is right.
    """
    rank = molecules["rank"].to_numpy(float, na_value=np.inf)
    rules = {
        "correct": rank == 1,
        "not_in_pool": np.isinf(rank),
        "beyond_cutoff": rank > k,
        "outranked_by_isomer": molecules["winner_is_isomer"].to_numpy(bool),
    }
    pools = zip(molecules["pool_size"], molecules["n_right"], strict=True)
    return molecules.assign(
        reciprocal_rank=reciprocal(molecules["rank"], k),
        chance_reciprocal_rank=[chance_reciprocal_rank(size, n_right, k) for size, n_right in pools],
        category=np.select(list(rules.values()), list(rules), "outranked_by_other"),
    )


def with_faults_of_the_file(
    molecules: pd.DataFrame, is_left_out: pd.Series, unparseable: Collection[str] | None = None
) -> pd.DataFrame:
    """Give their own `category` to the molecules that an outside ranking leaves out, or starts with no structure.

    `unparseable` holds those of the wrong first guesses, if they are known already.
    """
    is_open = ~molecules["category"].isin(["correct", "no_usable_spectrum"])
    if unparseable is None:
        unparseable = list(filter(is_unparseable, molecules.loc[is_open, "top_smiles"].dropna().unique()))
    starts_badly = molecules["top_smiles"].isin(unparseable)
    categories = molecules["category"].mask(is_open & starts_badly, UNPARSEABLE)
    return molecules.assign(category=categories.mask(is_open & is_left_out, LEFT_OUT))
