"""Build the structure database: runs sorted by mass, in which each row has its parent, mass and skeleton."""

from collections.abc import Iterator
from itertools import islice, tee
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from casmi_eval.chem.canonical import parents_and_causes
from casmi_eval.chem.describe import Weights, weigh_parents
from casmi_eval.chem.parent import UNPARSEABLE
from casmi_eval.database.database import COMPUTED, row_numbers
from casmi_eval.io.schema import STRUCTURES, OnSkip, Skipped
from casmi_eval.io.structures.reading import read_structures
from casmi_eval.library.skipped import ignore, place_name, skip_log
from casmi_eval.settings import WHOLE, Shard
from casmi_eval.support.arrays import Array, save_arrays
from casmi_eval.support.parallel import map_processes
from casmi_eval.support.steps import Resources, step

_RUN_ROWS = 1_000_000
_BATCH_ROWS = 1_000
Batch = tuple[int, Path, pa.Table]  # the file's number, the file, and some of its rows


def _weigh(texts: list[str]) -> tuple[list[tuple[str, str]], Weights, Array]:
    parents = parents_and_causes(texts)
    return parents, *weigh_parents([smiles for smiles, _ in parents])


def _weighed(batches: Iterator[Batch], on_skip: OnSkip, threads: int) -> Iterator[pa.Table]:
    ahead, behind = tee(batches)
    texts = (table["smiles"].to_pylist() for _, _, table in ahead)
    for (parents, weights, sketches), (file, path, table) in zip(
        map_processes(_weigh, texts, threads, "Reading structures"), behind, strict=True
    ):
        places, is_usable = table["place"].to_numpy(), np.isfinite(weights.mass_da)
        for row in np.flatnonzero(~is_usable):
            cause = parents[row][1] or UNPARSEABLE
            on_skip(Skipped(str(path), place_name(path, places[row]), cause, table["smiles"][row].as_py()))
        computed = {
            "row": row_numbers(file, places),
            "mass_da": weights.mass_da,
            "charge": weights.charge.clip(-99, 99),
            "skeleton": weights.skeleton,
            "sketch": [row.tobytes() for row in sketches],
            "parent": [smiles for smiles, _ in parents],
        }
        for name, kind in COMPUTED.items():
            table = table.append_column(name, pa.array(computed[name], kind))
        yield table.filter(is_usable)


def _batches(structures: list[Path], on_skip: OnSkip) -> Iterator[Batch]:
    for file, path in enumerate(structures):
        for table in read_structures(path, on_skip=on_skip):
            for start in range(0, len(table), _BATCH_ROWS):
                yield file, path, table.slice(start, _BATCH_ROWS)


def _write_run(path: Path, tables: list[pa.Table]) -> None:
    table = pa.concat_tables(tables).sort_by([("mass_da", "ascending"), ("row", "ascending")]).combine_chunks()
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table)


def _library_as_database(catalog: Path) -> Iterator[Batch]:
    frame = pd.read_parquet(catalog / "structures.parquet").assign(database_id=None)
    table = pa.Table.from_pandas(frame.assign(place=frame.index + 1)[STRUCTURES.names], STRUCTURES)
    for start in range(0, len(table), _BATCH_ROWS):
        yield 0, catalog, table.slice(start, _BATCH_ROWS)


@step("database", Resources(2000, threads="all", minutes=480))
def build_database(
    out: Path,
    *,
    structures: list[Path],
    catalog: Path | None = None,
    shard: Shard = WHOLE,
    threads: int = 1,
) -> None:
    """Without `structures`, the structures of the library's `catalog` stand in."""
    number, count = shard
    with skip_log(out, "structures") as on_skip:
        on_unread = on_skip if number == 0 else ignore  # Every shard reads all rows; one tells of their faults.
        batches = _library_as_database(catalog) if catalog else _batches(structures, on_unread)
        pending: list[pa.Table] = []
        runs = rows = 0
        for table in _weighed(islice(batches, number, None, count), on_skip, threads):
            pending.append(table)
            rows += len(table)
            if rows >= _RUN_ROWS:
                _write_run(out / f"run-{runs:05}.arrow", pending)
                pending, runs, rows = [], runs + 1, 0
        if rows:
            _write_run(out / f"run-{runs:05}.arrow", pending)


@step("priors", Resources(minutes=240))
def read_priors(out: Path, *, structures: list[Path], column: str) -> None:
    with skip_log(out, "structures") as on_skip:

        def batches() -> Iterator[dict[str, Array]]:
            yield {"rows": np.zeros(0, np.int64), "values": np.zeros(0)}
            for file, path in enumerate(structures):
                for table in read_structures(path, on_skip=on_skip, numeric_columns=[column]):
                    yield {"rows": row_numbers(file, table["place"].to_numpy()), "values": table[column].to_numpy()}

        save_arrays(out, batches())
