"""The edits that a model knows, with how often each is seen in each context."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from casmi_eval.candidates.generation.edit_table import ANCHOR, HYDROGEN, Edit
from casmi_eval.chem.describe import formulas_and_masses
from casmi_eval.chem.graphs.reading import Graphs, graph_at, read_graphs
from casmi_eval.chem.graphs.surgery import add_graph, part_of, room_for, rooted_hash
from casmi_eval.support.arrays import Array, load_arrays, save_arrays
from casmi_eval.support.compiled import kernel, wide

_EDITS_FILE, _MINED_FILE = "edits.json", "mined.parquet"
REPLACE, SATURATE, DESATURATE = range(3)
HYDROGEN_HASH = 0
_BOND_EDITS = {"saturate": SATURATE, "desaturate": DESATURATE}
BOND_EDIT_RATES = {SATURATE: 0.03, DESATURATE: 0.003}  # about those of removing and adding a hydroxyl
_BOOK_VERSION = 2  # The first stated none.
_H2_DA = 2.01565006


class Groups(NamedTuple):
    graphs: Graphs  # Each starts with the atom that bonds to the site, capped with a hydrogen.
    hashes: Array
    mass_da: Array  # what it adds in place of a hydrogen


@kernel
def _without_anchors(anchored: Graphs, graphs: Graphs, hashes: Array) -> None:
    for row in range(len(hashes)):
        atoms, bonds, charges = graph_at(anchored, row)
        if len(atoms) == 1:
            add_graph(graphs, row, (atoms[:0], bonds, charges[:0]))
        else:
            group, root = part_of((atoms, bonds, charges), wide(0), wide(1))
            add_graph(graphs, row, group)
            hashes[row] = rooted_hash(group, root)


def groups_of(texts: Sequence[str]) -> Groups:
    anchored = read_graphs([ANCHOR if text == HYDROGEN else text.replace("*", ANCHOR) for text in texts])
    graphs, hashes = room_for(len(texts), 2 * len(anchored.atoms)), np.full(len(texts), HYDROGEN_HASH)
    _without_anchors(anchored, graphs, hashes)
    graphs = graphs.first(len(texts))
    return Groups(graphs, hashes, np.where(hashes == HYDROGEN_HASH, 0, formulas_and_masses(graphs)[1] - _H2_DA))


class Counts(NamedTuple):
    """Hashed tables, of the mined structures."""

    sites: Array  # how often a group, or a hydrogen, sits in a context
    pairs: Array  # how often a known structure has another in its place
    surroundings: Array  # how many atoms have each


class Compiled(NamedTuple):
    """A value for each edit, in the form that kernels take."""

    action: Array
    old_hash: Array
    old_size: Array
    new_hash: Array
    sites: Array
    rate: Array  # the share of the sites with the old group at which a known structure has the new one
    new_groups: Graphs
    counts: Counts


class EditBook:
    """After the table's edits come those of a bond's order."""

    def __init__(self, folder: Path) -> None:
        arrays = load_arrays(folder)
        edits = [Edit(*row) for row in json.loads((folder / _EDITS_FILE).read_bytes())]
        edits += [Edit(name, HYDROGEN, HYDROGEN, 0) for name in _BOND_EDITS]
        old, new = groups_of([edit.old for edit in edits]), groups_of([edit.new for edit in edits])
        action = np.array([REPLACE] * len(arrays["rate"]) + list(_BOND_EDITS.values()))
        rate = np.concatenate([arrays["rate"], [BOND_EDIT_RATES[own] for own in _BOND_EDITS.values()]])
        self.edits, self.n_mined = edits, pq.read_metadata(folder / _MINED_FILE).num_rows
        self.seeds_by_row = "version" not in arrays  # Such a model chose among equal seeds by the database's order.
        self.shift_da = (
            new.mass_da - old.mass_da + _H2_DA * np.select([action == SATURATE, action == DESATURATE], [1, -1])
        )
        # How many pairs stand behind each, as a share of the commonest one's.
        self.weight = np.concatenate([arrays["weight"], [0.3] * len(_BOND_EDITS)])
        self.compiled = Compiled(
            action,
            old.hashes,
            np.diff(old.graphs.atom_starts),
            new.hashes,
            np.array([edit.sites for edit in edits]),
            rate,
            new.graphs,
            Counts(*(arrays[name] for name in Counts._fields)),
        )


def save_book(
    folder: Path, edits: Sequence[Edit], rate: Array, weight: Array, counts: Counts, mined: pd.DataFrame
) -> None:
    """`mined` has the `smiles` and `skeleton` of each structure that the counts owe anything to."""
    mined.to_parquet(folder / _MINED_FILE, index=False, compression="zstd")
    (folder / _EDITS_FILE).write_text(json.dumps(edits), encoding="utf-8")
    save_arrays(folder, [{"version": np.array([_BOOK_VERSION]), "rate": rate, "weight": weight, **counts._asdict()}])


def mined_structures(folder: Path) -> pd.DataFrame:
    return pd.read_parquet(folder / _MINED_FILE)
