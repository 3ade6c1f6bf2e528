"""The step that filters a shard of the library.

Masks and folds name spectra and structures by their numbers. So a dropped spectrum keeps its row, without peaks, and
every spectrum keeps the structure that its file gave it.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from casmi_eval.filters.counts import counts_of, write_counts
from casmi_eval.filters.pipeline import empty_tally, filter_tables
from casmi_eval.io.schema import Skipped
from casmi_eval.library.records import FILTERED, FILTERED_FILE, Labels, read_shard
from casmi_eval.library.skipped import place_name, skip_log
from casmi_eval.settings import WHOLE, Filter, Shard
from casmi_eval.support.steps import Resources, step


@step("filter_library", Resources(2500, per_library_mb=0.1, threads="all", minutes=960))
def filter_library(
    out: Path,
    *,
    library: list[Path],
    catalog: Path,
    filters: list[Filter],
    matchms_version: str,
    shard: Shard = WHOLE,
    threads: int = 1,
) -> None:
    """`matchms_version` is taken only so that another release filters again."""
    labels, tally = Labels(catalog), empty_tally(filters)
    unusable: list[Skipped] = []  # Listed last, since another thread may be the one that reads.

    def labelled() -> Iterator[pa.Table]:
        for file, table in read_shard(library, shard, unusable.append):
            usable, _, skipped = labels.usable(table, library[file])
            unusable.extend(skipped)
            yield usable.append_column("file", pa.array(np.full(len(usable), file, np.int32)))

    with skip_log(out, "library") as on_skip, pq.ParquetWriter(out / FILTERED_FILE, FILTERED) as writer:
        for piece in filter_tables(labelled(), filters, threads, is_library=True):
            writer.write_table(piece.table.append_column("dropped_by", pa.array(piece.dropped_by, pa.string())))
            tally += piece.tally
            for row, note in piece.notes:
                path = library[piece.table["file"][row].as_py()]
                on_skip(Skipped(str(path), place_name(path, piece.table["place"][row].as_py()), *note))
        for record in unusable:
            on_skip(record)
    write_counts(out, counts_of(filters, "library", tally))
