"""The rows of a file that one of several readers takes. Together they take each row, and tell each fault, once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from casmi_eval.io.schema import OnSkip, Skipped

Record = TypeVar("Record")
Row = tuple[int, Sequence[str]]  # its place and its cells


def unheard(skipped: Skipped) -> None:
    """The `on_skip` for what another reader tells of."""


@dataclass
class Share:
    number: int = 0
    count: int = 1
    # Places run on from one file of a folder into the next, so each reader must know the last row of all.
    last_place: int = 0

    def has(self, piece: int) -> bool:
        return piece % self.count == self.number

    def bounds(self, size: int) -> tuple[int, int]:
        """Of this reader's stretch of something that all readers divide."""
        return size * self.number // self.count, size * (self.number + 1) // self.count

    def note_row_at(self, place: int) -> None:
        self.last_place = max(self.last_place, place)

    def rows(
        self, records: Iterable[Record], row_of: Callable[[Record, OnSkip], Row | None], on_skip: OnSkip
    ) -> Iterator[Row]:
        """Deal out records in turn. `row_of` sees one of another reader only if it may be the last row."""
        passed: list[Record] = []

        def note_last_passed() -> None:
            if row := next(filter(None, (row_of(record, unheard) for record in reversed(passed))), None):
                self.note_row_at(row[0])

        for number, record in enumerate(records):
            if not self.has(number):
                passed.append(record)
                continue
            if row := row_of(record, on_skip):
                yield row
            else:
                note_last_passed()
            passed.clear()
        note_last_passed()
