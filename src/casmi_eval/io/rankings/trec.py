"""TREC qrels and run files: fields between white space, and no header."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.io.fields.values import quoted
from casmi_eval.io.files.members import Member
from casmi_eval.measures.records import Records, as_ids
from casmi_eval.support.atomic import replacing
from casmi_eval.support.errors import InputError

QRELS_FIELDS = ("query", "0", "document", "grade")
RUN_FIELDS = ("query", "Q0", "document", "rank", "score", "tag")
_UNSAFE_IN_ID = re.compile(r"[\s%#\\\x00-\x1f\ufeff]")
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


@dataclass(frozen=True, eq=False)
class TrecRecords(Records):
    commented_queries: tuple[str, ...] = ()  # of comments that read like data, as under an id that starts with #


def read_trec(member: Member, fields: tuple[str, ...]) -> TrecRecords:
    """Read a file of QRELS_FIELDS or RUN_FIELDS.

    As in trec_eval, blank lines, lines that start with `#` and words after a run's tag are passed over.
    """

    def refuse(line: int, problem: str) -> InputError:
        return InputError(
            f"{member.name}, line {line}: {problem}. A line of this TREC file must be '{' '.join(fields)}'; "
            "a table needs a header, such as query_id,doc_id,score."
        )

    value_name = "grade" if "grade" in fields else "score"
    queries, documents, values, line_numbers = [], [], [np.empty(0)], [np.empty(0, dtype=np.int64)]
    commented_queries: list[str] = []
    lines_before = 0
    for block in map(_Block, member.blocks_of_lines()):
        numbers, counts = lines_before + block.line_numbers, block.field_counts
        lines_before += block.n_line_ends
        commented_queries += block.commented_queries(len(fields), fields.index(value_name))
        for row in np.flatnonzero(_has_wrong_fields(block, fields))[:1]:
            raise refuse(numbers[row], f"expected {len(fields)} fields, found {counts[row]}")
        words = block.column(fields.index(value_name))
        try:
            values.append(words.cast(pa.float64()).to_numpy())
        except pa.ArrowInvalid:
            line, word = next(pair for pair in zip(numbers, words, strict=True) if not _is_number(pair[1]))
            raise refuse(line, f"the {value_name} {quoted(word.as_py())} is not a number") from None
        queries.append(block.column(fields.index("query")))
        documents.append(block.column(fields.index("document")))
        line_numbers.append(numbers)
    lines = np.concatenate(line_numbers)
    query_ids, doc_ids = (pa.chunked_array(chunks, pa.large_string()) for chunks in (queries, documents))
    return TrecRecords(
        member.name,
        query_ids,
        doc_ids,
        np.concatenate(values),
        lambda row: f"line {lines[row]}",
        is_trec_file=True,
        commented_queries=tuple(dict.fromkeys(commented_queries)),
    )


class _Block:
    """The lines of a text that hold data, split without a Python object for each: runs have millions of lines."""

    def __init__(self, text: str) -> None:
        data = f"\n{text}\n".encode()
        characters = np.frombuffer(data, np.uint8)
        is_blank = characters <= ord(" ")
        edges = np.flatnonzero(is_blank[1:] != is_blank[:-1]) + 1
        # Fields and the gaps between them take turns, so both can be read in place as one array of strings.
        offsets = pa.py_buffer(np.append(edges, len(data)))
        self._pieces = pa.LargeStringArray.from_buffers(len(edges), offsets, pa.py_buffer(data))
        firsts = np.searchsorted(edges, np.flatnonzero(characters == ord("\n")), side="right")
        lines = np.flatnonzero(np.diff(firsts))
        is_comment = characters[edges[firsts[lines]]] == ord("#")
        comments, lines = lines[is_comment], lines[~is_comment]
        self._comment_firsts = firsts[comments]
        self._comment_field_counts = np.diff(firsts)[comments] // 2
        self._firsts = firsts[lines]
        self.n_line_ends = len(firsts) - 2
        self.line_numbers = lines + 1
        self.field_counts = np.diff(firsts)[lines] // 2

    def column(self, position: int, rows: np.ndarray | slice = slice(None)) -> pa.Array:
        return self._pieces.take(self._firsts[rows] + 2 * position)

    def commented_queries(self, n_fields: int, value_position: int) -> list[str]:
        """The first words of the comments that read like data."""
        firsts = self._comment_firsts[self._comment_field_counts >= n_fields]
        has_value = _are_numbers(self._pieces.take(firsts + 2 * value_position))
        return [word for word in self._pieces.take(firsts[has_value]).to_pylist() if word != "#"]


def _has_wrong_fields(block: _Block, fields: tuple[str, ...]) -> np.ndarray:
    """For each line. Extra words are wrong unless they can only be the rest of a tag."""
    counts = block.field_counts
    is_shorter, is_longer = counts < len(fields), counts > len(fields)
    if "tag" not in fields:
        return is_shorter | is_longer
    if is_shorter.any() or not is_longer.any():
        return is_shorter
    # A space in an id moves the rank into the score's place, and a number into the tag's.
    tags = block.column(fields.index("tag"))
    is_wrong = is_longer & _are_numbers(tags)
    if len(tags.unique()) == 1:  # A tag such as "2026 baseline" stands on every line.
        is_wrong &= ~_are_numbers(block.column(fields.index("rank")))
    # A file that lacks its last line end, joined to another, has two results on one line.
    rows = np.flatnonzero(counts >= 2 * len(fields) - 1)
    for position in (len(fields), len(fields) + 1):
        starts_again = pc.equal(block.column(position, rows), block.column(fields.index("Q0"), rows))
        is_wrong[rows] |= starts_again.to_numpy(zero_copy_only=False)
    return is_wrong


def _are_numbers(words: pa.Array) -> np.ndarray:
    return pc.match_substring_regex(words, _NUMBER).to_numpy(zero_copy_only=False)


def _is_number(word: pa.Scalar) -> bool:
    try:
        word.cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True


def _escaped(ids: pd.Series) -> list[str]:
    """Each id as one field. `urllib.parse.unquote` gives it back."""
    return [_UNSAFE_IN_ID.sub(lambda found: quote(found[0]), one) for one in as_ids(ids).to_pylist()]


def write_qrels(qrels: pd.DataFrame, path: Path) -> None:
    """Write the columns query_id, doc_id and grade."""
    rows = zip(_escaped(qrels["query_id"]), _escaped(qrels["doc_id"]), qrels["grade"].tolist(), strict=True)
    _write(path, (f"{query} 0 {doc} {grade:g}\n" for query, doc, grade in rows))


def write_run(run: pd.DataFrame, path: Path, tag: str) -> None:
    """Write the columns query_id, doc_id and rank. trec_eval orders by score alone, so the score is minus the rank."""
    rows = zip(_escaped(run["query_id"]), _escaped(run["doc_id"]), run["rank"].astype(int).tolist(), strict=True)
    _write(path, (f"{query} Q0 {doc} {rank} {-rank} {tag}\n" for query, doc, rank in rows))


def _write(path: Path, lines: Iterable[str]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as stream:
        stream.writelines(lines)
