"""The one rule for molecule ids. Every reader applies it, so that queries, answers and guesses meet."""

import re
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.io.fields.values import quoted
from casmi_eval.support.errors import InputError

# How programs print a float: `1.0`, and R's and Arrow's `1e+05`. No float prints as `007.0`, or as the well `1E5`.
_PRINTED_FLOAT = re.compile(r"-?(0|[1-9][0-9]*)\.0+|-?[1-9](\.[0-9]+)?e\+[0-9]{2}")
_PRINTED_NAN = frozenset({"nan", "NaN"})
_CARRIAGE_RETURN = re.compile(r"\r\n?")


def spelt_id(value: object) -> str | None:
    """An id as its source spells it, without the space around it. None if it is empty, null or NaN."""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if not isinstance(value, str):
        if not pd.api.types.is_scalar(value):
            raise InputError(f"the molecule_id {quoted(str(value))} is neither text nor a number. Give one of those.")
        if pd.isna(value):
            return None
        # A number has no spelling of its own.
        return _without_zero_fraction(str(value))
    # Text files are read with every kind of line end as a line feed.
    text = _CARRIAGE_RETURN.sub("\n", value.strip())
    return None if not text or text in _PRINTED_NAN else text


def normal_id(value: object) -> str | None:
    """The form in which ids are compared: `1`, `1.0` and `" 1.0 "` are `"1"`. `"007"`, `"1.10"` and `"NA"` stay."""
    spelling = spelt_id(value)
    return None if spelling is None else _without_zero_fraction(spelling)


def _without_zero_fraction(text: str) -> str:
    if not _PRINTED_FLOAT.fullmatch(text):
        return text
    number = Decimal(text)
    return str(int(number)) if number == int(number) else text


def normal_ids(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    """`normal_id` of each value, as a string array with a null for no id."""
    return Spellings(None).normal_ids(values)


class Spellings:
    """Applies the rule to the ids of one file, and refuses two, such as `1` and `1.0`, that it would merge.

    `by_id` holds each id as the file spells it, which is how a contest expects it in a submission.
    """

    def __init__(self, file: str | None) -> None:
        """Without a `file`, nothing is refused."""
        self._file = file
        self.by_id: dict[str, str] = {}

    def normal_id(self, value: object) -> str | None:
        spelling = spelt_id(value)
        if spelling is None:
            return None
        molecule_id = _without_zero_fraction(spelling)
        earlier = self.by_id.setdefault(molecule_id, spelling)
        if earlier != spelling and self._file is not None:
            raise InputError(
                f"{self._file} has the ids {quoted(earlier)} and {quoted(spelling)}, which are the same number. "
                "Spell them alike if they are one molecule, or else rename one."
            )
        return molecule_id

    def normal_ids(self, values: pa.Array | pa.ChunkedArray) -> pa.Array:
        if isinstance(values, pa.ChunkedArray):
            values = values.combine_chunks()
        if pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        if pa.types.is_nested(values.type):
            raise InputError(f"{self._file or 'a table'}: the ids are {values.type}. Store them as text.")
        encoded = pc.dictionary_encode(values)
        distinct = encoded.dictionary
        # As a Python float, the float32 1.1 would be 1.100000023841858.
        scalars = distinct.to_numpy() if pa.types.is_floating(distinct.type) else distinct.to_pylist()
        normal = pa.array([self.normal_id(value) for value in scalars], pa.string())
        return normal.take(encoded.indices)
