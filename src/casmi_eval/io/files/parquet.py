"""What the readers of Parquet files share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from casmi_eval.io.files.members import Member, damaged
from casmi_eval.io.files.share import Share
from casmi_eval.io.files.text_batch import BATCH_ROWS, TextBatch, TextTable
from casmi_eval.support import limits
from casmi_eval.support.errors import InputError

BATCH_VALUES = 2**21  # in one column, so that long spectra make short batches
_SMALL_VALUES = 2**25


@contextmanager
def open_parquet(member: Member) -> Iterator[pq.ParquetFile]:
    with member.on_disk() as path:
        try:
            # Without a buffer, Arrow loads a whole column of a row group at once.
            file = pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False)
        except (pa.ArrowException, OSError) as error:
            raise damaged(member.name, error) from error
        with file:
            yield file


def read_batches(
    name: str, file: pq.ParquetFile, columns: Sequence[str], parts: Sequence[int] | None = None
) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Batches of the chosen row groups, each with the number of rows before it in the file."""
    rows_before = 0
    for part in range(file.num_row_groups):
        group = file.metadata.row_group(part)
        if group.num_rows and (parts is None or part in parts):
            values = _most_values(name, group, columns, rows_before)
            size = max(1, min(BATCH_ROWS, BATCH_VALUES * group.num_rows // values))
            start = rows_before
            try:
                for batch in file.iter_batches(size, row_groups=[part], columns=list(columns), use_threads=False):
                    yield start, batch
                    start += len(batch)
            except (pa.ArrowInvalid, OSError) as error:
                raise damaged(name, f"after row {start}: {error}") from error
        rows_before += group.num_rows


def _most_values(name: str, group: pq.RowGroupMetaData, columns: Sequence[str], rows_before: int) -> int:
    """The length of the longest column. A few bytes can stand for more values than memory holds, so look first."""
    chunks = (group.column(position) for position in range(group.num_columns))
    most = int(group.num_rows)
    for chunk in chunks:
        if chunk.path_in_schema.partition(".")[0] in columns and chunk.num_values > group.num_rows:
            most = max(most, chunk.num_values)
            if chunk.num_values > max(_SMALL_VALUES, limits.MAX_DECOMPRESSION_RATIO * chunk.total_compressed_size // 8):
                raise InputError(
                    f"{name}, from row {rows_before + 1}: {chunk.num_values:,} values decompress past the limit of "
                    f"{limits.MAX_DECOMPRESSION_RATIO} times their size. Check how the file was written."
                )
    return most


def as_text(name: str, batch: pa.RecordBatch, column: str) -> pa.Array:
    """A column as text, as it would be typed."""
    try:
        return batch[column].cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(f"{name}: column {column!r} holds {batch[column].type}. Store it as text.") from error


def as_text_table(name: str, file: pq.ParquetFile, share: Share | None = None) -> TextTable:
    return TextTable(file.schema_arrow.names, partial(_text_batches, name, file, share or Share()), "row")


def _text_batches(name: str, file: pq.ParquetFile, share: Share, positions: Sequence[int]) -> Iterator[TextBatch]:
    columns = [file.schema_arrow.names[at] for at in positions]
    share.note_row_at(file.metadata.num_rows)
    # With too few row groups to deal out, each reader decodes all, and takes a stretch of each batch.
    are_groups_dealt = file.num_row_groups >= share.count
    groups = range(share.number, file.num_row_groups, share.count) if are_groups_dealt else None
    for rows_before, batch in read_batches(name, file, sorted(set(columns)), groups):
        start, stop = (0, len(batch)) if are_groups_dealt else share.bounds(len(batch))
        if start < stop:
            own = batch[start:stop]
            cells = [pc.utf8_trim_whitespace(as_text(name, own, column).fill_null("")) for column in columns]
            yield TextBatch(range(rows_before + start + 1, rows_before + stop + 1), cells)
