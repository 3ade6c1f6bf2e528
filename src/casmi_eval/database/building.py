"""Build the structure database: runs sorted by mass, in which each row has its parent, mass and skeleton."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from casmi_eval.chem.canonical import parents_and_causes
from casmi_eval.chem.describe import Weights, weigh_parents
from casmi_eval.chem.graphs.text_parents import main_parts
from casmi_eval.chem.parent import UNPARSEABLE
from casmi_eval.database.batches import Batch, map_smiles, read_batches
from casmi_eval.database.database import COMPUTED, row_numbers
from casmi_eval.io.files.share import Share
from casmi_eval.io.schema import STRUCTURES, OnSkip
from casmi_eval.io.structures.reading import files_with_prior, read_structures
from casmi_eval.library.skipped import skip_log
from casmi_eval.settings import WHOLE, Shard
from casmi_eval.support.arrays import Array, save_arrays
from casmi_eval.support.steps import Resources, step

_RUN_ROWS = 1_000_000
_BATCH_ROWS = 1_000


def _weigh(texts: pa.Array) -> tuple[list[tuple[str, str]], Weights, Array]:
    parents = parents_and_causes(main_parts(texts.to_pylist()))
    return parents, *weigh_parents([smiles for smiles, _ in parents])


def _weighed(batches: Iterator[Batch], on_skip: OnSkip, threads: int) -> Iterator[pa.Table]:
    for (parents, weights, sketches), batch in map_smiles(_weigh, batches, threads):
        table, is_usable = batch.table, np.isfinite(weights.mass_da)
        for row in np.flatnonzero(~is_usable).tolist():
            on_skip(batch.skipped(row, parents[row][1] or UNPARSEABLE))
        computed = {
            "row": batch.rows,
            "mass_da": weights.mass_da,
            "charge": weights.charge.clip(-99, 99),
            "skeleton": weights.skeleton,
            "sketch": [row.tobytes() for row in sketches],
            "parent": [smiles for smiles, _ in parents],
        }
        for name, kind in COMPUTED.items():
            table = table.append_column(name, pa.array(computed[name], kind))
        yield table.filter(is_usable)


def _sliced(batches: Iterable[Batch]) -> Iterator[Batch]:
    for batch in batches:
        for start in range(0, len(batch.table), _BATCH_ROWS):
            yield batch._replace(table=batch.table.slice(start, _BATCH_ROWS))


def _write_run(path: Path, tables: list[pa.Table]) -> None:
    table = pa.concat_tables(tables).sort_by([("mass_da", "ascending"), ("row", "ascending")]).combine_chunks()
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table)


def _library_as_database(catalog: Path, shard: Shard) -> Batch:
    frame = pd.read_parquet(catalog / "structures.parquet").assign(database_id=None)
    table = pa.Table.from_pandas(frame.assign(place=frame.index + 1)[STRUCTURES.names], STRUCTURES)
    return Batch(0, catalog, table[slice(*Share(*shard).bounds(len(table)))])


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
    with skip_log(out, "structures") as on_skip:
        batches = [_library_as_database(catalog, shard)] if catalog else read_batches(structures, shard, on_skip)
        pending: list[pa.Table] = []
        runs = rows = 0
        for table in _weighed(_sliced(batches), on_skip, threads):
            pending.append(table)
            rows += len(table)
            if rows >= _RUN_ROWS:
                _write_run(out / f"run-{runs:05}.arrow", pending)
                pending, runs, rows = [], runs + 1, 0
        if rows:
            _write_run(out / f"run-{runs:05}.arrow", pending)


@step("priors", Resources(minutes=240))
def read_priors(out: Path, *, structures: list[Path], column: str, others: list[Path]) -> None:
    """`others` are the files of the run's other database."""
    with skip_log(out, "structures") as on_skip:

        def batches() -> Iterator[dict[str, Array]]:
            yield {"rows": np.zeros(0, np.int64), "values": np.zeros(0)}
            for file, path in enumerate(files_with_prior(structures, others, column)):
                for table in read_structures(path, on_skip=on_skip, numeric_columns=[column]):
                    yield {"rows": row_numbers(file, table["place"].to_numpy()), "values": table[column].to_numpy()}

        save_arrays(out, batches())
