"""CSV files that people open in a spreadsheet, where text must not turn into a formula."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from casmi_eval.support.atomic import writing_text
from casmi_eval.support.errors import InputError

# An apostrophe goes before a formula's first character, and before any apostrophes already there, so it can be undone.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r\n])")


def _protect(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _restore(value: object) -> object:
    return value[1:] if isinstance(value, str) and value.startswith("'") and _FORMULA.match(value) else value


def _map_text(frame: pd.DataFrame, *, protect: bool) -> pd.DataFrame:
    change = _protect if protect else _restore
    frame = frame.rename(columns=change)
    for name in frame.columns:
        if not pd.api.types.is_numeric_dtype(frame[name]):
            frame[name] = frame[name].map(change, na_action="ignore")
    return frame


def write_spreadsheet(frame: pd.DataFrame, path: Path, separator: str = ",") -> None:
    """Write `frame` as CSV, with an apostrophe before text that a spreadsheet would evaluate."""
    safe = _map_text(frame, protect=True)
    # Where the separator is a semicolon or a tab, a formula could start after one, unless the cell is quoted.
    cells = safe.select_dtypes(exclude="number").to_numpy().ravel()
    needs_quotes = any(isinstance(cell, str) and re.search(r"[;\t]\s*[=+\-@]|\r", cell) for cell in cells)
    with writing_text(Path(path)) as text:
        quoting = csv.QUOTE_NONNUMERIC if needs_quotes else csv.QUOTE_MINIMAL
        safe.to_csv(text, sep=separator, index=False, lineterminator="\n", quoting=quoting)


def read_spreadsheet(path: Path, text_columns: Sequence[str]) -> pd.DataFrame:
    """Undo `write_spreadsheet`. `text_columns` stay as typed, even `007` and `NA`; only an empty cell is missing."""
    try:
        frame = pd.read_csv(
            path, dtype={_protect(name): str for name in text_columns}, keep_default_na=False, na_values=[""]
        )
    except ValueError as error:
        raise InputError(f"{path} is not a table as casmi-eval writes them ({error}). Write it again.") from error
    return _map_text(frame, protect=False)
