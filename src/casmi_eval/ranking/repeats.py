"""Find the tautomers of each other among a molecule's submitted guesses. Its pool may still hold some."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError

from casmi_eval.chem.identity.keys import Identity
from casmi_eval.library.structure_table import find_twins
from casmi_eval.ranking.routing import is_generated, is_wide
from casmi_eval.support.atomic import write_at_once
from casmi_eval.support.row_groups import group_numbers

# For each set of look-alikes that was compared, by `_name_of` it: its members' keys, by SMILES.
Compared = dict[str, dict[str, str]]
_LOOK_ALIKES = ["molecule", "skeleton", "protons"]


def _name_of(smiles: Iterable[str]) -> str:
    return " ".join(sorted(smiles))


def _look_alikes(ranked: pd.DataFrame, k: int) -> list[dict[int, str]]:
    """The sets of a molecule's guesses that may be one, as SMILES by row. The preferred come first, by rank."""
    rank = ranked["rank"].to_numpy()
    rows = np.flatnonzero((rank >= 1) & (rank <= k))
    rows = rows[np.lexsort([rank[rows], is_wide(ranked)[rows], is_generated(ranked)[rows]])]
    numbers = group_numbers(*(ranked[name].to_numpy()[rows] for name in _LOOK_ALIKES))
    groups: defaultdict[int, dict[int, str]] = defaultdict(dict)
    texts = ranked["smiles"].array.take(rows).tolist()
    for number, row, smiles in zip(numbers.tolist(), rows.tolist(), texts, strict=True):
        groups[number][row] = smiles
    return [group for group in groups.values() if len(group) > 1]


def _compare(ranked: pd.DataFrame, groups: list[dict[int, str]], identity: Identity, threads: int) -> Compared:
    rows = [row for group in groups for row in group]
    keys = find_twins(ranked[[*_LOOK_ALIKES, "smiles"]].take(rows), ["molecule"], identity, "search", threads)["key"]
    key_of = dict(zip(rows, keys.tolist(), strict=True))
    return {_name_of(group.values()): {smiles: key_of[row] for row, smiles in group.items()} for group in groups}


def repeated_rows(ranked: pd.DataFrame, k: int, compared: Compared, identity: Identity, threads: int) -> pd.Index:
    """The guesses whose key a better one has, and the generated ones whose key a known one has.

    What `compared` lacks is added to it.
    """
    groups = _look_alikes(ranked, k)
    if new := [group for group in groups if _name_of(group.values()) not in compared]:
        compared |= _compare(ranked, new, identity, threads)
    repeats = []
    for group in groups:
        keys = compared[_name_of(group.values())]
        first_of_key: dict[str, str] = {}
        for row, smiles in group.items():
            if keys[smiles] in first_of_key:
                repeats.append(row)
            else:
                first_of_key[keys[smiles]] = smiles
        # Those that stay come up again in the next round.
        staying = first_of_key.values()
        compared.setdefault(_name_of(staying), {smiles: smiles for smiles in staying})
    return ranked.index[repeats]


def recall_compared(memo: Path, identity: Identity) -> Compared:
    """Read the comparisons that earlier rankings made, if there were any."""
    with suppress(OSError, ValidationError):
        return TypeAdapter(Compared).validate_json((memo / f"{identity}.json").read_bytes())
    return {}


def note_compared(memo: Path, identity: Identity, compared: Compared) -> None:
    write_at_once(memo / f"{identity}.json", TypeAdapter(Compared).dump_json(compared).decode())
