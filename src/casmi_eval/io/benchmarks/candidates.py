"""A file of candidates, `{answer: [candidates]}`, whose keys, order and spelling give the answers away."""

import codecs
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ijson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from casmi_eval.chem.identity.keys import stable_hash, structure_key
from casmi_eval.chem.parent import UNPARSEABLE
from casmi_eval.io.benchmarks.respelling import respelt, respelt_lists
from casmi_eval.io.fields.values import quoted
from casmi_eval.io.files.members import Member, only_member
from casmi_eval.io.schema import OnSkip, Skipped
from casmi_eval.support import limits
from casmi_eval.support.errors import InputError
from casmi_eval.support.parallel import chunks

_FORM = "{answer's SMILES: [candidates' SMILES]}"
_CANDIDATES = pa.schema([("molecule_id", pa.string()), ("smiles", pa.string())])
_STRUCTURES = pa.schema([("smiles", pa.string())])
_QUERIES_PER_ROW_GROUP = 256
_STRUCTURES_PER_CHUNK = 2**14
_N_BUCKETS = 32
_READ_BYTES = 2**20  # The parser scans an unfinished string anew after each read.


def read_lists(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each key with its list, one at a time."""
    for member in only_member(path, f"Give the one JSON file of {_FORM}."):
        yield from _entries(member)


def _entries(member: Member) -> Iterator[tuple[str, list[str]]]:
    if not member.head_text().lstrip().startswith("{"):
        raise InputError(f"{member.name} does not start as a JSON object in UTF-8. Give {_FORM}.")
    if member.head.startswith(codecs.BOM_UTF8):
        member.stream.read(len(codecs.BOM_UTF8))
    keys: set[str] = set()
    stream = _EntryStream(member)
    events = ijson.basic_parse(stream, buf_size=_READ_BYTES)
    n_whole = 0
    try:
        for event, key in events:
            if event != "map_key":
                continue
            where = stream.where = f"{member.name}, entry {len(keys) + 1}, {quoted(key)}"
            stream.entry_bytes = 0
            if key in keys:
                raise InputError(f"{where}: the key is repeated. Give a structure one list.")
            keys.add(key)
            yield key, _candidates(events, where)
            n_whole += 1
    except (ijson.JSONError, UnicodeDecodeError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{member.name} is cut off or is not valid JSON, after {n_whole} entries ({reason}). Copy it again."
        ) from error


class _EntryStream:
    """Refuses an outsize entry while it is read, before the parser holds all of it."""

    def __init__(self, member: Member) -> None:
        self._stream = member.stream
        self.where = member.name
        self.entry_bytes = 0

    def read(self, size: int) -> bytes:
        if self.entry_bytes > limits.MAX_LINE_BYTES:
            limit = f"{limits.MAX_LINE_BYTES >> 20} MiB"
            raise InputError(f"{self.where}: the entry is longer than the limit of {limit}. Give {_FORM}.")
        data = self._stream.read(size)
        self.entry_bytes += len(data)
        return data


def _candidates(events: Iterator[tuple[str, Any]], where: str) -> list[str]:
    if next(events)[0] != "start_array":
        raise InputError(f"{where}: the value is no list. Give {_FORM}.")
    candidates: list[str] = []
    for event, smiles in events:
        if event == "end_array":
            break
        if event != "string" or not smiles.strip():
            found = "a list or an object" if event.startswith("start") else quoted(str(smiles))
            raise InputError(f"{where}: candidate {len(candidates) + 1} is {found}. Give a SMILES, or remove it.")
        if len(candidates) == limits.MAX_CANDIDATES_PER_MOLECULE:
            raise InputError(f"{where}: more than {limits.MAX_CANDIDATES_PER_MOLECULE:,} candidates. Shorten the list.")
        candidates.append(smiles)
    return candidates


def split_lists(
    path: Path, answers: Collection[str], library: Collection[str], structures: Path, on_skip: OnSkip
) -> dict[str, pa.Array]:
    """The list of each of `answers` that has one. The library's lists, if there are any, go to `structures` as one."""
    lists: dict[str, pa.Array] = {}
    library_spellings = set(map(respelt, library)) - {None}

    def library_candidates() -> Iterator[str]:
        for key, candidates in read_lists(path):
            if key in answers:
                lists[key] = pa.array(candidates, pa.string())
            if key in library or respelt(key) in library_spellings:
                yield from candidates

    # Lists overlap, so each structure is made distinct before the slow respelling, and again after it.
    given = _distinct_chunks(library_candidates(), structures.parent)
    usable = (smiles for chunk in respelt_lists(given) for smiles in chunk if smiles)
    _write_structures(_distinct_chunks(usable, structures.parent), structures)
    if unmatched := set(answers) - lists.keys():
        lists |= _lists_of_other_spellings(path, unmatched)
    return _respelt_and_shuffled(lists, path, on_skip)


def _respelt_and_shuffled(lists: dict[str, pa.Array], path: Path, on_skip: OnSkip) -> dict[str, pa.Array]:
    """Each structure once, in a spelling and an order that depend on nothing but the structures."""
    keys = sorted(lists)
    given = (lists[key].to_pylist() for key in keys)
    shuffled = {}
    for key, spellings in zip(keys, respelt_lists(given), strict=True):
        for smiles, spelling in zip(lists[key].to_pylist(), spellings, strict=True):
            if spelling is None:
                on_skip(Skipped(str(path), "a query's list", UNPARSEABLE, quoted(smiles)))
        shuffled[key] = pa.array(sorted(set(filter(None, spellings)), key=stable_hash), pa.string())
    return shuffled


def _distinct_chunks(structures: Iterable[str], folder: Path) -> Iterator[Sequence[str]]:
    """Each text once, in an order of their own. Millions of them are sorted on disk, a bucket at a time."""
    with TemporaryDirectory(dir=folder) as scratch:
        buckets = [Path(scratch) / str(number) for number in range(_N_BUCKETS)]
        with ExitStack() as stack:
            files = [stack.enter_context(bucket.open("w", encoding="utf-8", newline="\n")) for bucket in buckets]
            for smiles in structures:
                files[len(smiles) % _N_BUCKETS].write(smiles + "\n")
        for bucket in buckets:
            lines = pc.split_pattern(pa.array([bucket.read_text(encoding="utf-8")]), "\n").flatten()
            distinct = lines.filter(pc.not_equal(lines, "")).unique().sort()
            for start in range(0, len(distinct), _STRUCTURES_PER_CHUNK):
                yield distinct.slice(start, _STRUCTURES_PER_CHUNK).to_pylist()


def _write_structures(structures: Iterator[Sequence[str]], path: Path) -> None:
    """Without any, no file is written."""
    first = next(structures, None)
    if first is None:
        return
    with pq.ParquetWriter(path, _STRUCTURES, compression="zstd") as writer:
        for chunk in chain([first], structures):
            writer.write_table(pa.table([chunk], schema=_STRUCTURES))


def _lists_of_other_spellings(path: Path, answers: set[str]) -> dict[str, pa.Array]:
    """Matched by InChIKey14. Where several keys have an answer's, their lists are joined."""
    wanted = {answer: structure_key(answer, "inchikey14") for answer in answers}
    wanted_keys = set(wanted.values())
    found: defaultdict[str | None, set[str]] = defaultdict(set)
    for smiles, candidates in read_lists(path):
        if len(smiles) <= limits.MAX_SMILES_CHARACTERS and (key := structure_key(smiles, "inchikey14")) in wanted_keys:
            found[key].update(candidates)
    return {answer: pa.array(sorted(found[key]), pa.string()) for answer, key in wanted.items() if key in found}


def write_candidates(lists: Mapping[str, pa.Array], path: Path) -> None:
    """`lists` are by molecule id."""
    with pq.ParquetWriter(path, _CANDIDATES, compression="zstd") as writer:
        for ids in chunks(list(lists), _QUERIES_PER_ROW_GROUP):
            owners = pa.concat_arrays([pa.repeat(molecule_id, len(lists[molecule_id])) for molecule_id in ids])
            smiles = pa.concat_arrays([lists[molecule_id] for molecule_id in ids])
            writer.write_table(pa.table([owners, smiles], _CANDIDATES.names))
