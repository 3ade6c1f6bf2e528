"""The library's spectra before cleaning: as its files have them, or as a method's filters left them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from casmi_eval.io.schema import SPECTRA, OnSkip, Skipped
from casmi_eval.io.spectra.reading import count_parts, read_spectra
from casmi_eval.library.peaks import per_distinct
from casmi_eval.library.skipped import place_name
from casmi_eval.settings import Shard
from casmi_eval.support.arrays import Array

FILTERED_FILE = "filtered.parquet"
# A spectrum that a filter dropped has no peaks, and that filter's name.
FILTERED = pa.schema([*SPECTRA, ("file", pa.int32()), ("dropped_by", pa.string())])
_SPECTRA_AT_ONCE = 4096
Batches = Iterator[tuple[int, pa.Table]]  # each with the number of its file


class Labels:
    def __init__(self, catalog: Path) -> None:
        table = pq.read_table(catalog / "labels.parquet")
        self._rows = {text: row for row, text in enumerate(table["text"].to_pylist())}
        self.structure, self.mass_da = table["structure"].to_numpy(), table["mass_da"].to_numpy()
        self._cause = table["cause"].to_pylist()

    def usable(self, table: pa.Table, path: Path) -> tuple[pa.Table, Array, list[Skipped]]:
        """The spectra whose label is a usable structure, the row of each one's label, and a record of each other."""
        texts, codes = per_distinct(table["smiles"])
        label = np.array([self._rows[text] for text in texts], np.int64)[codes]
        places, is_usable = table["place"].to_numpy(), self.structure[label] >= 0
        skipped = [
            Skipped(str(path), place_name(path, places[row]), self._cause[label[row]], table["smiles"][row].as_py())
            for row in np.flatnonzero(~is_usable)
        ]
        return table.filter(is_usable) if skipped else table, label[is_usable], skipped


def read_shard(library: list[Path], shard: Shard, on_skip: OnSkip) -> Batches:
    """A run of consecutive parts, so that shards joined in order number the spectra as one shard would."""
    parts = [(file, part) for file, path in enumerate(library) for part in range(count_parts(path))]
    number, count = shard
    own = parts[len(parts) * number // count : len(parts) * (number + 1) // count]
    for file, path in enumerate(library):
        if chosen := [part for owner, part in own if owner == file]:
            for table in read_spectra(path, role="library", on_skip=on_skip, parts=chosen):
                if len(table):
                    yield file, table


def read_filtered(folders: Iterable[Path]) -> Batches:
    """Tables of `schema.SPECTRA` with `dropped_by`, from the shards that `filter_library` wrote."""
    for folder in folders:
        with pq.ParquetFile(folder / FILTERED_FILE) as stored:
            for batch in stored.iter_batches(_SPECTRA_AT_ONCE):
                table = pa.Table.from_batches([batch]).cast(FILTERED)
                for file in pc.unique(table["file"]).to_pylist():
                    yield file, table.filter(pc.equal(table["file"], file)).drop_columns("file")
