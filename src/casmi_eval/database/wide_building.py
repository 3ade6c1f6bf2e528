"""Build the wide database at the speed of reading: a kernel weighs each text, and the rest waits for a query."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from casmi_eval.chem.graphs.text_weights import weigh_texts
from casmi_eval.database.batches import Batch, map_smiles, read_batches
from casmi_eval.database.wide import Compositions, write_run
from casmi_eval.io.schema import OnSkip
from casmi_eval.library.skipped import skip_log
from casmi_eval.settings import WHOLE, Shard
from casmi_eval.support.arrays import Array
from casmi_eval.support.steps import Resources, step

_RUN_BYTES = 480 * 2**20  # Sorting a run takes about three times as much.


class _Weighed(NamedTuple):
    rows: Array
    compositions: Compositions
    texts: pa.Table

    @property
    def n_bytes(self) -> int:
        return int(self.rows.nbytes + sum(column.nbytes for column in self.compositions) + self.texts.nbytes)


def _weighed(batches: Iterator[Batch], on_skip: OnSkip, threads: int) -> Iterator[_Weighed]:
    for weights, batch in map_smiles(weigh_texts, batches, threads):
        for row, cause in weights.causes.items():
            on_skip(batch.skipped(row, cause))
        usable, texts = np.flatnonzero(np.isfinite(weights.mass_da)), batch.table.drop_columns("place")
        if len(usable):
            compositions = Compositions(weights.mass_da, weights.charge, weights.formulas).take(usable)
            yield _Weighed(batch.rows[usable], compositions, texts.take(usable) if weights.causes else texts)


def _next_run(batches: Iterator[_Weighed]) -> _Weighed | None:
    taken, n_bytes = [], 0
    while n_bytes < _RUN_BYTES and (batch := next(batches, None)):
        taken.append(batch)
        n_bytes += batch.n_bytes
    if not taken:
        return None
    rows, compositions, texts = zip(*taken, strict=True)
    return _Weighed(np.concatenate(rows), Compositions.joined(list(compositions)), pa.concat_tables(texts))


@step("wide_database", Resources(3000, threads="all", minutes=240))
def build_wide_database(out: Path, *, structures: list[Path], shard: Shard = WHOLE, threads: int = 1) -> None:
    with skip_log(out, "wide_structures") as on_skip:
        batches = _weighed(read_batches(structures, shard, on_skip), on_skip, threads)
        n_runs = 0
        while run := _next_run(batches):
            write_run(out / f"run-{n_runs:05}", *run)
            n_runs += 1
            del run  # or it would be held while the next is gathered
