"""Telling a user at the terminal about records that were not read."""

import sys
from collections import Counter

from casmi_eval.io import schema
from casmi_eval.io.schema import Skipped

# A spectrum that is searched under a charge that it does not have is as good as lost.
_READABLE = schema.LEFT_OUT | (schema.KEPT - {schema.MULTIPLE_CHARGE})


def printable(text: str) -> str:
    """Text from a file, with no character that a terminal would obey or cannot show."""
    shown = text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


class ProblemLog:
    """An `on_skip` that prints each fault as it comes, and counts all causes."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def __call__(self, skipped: Skipped) -> None:
        self._counts[skipped.cause] += 1
        if skipped.cause not in schema.LEFT_OUT or skipped.cause == schema.UNREAD_FORMAT:
            print(printable(schema.describe(skipped)), file=sys.stderr)

    @property
    def has_unreadable(self) -> bool:
        return bool(self._counts.keys() - _READABLE)

    def print_counts(self) -> None:
        for cause, count in self._counts.most_common():
            if cause in schema.LEFT_OUT:
                kind = "left out"
            elif cause in _READABLE:
                kind = "with a note"
            else:
                kind = "with a fault"
            print(f"{count:,} {kind}: {cause}", file=sys.stderr)
