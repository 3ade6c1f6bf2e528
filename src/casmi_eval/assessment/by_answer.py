"""Work on lists of guesses, grouped by their answer. Runs, and spectra of one molecule, repeat each other's guesses."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeVar

from casmi_eval.support.parallel import chunks, map_processes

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
    """An outcome for each attempt, in order. `work` gets the accepted answers, and every list of guesses at them."""
    places: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for place, attempt in enumerate(attempts):
        places[attempt.answers].append(place)
    groups: list[tuple[Smiles, list[Smiles]]] = [
        (answers, [attempts[place].guesses for place in own]) for answers, own in places.items()
    ]
    batches = map_processes(partial(_work_through, work), chunks(groups, answers_per_job), threads, label)
    outcomes = dict(zip(chain.from_iterable(places.values()), chain.from_iterable(batches), strict=True))
    return [outcomes[place] for place in range(len(attempts))]
