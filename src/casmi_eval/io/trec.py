"""TREC qrels and run files: fields between white space, and no header."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.atomic import replacing
from casmi_eval.errors import InputError
from casmi_eval.io.files import Member
from casmi_eval.io.values import quoted
from casmi_eval.measures.rankings import Integers
from casmi_eval.measures.records import Records

QRELS_FIELDS = ("query", "0", "document", "grade")
RUN_FIELDS = ("query", "Q0", "document", "rank", "score", "tag")
_LINES_PER_BLOCK = 30_000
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
    for numbers, rows in _split_lines(member):
        counts = pc.list_value_length(rows).to_numpy()
        for row in np.flatnonzero(counts != len(fields))[:1]:
            raise refuse(numbers[row], f"expected {len(fields)} fields, found {counts[row]}")
        words = pc.list_element(rows, fields.index(value_name))
        try:
            values.append(words.cast(pa.float64()).to_numpy())
        except pa.ArrowInvalid:
            line, word = next(pair for pair in zip(numbers, words, strict=True) if not _is_number(pair[1]))
            raise refuse(line, f"the {value_name} {quoted(word.as_py())} is not a number") from None
        queries.append(pc.list_element(rows, fields.index("query")))
        documents.append(pc.list_element(rows, fields.index("document")))
        line_numbers.append(numbers)
    lines = np.concatenate(line_numbers)
    query_ids, doc_ids = (pa.chunked_array(chunks, pa.large_string()) for chunks in (queries, documents))
    return Records(
        member.name, query_ids, doc_ids, np.concatenate(values), lambda row: f"line {lines[row]}", is_trec_file=True
    )


def _split_lines(member: Member) -> Iterator[tuple[Integers, pa.Array]]:
    """Block by block, the numbers and the fields of the lines that hold data."""
    remaining, n_lines = member.lines(), 0
    while block := list(islice(remaining, _LINES_PER_BLOCK)):
        lines = pc.ascii_trim_whitespace(pa.array(block, pa.large_string()))
        is_empty = pc.or_(pc.is_in(lines, pa.array(["", "#"])), pc.starts_with(lines, "# "))
        kept = np.flatnonzero(~is_empty.to_numpy(zero_copy_only=False))
        if len(kept):
            yield n_lines + kept + 1, pc.ascii_split_whitespace(lines.take(kept))
        n_lines += len(lines)


def _is_number(word: pa.Scalar) -> bool:
    try:
        word.cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True


def escape_id(text: object) -> str:
    """Make an id one field. `urllib.parse.unquote` gives it back."""
    return _UNSAFE_IN_ID.sub(lambda found: quote(found[0]), str(text))


def write_qrels(qrels: pd.DataFrame, path: Path) -> None:
    """Write the columns query_id, doc_id and grade."""
    rows = zip(qrels["query_id"], qrels["doc_id"], qrels["grade"], strict=True)
    _write(path, (f"{escape_id(query)} 0 {escape_id(doc)} {int(grade)}\n" for query, doc, grade in rows))


def write_run(run: pd.DataFrame, path: Path, tag: str) -> None:
    """Write the columns query_id, doc_id and rank. trec_eval orders by score alone, so the score is minus the rank."""
    rows = zip(run["query_id"], run["doc_id"], map(int, run["rank"]), strict=True)
    _write(path, (f"{escape_id(query)} Q0 {escape_id(doc)} {rank} {-rank} {tag}\n" for query, doc, rank in rows))


def _write(path: Path, lines: Iterable[str]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as stream:
        stream.writelines(lines)
