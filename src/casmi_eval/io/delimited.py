"""CSV and TSV tables, as programs and spreadsheets save them."""

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NoReturn

from casmi_eval import limits
from casmi_eval.errors import InputError
from casmi_eval.io.files import Member
from casmi_eval.io.schema import CUT_SHORT, OnSkip, Skipped, describe
from casmi_eval.io.values import key_of, quoted

DELIMITERS = "\t,;|"  # Tab comes first, so that a lone column of InChIs keeps its commas.
EXTRA_FIELDS = "more fields than the header"
_HEADER_SEARCH_LINES = 50

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))


@dataclass
class Layout:
    delimiter: str
    columns: list[str]
    lines_above: int  # of the first row of data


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


class Table:
    """A text table whose header may stand below title lines."""

    def __init__(self, member: Member) -> None:
        self.name = member.name
        self._lines = member.lines()
        self.head = list(islice(self._lines, _HEADER_SEARCH_LINES))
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
        return chain(self.head[lines_above:], self._lines)

    def rows(self, layout: Layout, on_skip: OnSkip) -> Iterator[tuple[int, list[str]]]:
        """Each row's line and its cells, as many as there are columns. Empty rows are passed over."""
        width = len(layout.columns)
        named = max((position + 1 for position, column in enumerate(layout.columns) if column), default=width)
        reader = csv.reader(self._remembering(layout), delimiter=layout.delimiter, strict=True, skipinitialspace=True)
        end = layout.lines_above
        while True:
            try:
                for cells in reader:
                    line, end = end + 1, layout.lines_above + reader.line_num
                    if len(cells) == named and cells[0].strip() and cells != layout.columns:
                        yield line, cells
                    elif not _is_filler(cells, layout):
                        if fault := self._fault(cells, named, layout):
                            on_skip(Skipped(self.name, f"line {line}", *fault))
                        else:
                            yield line, (cells + [""] * width)[:width]
                return
            except csv.Error as error:
                line, end = end + 1, layout.lines_above + reader.line_num
                detail = f'{error}. Close the quotation mark, and write one inside a field as ""'
                # A quotation mark that is left open swallows the rows below it.
                (on_skip if line == end else refuse)(Skipped(self.name, f"line {line}", "stray quotation mark", detail))

    def _remembering(self, layout: Layout) -> Iterator[str]:
        for line in self.lines_from(layout.lines_above):
            self._last_line = line
            yield line

    def _fault(self, cells: list[str], width: int, layout: Layout) -> tuple[str, str] | None:
        if "".join(cells[width:]).strip():
            what = "an InChI" if any("InChI=" in cell for cell in cells) else "a value"
            return EXTRA_FIELDS, f"{len(cells)} for {width}; {what} that holds {layout.delimiter!r} must be quoted"
        if len(cells) < width and not self._last_line.endswith("\n"):
            return CUT_SHORT, f"the file ends after {len(cells)} of {width} fields; copy it again, or end the line"
        return None


def _is_wider(columns: list[str], best: Layout | None, line: int) -> bool:
    return best is not None and best.lines_above == line and sum(map(bool, columns)) > sum(map(bool, best.columns))


def _is_filler(cells: list[str], layout: Layout) -> bool:
    """An empty row, a comment, or the header again, as in joined files."""
    stripped = [cell.strip() for cell in cells]
    is_comment = len(cells) < len(layout.columns) and "".join(stripped[:1]).startswith("# ")
    return not any(stripped) or is_comment or stripped == layout.columns
