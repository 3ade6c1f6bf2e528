"""One molecule's error never stops a run. It is recorded, and the molecule is ranked by what did work.

Many errors are a fault of the set-up, which a file of poor guesses would hide. They stop the run.
"""

import json
import traceback
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from casmi_eval.queries.query_set import BLIND, Query
from casmi_eval.support.errors import InputError
from casmi_eval.support.parallel import map_threads

_FILE = "failures.json"
_MANY_MOLECULES, _MANY_SHARE = 20, 0.1
_OF_THE_MACHINE = (OSError, ImportError, MemoryError)  # No molecule is to blame for these.
Result = TypeVar("Result")


class TooManyCandidatesError(InputError):
    """A limit and no fault, so any number of queries may meet it."""


class Failure(NamedTuple):
    molecule: int
    molecule_id: str
    part: str  # such as "analog evidence"
    error: str
    trace: str  # empty for bad input, whose message says all
    is_limit: bool


def _failure(part: str, query: Query, error: Exception) -> Failure:
    if isinstance(error, InputError):
        message, trace = str(error), ""
    else:
        message, trace = f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error))
    return Failure(query.molecule, query.molecule_id, part, message, trace, isinstance(error, TooManyCandidatesError))


def attempt(part: str, query: Query, work: Callable[[], Result]) -> Result | Failure:
    try:
        return work()
    except _OF_THE_MACHINE:
        raise
    except Exception as error:
        return _failure(part, query, error)


def attempt_together(
    part: str, queries: Sequence[Query], work: Callable[[Sequence[Query]], Result]
) -> list[Result | Failure]:
    """Do work that is quicker on many molecules at once. An error halves them, until one stands alone."""
    if not queries:
        return []
    outcome = attempt(part, queries[0], lambda: work(queries))
    if len(queries) == 1 or not isinstance(outcome, Failure):
        return [outcome]
    middle = len(queries) // 2
    return attempt_together(part, queries[:middle], work) + attempt_together(part, queries[middle:], work)


def attempt_each(
    part: str, queries: Iterable[Query], work: Callable[[Query], Result], threads: int, label: str
) -> tuple[dict[int, Result], list[Failure]]:
    """Do the work for each molecule. Return the results by molecule, and the failures of the others."""
    queries = list(queries)
    outcomes = map_threads(lambda query: attempt(part, query, partial(work, query)), queries, threads, label)
    results: dict[int, Result] = {}
    failures: list[Failure] = []
    for query, outcome in zip(queries, outcomes, strict=True):
        if isinstance(outcome, Failure):
            failures.append(outcome)
        else:
            results[query.molecule] = outcome
    return results, failures


def write_failures(folder: Path, failures: Iterable[Failure]) -> None:
    (folder / _FILE).write_text(json.dumps(list(failures)), encoding="utf-8")


def read_failures(*folders: Path) -> list[Failure]:
    """Read the folders' failures, in an order that does not depend on the shards."""
    return sorted(Failure(*row) for folder in folders for row in json.loads((folder / _FILE).read_bytes()))


def stop_if_many(failures: Sequence[Failure], n_molecules: int, *, is_panel: bool) -> None:
    """Stop the run if all of two or more molecules failed, or twenty and over a tenth.

    On a panel a pool past the limit counts too, since a fit without its decoys would flatter the method.
    """
    counted = [failure for failure in failures if failure.molecule < BLIND and (is_panel or not failure.is_limit)]
    n_failed = len({failure.molecule for failure in counted})
    all_failed = n_failed > 1 and n_failed >= n_molecules
    many_failed = n_failed >= _MANY_MOLECULES and n_failed > _MANY_SHARE * n_molecules
    if all_failed or many_failed:
        first = counted[0]
        molecules = "panel molecules" if is_panel else "molecules"
        raise InputError(
            f"{n_failed} of {n_molecules} {molecules} failed, too many to go on. "
            f"First: {first.molecule_id!r}, in the {first.part}: {first.error}\n{first.trace}".rstrip()
        )
