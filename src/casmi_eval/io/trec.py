"""TREC qrels and run files: fields between white space, and no header."""

import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow as pa

from casmi_eval.atomic import replacing
from casmi_eval.errors import InputError
from casmi_eval.io.files import Member
from casmi_eval.io.values import quoted
from casmi_eval.measures.records import Records, as_ids

QRELS_FIELDS = ("query", "0", "document", "grade")
RUN_FIELDS = ("query", "Q0", "document", "rank", "score", "tag")
_UNSAFE_IN_ID = re.compile(r"[\s%#\\\x00-\x1f\ufeff]")


def read_trec(member: Member, fields: tuple[str, ...]) -> Records:
    """Read a file of QRELS_FIELDS or RUN_FIELDS. Blank lines and `# comments` are passed over."""

    def refuse(line: int, problem: str) -> InputError:
        return InputError(
            f"{member.name}, line {line}: {problem}. A line of this TREC file must be '{' '.join(fields)}'; "
            "a table needs a header, such as query_id,doc_id,score."
        )

    value_name = "grade" if "grade" in fields else "score"
    queries, documents, values, line_numbers = [], [], [np.empty(0)], [np.empty(0, dtype=np.int64)]
    lines_before = 0
    for block in map(_Block, member.blocks_of_lines()):
        numbers, counts = lines_before + block.line_numbers, block.field_counts
        lines_before += block.n_line_ends
        for row in np.flatnonzero(counts != len(fields))[:1]:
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
    return Records(
        member.name, query_ids, doc_ids, np.concatenate(values), lambda row: f"line {lines[row]}", is_trec_file=True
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
        starts = edges[firsts[lines]]
        lines = lines[~((characters[starts] == ord("#")) & is_blank[starts + 1])]
        self._firsts = firsts[lines]
        self.n_line_ends = len(firsts) - 2
        self.line_numbers = lines + 1
        self.field_counts = np.diff(firsts)[lines] // 2

    def column(self, position: int) -> pa.Array:
        return self._pieces.take(self._firsts + 2 * position)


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
