"""The structure database, as memory-mapped runs sorted by mass, and the rows that a query may not see."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from casmi_eval.chem.descriptors import SKETCH_WORDS
from casmi_eval.io.schema import STRUCTURES
from casmi_eval.library.masses import MassWindows
from casmi_eval.library.structures import Structures
from casmi_eval.support.arrays import Array, expand_ranges, load_arrays


class RowMask(NamedTuple):
    rows: Array
    like: Array = np.zeros(0, np.uint64)  # a sketch; empty for none
    least_similarity: float = 1.0

    def hides(self, rows: Array, places: Array, sketches: Array) -> Array:
        """Tell which of these places of a run are hidden. The run's `rows` and `sketches` are given whole."""
        is_hidden = np.isin(rows[places], self.rows)
        if len(self.like):
            from casmi_eval.chem.tanimoto import tanimoto  # Only panels need the kernel.

            is_hidden |= tanimoto(sketches.take(places, 0), self.like[None])[:, 0] >= self.least_similarity
        return is_hidden


COMPUTED = {
    "row": pa.int64(),
    "mass_da": pa.float64(),
    "charge": pa.int8(),
    "skeleton": pa.int64(),
    "parent": pa.string(),
    "sketch": pa.binary(8 * SKETCH_WORDS),
}


def row_numbers(file: int, places: Array) -> Array:
    """The file's number above the place in it: the same under any sharding."""
    return file << 40 | places


class Sketched(NamedTuple):
    """Rows of the database, before their texts are fetched."""

    run: Array
    place: Array  # within the run
    window: Array
    tiebreak: Array
    sketch: Array

    def take(self, chosen: Array) -> "Sketched":
        return Sketched(*(column[chosen] for column in self))


class Database:
    def __init__(self, shards: list[Path]) -> None:
        paths = [path for folder in shards for path in sorted(folder.glob("run-*.arrow"))]
        self.runs = [pa.ipc.open_file(pa.memory_map(str(path))).read_all() for path in paths]
        self._masses = [run["mass_da"].to_numpy() for run in self.runs]
        self._charges = [run["charge"].to_numpy() for run in self.runs]
        self._rows = [run["row"].to_numpy() for run in self.runs]
        self._skeletons = [run["skeleton"].to_numpy() for run in self.runs]
        self._sketches = [self.sketches_of(run) for run in self.runs]
        self.n_structures = sum(map(len, self.runs))

    def sketches_of(self, run: pa.Table) -> Array:
        return np.frombuffer(run["sketch"].chunk(0).buffers()[1], np.uint64).reshape(-1, SKETCH_WORDS)

    def structures_at(self, run: pa.Table, places: Array) -> Structures:
        found = run.select(["parent", "name", "database_id", "row"]).take(places)
        smiles, name, database_id, row = (column.to_numpy() for column in found.columns)
        return Structures.of(smiles, name=name, database_id=database_id, row=row, is_parent=np.ones(len(row), bool))

    def _hides(self, mask: RowMask, run: int, places: Array) -> Array:
        return mask.hides(self._rows[run], places, self._sketches[run])

    def _windows(self, low_da: Array, high_da: Array) -> Iterator[tuple[Array, Array]]:
        return ((masses.searchsorted(low_da), masses.searchsorted(high_da, "right")) for masses in self._masses)

    def count(self, low_da: Array, high_da: Array) -> Array:
        return sum((stops - starts for starts, stops in self._windows(low_da, high_da)), np.zeros(len(low_da), int))

    def _gather(self, picks: list[tuple[Array, Array]], names: list[str]) -> pd.DataFrame:
        """The picked rows of each run, with the `owner` that asked for each."""
        empty = pa.schema([*STRUCTURES, *COMPUTED.items()]).empty_table()
        empty = empty.select(names).append_column("owner", pa.array([], pa.int64()))
        tables = [
            run.select(names).take(rows).append_column("owner", pa.array(owners, pa.int64()))
            for run, (rows, owners) in zip(self.runs, picks, strict=True)
        ]
        return pa.concat_tables([empty, *tables]).to_pandas().sort_values(["owner", "row"], ignore_index=True)

    def within(self, low_da: Array, high_da: Array) -> pd.DataFrame:
        """The `row`, `mass_da` and `parent` within each window; `owner` is the window's number."""
        picks = [expand_ranges(starts, stops) for starts, stops in self._windows(low_da, high_da)]
        return self._gather(picks, ["row", "mass_da", "parent"])

    def structures_within(self, windows: MassWindows, mask: RowMask) -> Structures:
        parts = []
        for run, table in enumerate(self.runs):
            places = windows.places(self._masses[run], self._charges[run])
            parts.append(self.structures_at(table, places[~self._hides(mask, run, places)]))
        return Structures.joined(parts)

    def sketches_within(
        self, low_da: Array, high_da: Array, most: int, mask: RowMask, *, by_row: bool = False
    ) -> Sketched:
        """The uncharged rows of each window. Where one has over `most`, a part that does not depend on the shards.

        The part and `tiebreak` go by a hash of the structure, or, for earlier models, `by_row`.
        """
        every = np.maximum(1, -(-self.count(low_da, high_da) // most))
        parts = [(*np.zeros((4, 0), np.int64), np.zeros((0, SKETCH_WORDS), np.uint64))]
        for run, (starts, stops) in enumerate(self._windows(low_da, high_da)):
            places, window = expand_ranges(starts, stops)
            lots = (self._rows if by_row else self._skeletons)[run]
            is_chosen = lots[places] % every[window] == 0
            kept = is_chosen & (self._charges[run][places] == 0) & ~self._hides(mask, run, places)
            places, window = places[kept], window[kept]
            sketches = self._sketches[run].take(places, 0)
            tiebreak = lots[places] if by_row else lots[places] ^ np.bitwise_xor.reduce(sketches.view(np.int64), 1)
            parts.append((np.full(len(places), run), places, window, tiebreak, sketches))
        return Sketched(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def parents_at(self, found: Sketched, mask: RowMask) -> Array:
        parents = np.empty(len(found.run), object)
        for run in np.unique(found.run):
            places = found.place[found.run == run]
            if self._hides(mask, run, places).any():
                raise LookupError("take rows from `sketches_within`")
            parents[found.run == run] = self.runs[run]["parent"].take(places).to_numpy()
        return parents

    def with_skeletons(self, skeletons: Array, texts: Sequence[str] = ("parent",)) -> pd.DataFrame:
        picks = [np.flatnonzero(pd.Index(run["skeleton"].to_numpy()).isin(skeletons)) for run in self.runs]
        found = self._gather([(rows, np.zeros_like(rows)) for rows in picks], ["row", "skeleton", *texts])
        return found.drop(columns="owner")


class Priors:
    """A numeric column of the database, by row. It is stored apart, so that no pool depends on it."""

    def __init__(self, folder: Path) -> None:
        arrays = load_arrays(folder)
        self._rows, self._values = arrays["rows"], arrays["values"]  # The rows ascend.

    def of_rows(self, rows: Array) -> Array:
        """NaN where a row has no number."""
        if not len(self._rows):  # Only the run's other database has the column.
            return np.full(len(rows), np.nan)
        return self._values[self._rows.searchsorted(rows)]

    def of_pools(self, pools: pd.DataFrame, database_rows: pd.DataFrame) -> pd.DataFrame:
        """The pools, in which each candidate has the greatest `prior` of its rows."""
        values = database_rows.assign(prior=self.of_rows(database_rows["row"].to_numpy()))
        greatest = values.groupby(["molecule", "tiebreak"])["prior"].max()
        return pools.drop(columns="prior").join(greatest, on=["molecule", "tiebreak"])
