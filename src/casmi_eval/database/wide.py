"""A very large structure database, as runs sorted by mass. RDKit has seen hardly any of its rows.

A run keeps each composition once, with the range of rows that have it. Those tables are mapped. The texts are
compressed in blocks, and only the blocks of chosen rows are unpacked.
"""

import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from casmi_eval.chem.descriptors import ELEMENTS
from casmi_eval.library.masses import MassWindows
from casmi_eval.library.structures import Structures
from casmi_eval.support.arrays import Array, expand_ranges, load_arrays, save_arrays

_BLOCK_ROWS = 1024
_SMILES_FILE, _LABELS_FILE = "smiles.arrow", "labels.arrow"
_COLUMNS_BY_FILE = {_SMILES_FILE: ["smiles"], _LABELS_FILE: ["name", "database_id"]}


class Compositions(NamedTuple):
    """What isomers share. Isotopes, and elements beyond `ELEMENTS`, show only in the mass."""

    mass_da: Array
    charge: Array
    formulas: Array  # counts of `ELEMENTS`

    @classmethod
    def joined(cls, parts: list["Compositions"]) -> "Compositions":
        none = cls(np.zeros(0), np.zeros(0, np.int8), np.zeros((0, len(ELEMENTS)), np.int16))
        return cls(*(np.concatenate(column) for column in zip(none, *parts, strict=True)))

    def take(self, chosen: Array) -> "Compositions":
        return Compositions(*(column.take(chosen, 0) for column in self))

    def differs_from_previous(self) -> Array:
        differs = np.ones(len(self.mass_da), bool)
        differs[1:] = (self.mass_da[1:] != self.mass_da[:-1]) | (self.charge[1:] != self.charge[:-1])
        differs[1:] |= (self.formulas[1:] != self.formulas[:-1]).any(axis=1)
        return differs

    def distinct(self) -> tuple["Compositions", Array]:
        """Each once, in order of mass, and the number there of each of these."""
        order = np.lexsort((*self.formulas.T, self.charge, self.mass_da))
        is_new, numbers = self.take(order).differs_from_previous(), np.empty(len(order), np.int64)
        numbers[order] = is_new.cumsum() - 1
        return self.take(order[is_new]), numbers


def write_run(folder: Path, rows: Array, compositions: Compositions, texts: pa.Table) -> None:
    """Each argument has a value for each row. `texts` has smiles, name and database_id."""
    order = compositions.mass_da.argsort(kind="stable")
    ordered = compositions.take(order)
    firsts = np.flatnonzero(ordered.differs_from_previous())
    save_arrays(
        folder, [{"row": rows[order], "starts": np.append(firsts, len(rows)), **ordered.take(firsts)._asdict()}]
    )
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    for name, columns in _COLUMNS_BY_FILE.items():
        table = texts.select(columns).combine_chunks().take(order)
        with pa.ipc.new_file(folder / name, table.schema, options=options) as writer:
            writer.write_table(table, max_chunksize=_BLOCK_ROWS)


class _Run:
    def __init__(self, folder: Path) -> None:
        arrays = load_arrays(folder)
        self.rows, self.starts = arrays["row"], arrays["starts"]
        self.compositions = Compositions(*(arrays[name] for name in Compositions._fields))
        options = pa.ipc.IpcReadOptions(use_threads=False)
        self._readers = {
            name: pa.ipc.open_file(pa.memory_map(str(folder / name)), options=options) for name in _COLUMNS_BY_FILE
        }
        self._lock = threading.Lock()  # Arrow's readers are not for several threads at once.

    def count(self, low_da: Array, high_da: Array) -> Array:
        masses = self.compositions.mass_da
        return self.starts[masses.searchsorted(high_da, "right")] - self.starts[masses.searchsorted(low_da)]

    def texts_at(self, file: str, places: Array) -> pa.Table:
        blocks, block_of_place = np.unique(places // _BLOCK_ROWS, return_inverse=True)
        with self._lock:
            batches = [self._readers[file].get_batch(block) for block in blocks.tolist()]
        return pa.Table.from_batches(batches).take(block_of_place * _BLOCK_ROWS + places % _BLOCK_ROWS)


@dataclass(frozen=True)
class WideRows:
    """Rows of the database, before their texts are fetched."""

    row: Array  # as `row_numbers` gives it
    composition: Array  # each row's number among `compositions`
    compositions: Compositions  # They are distinct, and far fewer than the rows. `take` keeps them all.
    _run: Array
    _place: Array  # within the run
    _runs: list[_Run]

    def __len__(self) -> int:
        return len(self.row)

    @property
    def mass_da(self) -> Array:
        return self.compositions.mass_da[self.composition]

    @property
    def charge(self) -> Array:
        return self.compositions.charge[self.composition]

    @property
    def formulas(self) -> Array:
        """Each row's counts of `ELEMENTS`."""
        return self.compositions.formulas.take(self.composition, 0)

    def take(self, chosen: Array) -> "WideRows":
        """`chosen` holds positions, or a flag for each row."""
        row, composition, run, place = (own[chosen] for own in (self.row, self.composition, self._run, self._place))
        return replace(self, row=row, composition=composition, _run=run, _place=place)

    def _texts(self, file: str) -> dict[str, Array]:
        texts = {name: np.empty(len(self), object) for name in _COLUMNS_BY_FILE[file]}
        for run in np.unique(self._run).tolist():
            own = np.flatnonzero(self._run == run)
            found = self._runs[run].texts_at(file, self._place[own])
            for name, column in texts.items():
                column[own] = found[name].to_numpy()
        return texts

    @property
    def smiles(self) -> Array:
        """As the file spelt them. They are unpacked anew each time."""
        return self._texts(_SMILES_FILE)["smiles"]

    def structures(self) -> Structures:
        """None is known to be a parent, or even to be a molecule."""
        return Structures.of(self.smiles, row=self.row, **self._texts(_LABELS_FILE))


class WideDatabase:
    def __init__(self, folders: list[Path]) -> None:
        self._runs = [_Run(run) for folder in folders for run in sorted(folder.glob("run-*"))]
        self.n_structures = sum(len(run.rows) for run in self._runs)

    def count(self, low_da: Array, high_da: Array) -> Array:
        """The number of rows in each window, of any charge."""
        return sum((run.count(low_da, high_da) for run in self._runs), np.zeros(len(low_da), np.int64))

    def rows_within(self, windows: MassWindows) -> WideRows:
        """The rows in any window, each once, in the order of the files. No part of it depends on the shards."""
        parts, columns, n_compositions = [], [np.zeros((4, 0), np.int64)], 0
        for number, run in enumerate(self._runs):
            found = windows.places(run.compositions.mass_da, run.compositions.charge)
            places, owner = expand_ranges(run.starts[found], run.starts[found + 1])
            columns.append(np.stack([run.rows[places], owner + n_compositions, np.full(len(places), number), places]))
            parts.append(run.compositions.take(found))
            n_compositions += len(found)
        row, owner, run_number, place = np.concatenate(columns, axis=1)
        compositions, numbers = Compositions.joined(parts).distinct()
        return WideRows(row, numbers[owner], compositions, run_number, place, self._runs).take(row.argsort())
