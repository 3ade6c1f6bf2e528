"""The structure database, as memory-mapped runs sorted by mass. Only a mass and a skeleton are computed per row."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from rdkit import Chem

from casmi_eval.arrays import Array, expand_ranges
from casmi_eval.chem.parent import UnusableStructureError, atoms_mass_da, parse_parent
from casmi_eval.chem.skeletons import skeletons_of
from casmi_eval.io.schema import STRUCTURES, OnSkip, Skipped
from casmi_eval.io.structures import read_structures
from casmi_eval.parallel import map_processes
from casmi_eval.retrieval.masses import MassWindows
from casmi_eval.retrieval.skipped import ignore, place_name, skip_log
from casmi_eval.retrieval.structures import Structures
from casmi_eval.settings import WHOLE, Shard
from casmi_eval.steps import Resources, step

_RUN_ROWS = 1_000_000
_BATCH_ROWS = 1_000
_FILE_BITS = 40  # `row` is the file's number above the place in it: the same under any sharding.
_COMPUTED = {"row": pa.int64(), "mass_da": pa.float64(), "charge": pa.int8(), "skeleton": pa.int64()}


def _weigh(batch: tuple[int, Path, pa.Table]) -> tuple[pa.Table, list[Skipped]]:
    file, path, table = batch
    mols, skipped = {}, []
    for number, (text, place) in enumerate(zip(table["smiles"].to_pylist(), table["place"].to_pylist(), strict=True)):
        try:
            mols[number] = parse_parent(text)
        except UnusableStructureError as error:
            skipped.append(Skipped(str(path), place_name(path, place), str(error), text))
    table = table.take(pa.array(list(mols), pa.int64()))
    computed = {
        "row": [file << _FILE_BITS | place for place in table["place"].to_pylist()],
        "mass_da": [atoms_mass_da(mol) for mol in mols.values()],
        "charge": [max(-99, min(99, Chem.GetFormalCharge(mol))) for mol in mols.values()],
        "skeleton": skeletons_of(mols.values()),
    }
    for name, kind in _COMPUTED.items():
        table = table.append_column(name, pa.array(computed[name], kind))
    return table, skipped


def _batches(structures: list[Path], prior_column: str | None, on_skip: OnSkip) -> Iterator[tuple[int, Path, pa.Table]]:
    for file, path in enumerate(structures):
        for table in read_structures(path, on_skip=on_skip, numeric_columns=[prior_column] if prior_column else []):
            table = with_prior(table, prior_column)
            for start in range(0, len(table), _BATCH_ROWS):
                # A slice would carry the whole table's buffers to the worker.
                yield file, path, table.take(np.arange(start, min(len(table), start + _BATCH_ROWS)))


def with_prior(table: pa.Table, column: str | None) -> pa.Table:
    """Name the prior's column `prior`; all null without one."""
    prior = table[column] if column else pa.nulls(len(table), pa.float64())
    return table.drop_columns([column] if column else []).append_column("prior", prior)


def _write_run(path: Path, tables: list[pa.Table]) -> None:
    table = pa.concat_tables(tables).sort_by([("mass_da", "ascending"), ("row", "ascending")]).combine_chunks()
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table)


def _library_as_database(catalog: Path) -> Iterator[tuple[int, Path, pa.Table]]:
    frame = pd.read_parquet(catalog / "structures.parquet").assign(database_id=None)
    table = pa.Table.from_pandas(frame.assign(place=frame.index + 1)[STRUCTURES.names], STRUCTURES)
    for start in range(0, len(table), _BATCH_ROWS):
        yield 0, catalog, with_prior(table.take(np.arange(start, min(len(table), start + _BATCH_ROWS))), None)


@step(
    "database",
    "Weigh and sort a shard of the structure database.",
    "prepare",
    Resources(2000, threads="all", minutes=480),
)
def build_database(
    out: Path,
    *,
    structures: list[Path],
    prior_column: str | None = None,
    catalog: Path | None = None,
    shard: Shard = WHOLE,
    threads: int = 1,
) -> None:
    """Without `structures`, the structures of the library's `catalog` stand in."""
    number, count = shard
    with skip_log(out, "structures") as on_skip:
        if catalog:
            batches = _library_as_database(catalog)
        else:
            batches = _batches(structures, prior_column, on_skip if number == 0 else ignore)
        pending: list[pa.Table] = []
        runs = rows = 0
        for table, skipped in map_processes(
            _weigh, islice(batches, number, None, count), threads, "Reading structures"
        ):
            for record in skipped:
                on_skip(record)
            pending.append(table)
            rows += len(table)
            if rows >= _RUN_ROWS:
                _write_run(out / f"run-{runs:05}.arrow", pending)
                pending, runs, rows = [], runs + 1, 0
        if rows:
            _write_run(out / f"run-{runs:05}.arrow", pending)


class Database:
    def __init__(self, shards: list[Path]) -> None:
        paths = [path for folder in shards for path in sorted(folder.glob("run-*.arrow"))]
        self.runs = [pa.ipc.open_file(pa.memory_map(str(path))).read_all() for path in paths]
        self._masses = [run["mass_da"].to_numpy() for run in self.runs]
        self._charges = [run["charge"].to_numpy() for run in self.runs]
        self._rows = [run["row"].to_numpy() for run in self.runs]
        self.n_structures = sum(map(len, self.runs))

    def _windows(self, low_da: Array, high_da: Array) -> Iterator[tuple[Array, Array]]:
        return ((masses.searchsorted(low_da), masses.searchsorted(high_da, "right")) for masses in self._masses)

    def count(self, low_da: Array, high_da: Array) -> Array:
        return sum((stops - starts for starts, stops in self._windows(low_da, high_da)), np.zeros(len(low_da), int))

    def _gather(self, picks: list[tuple[Array, Array]]) -> pd.DataFrame:
        """The picked rows of each run, with the `owner` that asked for each."""
        empty = with_prior(STRUCTURES.empty_table(), None)
        for name, kind in {**_COMPUTED, "owner": pa.int64()}.items():
            empty = empty.append_column(name, pa.array([], kind))
        tables = [
            run.take(rows).append_column("owner", pa.array(owners, pa.int64()))
            for run, (rows, owners) in zip(self.runs, picks, strict=True)
        ]
        return pa.concat_tables([empty, *tables]).to_pandas().sort_values(["owner", "row"], ignore_index=True)

    def within(self, low_da: Array, high_da: Array) -> pd.DataFrame:
        """The rows within each window; `owner` is the window's number."""
        return self._gather([expand_ranges(starts, stops) for starts, stops in self._windows(low_da, high_da)])

    def structures_within(self, windows: MassWindows, hidden_rows: Array) -> Structures:
        parts = []
        for run, masses, charges, rows in zip(self.runs, self._masses, self._charges, self._rows, strict=True):
            places = windows.places(masses, charges)
            visible = places[~np.isin(rows[places], hidden_rows)]
            found = run.select(["smiles", "name", "database_id", "prior"]).take(visible)
            parts.append(Structures.of(**{name: found[name].to_numpy() for name in found.column_names}))
        return Structures.joined(parts)

    def with_skeletons(self, skeletons: Array) -> pd.DataFrame:
        picks = [np.flatnonzero(pd.Index(run["skeleton"].to_numpy()).isin(skeletons)) for run in self.runs]
        return self._gather([(rows, np.zeros_like(rows)) for rows in picks]).drop(columns="owner")
