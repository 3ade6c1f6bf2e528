"""The myopic MCES distance of the optional `myopic-mces` package, with bounded work for a pair."""

from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from itertools import product
from typing import Any, Literal, NamedTuple

from casmi_eval.support.errors import InputError

THRESHOLD = 15.0
# Work is counted in nodes and bonds, so that every machine gives the same result. The seconds are a last resort.
MAX_SEARCH_NODES = 100
MAX_BOND_PAIRS = 4900
_MAX_CPU_SECONDS = 120

Status = Literal["exact", "lower_bound", "unfinished", "invalid"]


class Distance(NamedTuple):
    """An `unfinished` value is never below the one that unlimited work would give."""

    value: float
    status: Status


INVALID = Distance(100.0, "invalid")


def require_mces() -> None:
    if find_spec("myopic_mces") is None or find_spec("cbcbox") is None:
        raise InputError("MCES distances need the package myopic-mces. Install it: pip install 'casmi-eval[mces]'")


def nearest(guesses: Sequence[str], answers: Sequence[str]) -> Distance:
    """The least distance from a guess to an answer. Both are canonical SMILES, since the work depends on atom order."""
    if set(guesses) & set(answers):
        return Distance(0.0, "exact")
    found: list[Distance] = []
    for pair in sorted(set(product(guesses, answers)), key=lambda pair: (_lower_bound(*pair), pair)):
        if found and _lower_bound(*pair) >= min(found).value:
            break
        found.append(_distance(*pair))
    best = min(found, default=INVALID)
    if any(distance.status == "unfinished" for distance in found):
        return Distance(best.value, "unfinished")
    return best


@lru_cache(maxsize=256)
def _graph(smiles: str) -> Any:
    from myopic_mces import construct_graph

    return construct_graph(smiles)


@lru_cache(maxsize=4096)
def _lower_bound(guess: str, answer: str) -> float:
    from myopic_mces import apply_filter

    bound, _ = apply_filter(_graph(guess), _graph(answer), THRESHOLD, always_stronger_bound=True)
    return float(bound)


@lru_cache(maxsize=4096)
def _distance(guess: str, answer: str) -> Distance:
    """The two stages of the package's `MCES`, which itself would pass off an unfinished search as a lower bound."""
    from cbcbox import cbc_bin_path
    from myopic_mces import MCES_ILP
    from myopic_mces.filter_MCES import ComputationMode

    bound = _lower_bound(guess, answer)
    if bound > THRESHOLD:
        return Distance(bound, "lower_bound")
    first, second = _graph(guess), _graph(answer)
    n_bond_pairs = first.number_of_edges() * second.number_of_edges()
    if n_bond_pairs == 0:  # No bond can be shared, and the bound counts them all.
        return Distance(bound, "exact")
    if n_bond_pairs > MAX_BOND_PAIRS:
        return Distance(THRESHOLD, "unfinished")
    options = {
        "path": cbc_bin_path(),
        "msg": False,
        "maxNodes": MAX_SEARCH_NODES,
        "timeLimit": _MAX_CPU_SECONDS,
        "timeMode": "cpu",
    }
    solved, mode = MCES_ILP(first, second, THRESHOLD, "COIN_CMD", solver_options=options)
    value = round(2 * solved) / 2  # Bond orders are halves; the solver adds rounding errors.
    match ComputationMode(mode):
        case ComputationMode.EXACT:
            return Distance(value, "exact")
        case ComputationMode.ABOVE_THRESHOLD:
            return Distance(THRESHOLD, "lower_bound")
        case ComputationMode.TIMEOUT_ILP_UNPROVEN:
            return Distance(value, "unfinished")
    return Distance(THRESHOLD, "unfinished")
