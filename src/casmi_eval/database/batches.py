"""A shard's rows of the user's structure files, on their way into either database."""

from collections.abc import Callable, Iterator
from itertools import tee
from pathlib import Path
from typing import NamedTuple, TypeVar

import pyarrow as pa

from casmi_eval.database.database import row_numbers
from casmi_eval.io.schema import OnSkip, Skipped
from casmi_eval.io.structures.reading import read_shard_of_structures
from casmi_eval.library.skipped import place_name
from casmi_eval.settings import Shard
from casmi_eval.support.arrays import Array
from casmi_eval.support.parallel import map_processes

Result = TypeVar("Result")


class Batch(NamedTuple):
    file: int  # the number of `path` among the files
    path: Path
    table: pa.Table  # some of its rows, as `schema.STRUCTURES`

    @property
    def rows(self) -> Array:
        return row_numbers(self.file, self.table["place"].to_numpy())

    def skipped(self, row: int, cause: str) -> Skipped:
        place, smiles = (self.table[name][row].as_py() for name in ("place", "smiles"))
        return Skipped(str(self.path), place_name(self.path, place), cause, smiles)


def read_batches(structures: list[Path], shard: Shard, on_skip: OnSkip) -> Iterator[Batch]:
    for file, path in enumerate(structures):
        for table in read_shard_of_structures(path, shard, on_skip):
            yield Batch(file, path, table)


def map_smiles(
    work: Callable[[pa.Array], Result], batches: Iterator[Batch], threads: int
) -> Iterator[tuple[Result, Batch]]:
    """What `work` makes of each batch's SMILES, with the batch."""
    ahead, behind = tee(batches)
    # A slice would take its whole column along to another process.
    texts = (pa.concat_arrays(batch.table["smiles"].chunks) for batch in ahead)
    return zip(map_processes(work, texts, threads, "Reading structures"), behind, strict=True)
