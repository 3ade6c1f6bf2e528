"""Telling our own exported guesses from known structures. Scored against themselves, they would all be right."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from casmi_eval.io.fields.values import key_of
from casmi_eval.io.schema import GUESSED_LABELS, Note
from casmi_eval.support.errors import InputError

# The source of a spectrum that is labelled with a guess. Unlike other fields, it survives each conversion.
GUESS_SOURCE = "casmi-eval guesses"
ORIGIN_FIELD, ADDUCT_FIELD = "ANNOTATION_ORIGIN", "ANNOTATION_ADDUCT"
GUESSED_LABELS_NOTE = Note(
    GUESSED_LABELS,
    "a match to one of these spectra only repeats a guess, and a score against them is too high; "
    "keep only those that a standard has confirmed, without their ANNOTATION_ and INGEST_LIB fields",
)

_FIELD_KEYS = frozenset({"annotationorigin", "annotationadduct", "annotationconfidence", "annotationqvalue"})
# Of annotations.csv. A user's own solution may well have a column `confidence`, `origin` or `rank`, but no two.
_OWN_COLUMNS = frozenset(
    {"qvalue", "formulaconfidence", "top5confidence", "pclass1", "runnerupsmiles", "noguessreason", *_FIELD_KEYS}
)
_COMMON_COLUMNS = frozenset({"confidence", "probability", "origin", "rank", "route", "fallback", "masserrorppm"})
_RANKING_COLUMNS = ["moleculeid", "rank", "smiles"]
_IN_TEXT = re.compile(
    r"^ANNOTATION_(ORIGIN|ADDUCT|CONFIDENCE|Q_VALUE) ?[=:]"
    rf"|^INGEST_LIB ?[=:] ?{GUESS_SOURCE}"
    r"|^MTD\tsoftware\[1\]\t.*casmi-eval",
    re.MULTILINE | re.IGNORECASE,
)


def is_guess(fields: Mapping[str, str]) -> bool:
    """Whether a spectrum with these fields, by key and in the file's order, is labelled with our guess."""
    if not _FIELD_KEYS.isdisjoint(fields):
        return True
    if not {"moleculeid", "ingestlib", "smiles", "formula"} <= fields.keys():
        return False
    # An outside model's guess may have had none of those fields, but we write a formula only there, and last.
    order = [key for key in fields if key != "numpeaks"]
    return order[-1] == "formula" and "ionmode moleculeid" in " ".join(order)


def starts_as_guesses(head: str) -> bool:
    """Whether a text starts as our annotated MGF, MSP or mzTab-M."""
    return _IN_TEXT.search(head) is not None


def are_columns_of_guesses(columns: Iterable[object]) -> bool:
    keys = [key_of(str(column)) for column in columns]
    return keys == _RANKING_COLUMNS or not _OWN_COLUMNS.isdisjoint(keys) or len(_COMMON_COLUMNS.intersection(keys)) > 1


def guesses_as_solution(name: str | Path) -> InputError:
    return InputError(
        f"{name} holds casmi-eval's own guesses, not known answers: scored against them, the run that made them is "
        "always right. Give a table of only molecule_id and smiles, for the molecules that a standard has confirmed."
    )
