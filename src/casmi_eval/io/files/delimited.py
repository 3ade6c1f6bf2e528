"""CSV and TSV tables, as programs and spreadsheets save them."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import NoReturn

import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.io.fields.values import key_of, quoted
from casmi_eval.io.files.members import Member
from casmi_eval.io.files.share import Share, unheard
from casmi_eval.io.files.text_batch import TextBatch, TextTable, text_batches
from casmi_eval.io.schema import CUT_SHORT, OnSkip, Skipped, describe
from casmi_eval.support import limits
from casmi_eval.support.errors import InputError

DELIMITERS = "\t,;|"  # Tab comes first, so that a lone column of InChIs keeps its commas.
EXTRA_FIELDS = "more fields than the header"
HEADER_SEARCH_LINES = 50
_MAX_HEADER_CHARACTERS = 2**18  # To look for a header in a line of megabytes would take minutes.
_LINE = re.compile(r".*\n|.+")

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))


@dataclass
class Layout:
    delimiter: str
    columns: list[str]
    lines_above: int  # of the first row of data
    may_lack_quoting: bool = False  # If so, a line of the header's width is split at every delimiter.


def refuse(skipped: Skipped) -> NoReturn:
    """The `on_skip` of tables in which every row counts."""
    raise InputError(describe(skipped))


def split_line(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def find_column(file: str, columns: Sequence[str], keys: Sequence[str]) -> int | None:
    """The position of the first of `keys` that names a column."""
    for key in keys:
        found = [position for position, column in enumerate(columns) if key_of(column) == key]
        if len(found) > 1:
            raise InputError(f"{file} has {len(found)} columns named {quoted(columns[found[0]])}. Keep one of them.")
        if found:
            return found[0]
    return None


def missing_column(file: str, wanted: str, columns: Sequence[str]) -> InputError:
    found = ", ".join(quoted(column) for column in columns[:30]) or "nothing"
    return InputError(f"{file} has no column {wanted}. Its header has {found}. Add or rename that column.")


def _lines_of(block: str) -> list[str]:
    """`splitlines` would also split at form feeds, and `StringIO` takes four bytes for each character."""
    return _LINE.findall(block)


class Table:
    """A text table whose header may stand below title lines."""

    def __init__(self, member: Member) -> None:
        self.name = member.name
        self._blocks = member.blocks_of_lines()
        self._pending = deque(_lines_of(next(self._blocks, "")))  # lines of the block in hand
        self.head = [line[:_MAX_HEADER_CHARACTERS] for line in islice(self._pending, HEADER_SEARCH_LINES)]
        self._line_number = 0
        self._last_line = ""

    def find_header(self, is_known: Callable[[str], bool]) -> Layout | None:
        """The first line and delimiter that give the most columns of known keys, if any gives one."""
        best, best_count = None, 0
        for number, line in enumerate(self.head, 1):
            for delimiter in DELIMITERS:
                columns = split_line(line, delimiter)
                # A header that is split at the wrong mark must not pass for one long name.
                whole = [column for column in columns if not set(column.rstrip(DELIMITERS)) & set(DELIMITERS)]
                count = len({key for key in map(key_of, whole) if is_known(key)})
                if count > best_count or (count == best_count and _is_wider(columns, best, number)):
                    best, best_count = Layout(delimiter, columns, number), count
        return best

    def first_cells(self) -> list[str]:
        """What stands where a header should, for messages."""
        line = next((line for line in self.head if line.strip()), "")
        return max((split_line(line, delimiter) for delimiter in DELIMITERS), key=len)

    def lines_from(self, lines_above: int) -> Iterator[str]:
        return chain(islice(self._pending, lines_above, None), chain.from_iterable(map(_lines_of, self._blocks)))

    def read_as(self, layout: Layout, on_skip: OnSkip, share: Share | None = None) -> TextTable:
        batches = partial(self._batches, layout, on_skip, share or Share())
        return TextTable(layout.columns, batches, delimiter=layout.delimiter)

    def _batches(self, layout: Layout, on_skip: OnSkip, share: Share, positions: Sequence[int]) -> Iterator[TextBatch]:
        """The columns at `positions`, a block of lines at a time. Empty rows are passed over."""
        first = "".join(islice(self._pending, layout.lines_above, None))
        self._pending.clear()
        self._line_number = layout.lines_above
        for number, block in enumerate(filter(None, chain([first], self._blocks))):
            self._check_width(block, layout)
            if share.count > 1 and _has_no_field_across_lines(block, layout.delimiter):
                yield from self._read_stretch(block, layout, on_skip, share, positions)
            elif share.has(number):
                yield from self._read(block, layout, on_skip, positions)
            else:  # Only parsing tells where its last row ends.
                share.note_row_at(self._last_place_in(block, layout))

    def _read(self, lines: str, layout: Layout, on_skip: OnSkip, positions: Sequence[int]) -> Iterator[TextBatch]:
        if (columns := _plain_columns(lines, layout)) is not None:
            start, self._line_number = self._line_number + 1, self._line_number + len(columns[0])
            yield TextBatch(range(start, self._line_number + 1), [columns[at] for at in positions])
        else:
            self._pending.extend(_lines_of(lines))
            rows = ((line, [cells[at] for at in positions]) for line, cells in self._parse_pending(layout, on_skip))
            yield from text_batches(rows)

    def _last_place_in(self, lines: str, layout: Layout) -> int:
        """Read past these lines. Give the place of their last row, or 0 if they have none."""
        return max((batch.places[-1] for batch in self._read(lines, layout, unheard, [0])), default=0)

    def _read_stretch(
        self, block: str, layout: Layout, on_skip: OnSkip, share: Share, positions: Sequence[int]
    ) -> Iterator[TextBatch]:
        """Parse this reader's lines of the block, and of the others only the last."""
        lines_before = self._line_number
        start, stop = (_line_start_from(block, bound) for bound in share.bounds(len(block)))
        if start < stop:
            self._line_number += block.count("\n", 0, start)
            yield from self._read(block[start:stop], layout, on_skip, positions)
        last_line = block.rfind("\n", 0, -1) + 1
        self._line_number = lines_before + block.count("\n", 0, last_line)
        if not (last_place := self._last_place_in(block[last_line:], layout)):
            self._line_number = lines_before
            last_place = self._last_place_in(block, layout)
        share.note_row_at(last_place)

    def _check_width(self, block: str, layout: Layout) -> None:
        """Only a block's last line can be long. Its quoted fields may hold any number of delimiters."""
        start = block.rfind("\n", 0, -1) + 1
        if block.count(layout.delimiter, start) > limits.MAX_COLUMNS and block.find('"', start) < 0:
            line = self._line_number + block.count("\n", 0, start) + 1
            raise InputError(
                f"{self.name}, line {line}: this line has more than the limit of {limits.MAX_COLUMNS:,} fields. "
                "Check that the file is whole and of the right format."
            )

    def _parse_pending(self, layout: Layout, on_skip: OnSkip) -> Iterator[tuple[int, list[str]]]:
        width = len(layout.columns)
        named = max((position + 1 for position, column in enumerate(layout.columns) if column), default=width)
        lines = self._feed()
        reader = csv.reader(lines, delimiter=layout.delimiter, strict=True, skipinitialspace=True)
        while self._pending:
            line = self._line_number + 1
            try:
                is_unquoted = layout.may_lack_quoting and self._pending[0].count(layout.delimiter) == width - 1
                cells = _split_plainly(next(lines), layout.delimiter) if is_unquoted else next(reader)
            except csv.Error as error:
                detail = f'{error}. Close the quotation mark, and write one inside a field as ""'
                # A quotation mark that is left open swallows the rows below it.
                report = on_skip if line == self._line_number else refuse
                report(Skipped(self.name, f"line {line}", "stray quotation mark", detail))
                continue
            if len(cells) == named == width and cells[0].strip() and cells[0] != layout.columns[0]:
                yield line, cells
            elif _is_filler(cells, layout):
                continue
            elif fault := self._fault(cells, named, layout):
                on_skip(Skipped(self.name, f"line {line}", *fault))
            else:
                yield line, (cells + [""] * width)[:width]

    def _feed(self) -> Iterator[str]:
        """The pending lines, and the next block's if a quoted field runs on into it."""
        while True:
            if not self._pending:
                self._pending.extend(_lines_of(next(self._blocks, "")))
            if not self._pending:
                return
            self._line_number += 1
            self._last_line = self._pending.popleft()
            yield self._last_line

    def _fault(self, cells: list[str], width: int, layout: Layout) -> tuple[str, str] | None:
        if "".join(cells[width:]).strip():
            what = "an InChI" if any("InChI=" in cell for cell in cells) else "a value"
            return EXTRA_FIELDS, f"{len(cells)} for {width}; {what} that holds {layout.delimiter!r} must be quoted"
        if len(cells) < width and not self._last_line.endswith("\n"):
            return CUT_SHORT, f"the file ends after {len(cells)} of {width} fields; copy it again, or end the line"
        return None


def _line_start_from(block: str, place: int) -> int:
    """The first start of a line at or after `place`, or else the end of the block."""
    return (block.find("\n", place - 1) + 1 or len(block)) if place else 0


def _has_no_field_across_lines(block: str, delimiter: str) -> bool:
    """False also where a quotation mark stands in an unusual place."""
    if '"' not in block:
        return True
    ends = rf"\x{ord(delimiter):02x}\n"
    field = rf'(?:"(?:[^"\n]|"")*"|[^"{ends}]*)'
    return bool(pc.match_substring_regex(block, f"^(?:{field}[{ends}])*{field}$").as_py())


def _split_plainly(line: str, delimiter: str) -> list[str]:
    """Only quotes around a whole field are marks. Programs that never quote leave others in names."""
    cells = (cell.strip() for cell in line.split(delimiter))
    return [cell[1:-1].replace('""', '"') if cell.startswith('"') and cell.endswith('"') else cell for cell in cells]


def _plain_columns(block: str, layout: Layout) -> list[pa.Array] | None:
    """The columns of a block that has no quotes and only full rows. Arrow splits it far faster than `csv` does."""
    if '"' in block or not layout.columns[-1]:
        return None
    lines = pc.split_pattern(pa.array([block.removesuffix("\n")]), "\n").flatten()
    rows = pc.split_pattern(lines, layout.delimiter)
    if pc.list_value_length(rows).unique().to_pylist() != [len(layout.columns)]:
        return None
    columns = [pc.utf8_trim_whitespace(pc.list_element(rows, at)) for at in range(len(layout.columns))]
    may_be_filler = pc.is_in(columns[0], pa.array(["", layout.columns[0]]))
    return None if pc.any(may_be_filler).as_py() else columns


def _is_wider(columns: list[str], best: Layout | None, line: int) -> bool:
    return best is not None and best.lines_above == line and sum(map(bool, columns)) > sum(map(bool, best.columns))


def _is_filler(cells: list[str], layout: Layout) -> bool:
    """An empty row, a comment, or the header again, as in joined files."""
    stripped = [cell.strip() for cell in cells]
    is_comment = len(cells) < len(layout.columns) and "".join(stripped[:1]).startswith("# ")
    return not any(stripped) or is_comment or stripped == layout.columns
