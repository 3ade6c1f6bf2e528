"""The kinds of file that commands write, and how each is told, by its content, from a user's own.

A table with a column of the user's, or spectra with a record or a field of theirs, are the user's.
"""

import csv
import gzip
import re
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TextIO

from casmi_eval.assessment.near_misses.means import MEASURES
from casmi_eval.results.annotations import COLUMNS
from casmi_eval.results.overwriting import Kind

_GZIP_MAGIC = b"\x1f\x8b"
_HEAD_CHARACTERS = 2**18


def _kind(description: str, is_own: Callable[[TextIO], object]) -> Kind:
    def recognises(path: Path) -> bool:
        try:
            with path.open("rb") as raw:
                opener = gzip.open if raw.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC else open
            # We write no byte order mark and no carriage return. A spreadsheet that saves the file does.
            with opener(path, "rt", encoding="utf-8", newline="\n") as text:
                return bool(is_own(text))
        except (OSError, EOFError, ValueError, zlib.error, csv.Error):
            return False

    return Kind(description, recognises)


def _starting(description: str, pattern: str) -> Kind:
    return _kind(description, lambda text: re.match(pattern, text.read(_HEAD_CHARACTERS), re.DOTALL))


def _page(description: str, after_the_name: str) -> Kind:
    """Pages differ in the links of their bar."""
    head = r"<!doctype html>\n.*? · casmi-eval</title>.*?<nav><div><b>casmi-eval</b>"
    return _starting(description, head + after_the_name)


def _table(description: str, required: Iterable[str], others: Iterable[str]) -> Kind:
    """`others` are patterns of the columns that it may have too."""
    needed = set(required)
    known = re.compile("|".join([*needed, *others]), re.DOTALL)

    def is_own(text: TextIO) -> bool:
        line = text.readline(_HEAD_CHARACTERS)
        is_tabbed = re.match(r'[\w"]+\t', line)
        columns = next(csv.reader([line], delimiter="\t" if is_tabbed else ","))
        return needed <= set(columns) and all(map(known.fullmatch, columns)) and not line.endswith("\r\n")

    return _kind(description, is_own)


def _is_guess_table(text: TextIO) -> bool:
    header = re.fullmatch(r'"?molecule_id"?([,\t])"?rank"?\1"?smiles"?\n', text.readline(_HEAD_CHARACTERS))
    if header is None:
        return False
    return all(rank.isdecimal() for _, rank, _ in csv.reader(text, delimiter=header[1]))


def _is_challenge_file(text: TextIO) -> bool:
    """Its scores are whole, and fall to 1."""
    scores = [int(score) for _, score in (line.split("\t") for line in text)]
    return scores[-1:] == [1] and scores == sorted(set(scores), reverse=True)


def _fields(keys: str) -> str:
    """A pattern of these keys in this order. One with a question mark may be absent."""
    return "".join(f"(?:{key.rstrip('?')} ){'?' * key.endswith('?')}" for key in keys.split())


_IDS = "IONMODE MOLECULE_ID? SPECTRUM_ID?"
_EARLIER_END = f"{_IDS} SMILES? INGEST_LIB INSTRUMENT_TYPE? COLLISION_ENERGY? RTINSECONDS? FEATURE_ID? PEAKID?"
_END = f"{_IDS} FEATURE_ID? SMILES? INGEST_LIB"
_RECORDS = (
    f"TITLE NAME? PEPMASS? CHARGE MSLEVEL ADDUCT? INSTRUMENT_TYPE? COLLISION_ENERGY? RTINSECONDS? {_END}",
    f"NAME PRECURSORMZ? PRECURSORTYPE? INSTRUMENTTYPE? COLLISIONENERGY? RTINSECONDS? RETENTIONTIME? {_END}",
    # As earlier releases wrote MGF and MSP.
    f"TITLE? PEPMASS? CHARGE MSLEVEL ADDUCT? {_EARLIER_END}",
    f"NAME PRECURSORMZ? PRECURSORTYPE? {_EARLIER_END}",
)
_RECORD = "(?:" + "|".join(map(_fields, _RECORDS)) + ")"
_LABELS = r"(?:FORMULA |ANNOTATION_(?:ADDUCT|ORIGIN|CONFIDENCE|Q_VALUE) )+"
_FIELD = re.compile(r"([A-Z_]+)(?:=|: )")
_NO_FIELD = re.compile(r"(?:[\d.e+-]+[ \t][\d.e+-]+|BEGIN IONS|END IONS|Num Peaks: \d+)\n")


def _spectra(description: str, keys_pattern: str) -> Kind:
    """Every record must have only our fields, in our order."""

    def is_own(text: TextIO) -> bool:
        keys, n_records = "", 0
        for line in text:
            if line == "\n":
                if not re.fullmatch(keys_pattern, keys):
                    return False
                keys, n_records = "", n_records + 1
            elif field := _FIELD.match(line):
                keys += field[1] + " "
            elif not _NO_FIELD.fullmatch(line):
                return False
        return n_records > 0 and not keys

    return _kind(description, is_own)


_MEASURE = "(?:" + "|".join(MEASURES) + ")"
_IN_THE_BAR = r"(?:(?!</nav>).)*?"

ANNOTATIONS = _table("a table of annotations", ("molecule_id", "runner_up_smiles", "no_guess_reason"), COLUMNS)
GUESSES = _kind("a table of guesses", _is_guess_table)
CHALLENGE_FILE = _kind("a per-challenge file", _is_challenge_file)
CONVERTED_SPECTRA = _spectra("a file of converted spectra", _RECORD)
ANNOTATED_SPECTRA = _spectra("a file of annotated spectra", _RECORD + _LABELS)
MZTAB_SPECTRA = _spectra("the spectra of an mzTab-M file", "(?=.*MOLECULE_ID )" + _RECORD)
MZTAB = _starting("an mzTab-M file", r"(?:MTD\t[^\n]*\n)+?MTD\tsoftware\[1\]\t\[, , casmi-eval, ")

DIFF_TABLE = _table(
    "a diff's table",
    ("molecule_id", "old_top_smiles", "new_top_smiles", "first_guess_changed"),
    ("delta", "outcome", "probability_change", "close_call", "novelty_class", "answer_smiles", r"(?:old|new)_\w+"),
)
LEADERBOARD_TABLE = _table(
    "a leaderboard's table of runs",
    ("place", "name", "mrr", "mrr_low", "mrr_high", "against_first", "first_share"),
    (
        "path",
        "n",
        "is_trusted",
        "recall",
        "conditional_mrr",
        "(?:best|worst|sd)_mrr",
        r"(?:n|hit_at|class_\d)_\w+",
        rf"{_MEASURE}\w*",
    ),
)
LEADERBOARD_MOLECULES = _table(
    "a leaderboard's table of molecules",
    ("molecule_id", "n_runs_solved", "n_runs_first"),
    ("novelty_class", "answer_smiles", "rank: .*"),
)
LEADERBOARD_LATEX = _starting(
    "a leaderboard's LaTeX table",
    r"% Needs \\usepackage\{booktabs\}\.\n\\begin\{table\}\n\\centering\n\\caption\{Scores on "
    r"(?:(?!\\end\{table\}).)*\\end\{table\}\n\Z",
)

DIFF_PAGE = _page("a diff page", _IN_THE_BAR + '(?:data-page="diff"|href="#changes")')
LEADERBOARD_PAGE = _page("a leaderboard's page", _IN_THE_BAR + 'href="#overlap"')
LOG_PAGE = _page("a log's page", _IN_THE_BAR + 'href="#tries"')
MOLECULE_PAGE = _page("a molecule's page", r'</div></nav>\s*<main>\s*<h1>[^<]*<small>.*<div id="molecule">')
# Earlier releases did not mark it. There, a copy of a run's report has sections that need spectra.
_EARLIER_SCORE_BAR = f'(?!{_IN_THE_BAR}href="#(?:top|tuning|panels)"){_IN_THE_BAR}href="#leaks"'
SCORE_PAGE = _page("a score's report", f'(?:{_IN_THE_BAR}data-page="score"|{_EARLIER_SCORE_BAR})')
