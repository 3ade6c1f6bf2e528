"""A MassSpecGym-style file of candidates, `{answer: [candidates]}`, whose keys and order give the answers away."""

import codecs
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import ijson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from casmi_eval.chem.identity.keys import stable_hash, structure_key
from casmi_eval.io.fields.values import quoted
from casmi_eval.io.files.members import Member, only_member
from casmi_eval.support import limits
from casmi_eval.support.errors import InputError
from casmi_eval.support.parallel import chunks

_FORM = "{answer's SMILES: [candidates' SMILES]}"
_CANDIDATES = pa.schema([("molecule_id", pa.string()), ("smiles", pa.string())])
_STRUCTURES = pa.schema([("smiles", pa.string())])
_QUERIES_PER_ROW_GROUP = 256
_ROWS_PER_ROW_GROUP = 2**16
_N_BUCKETS = 32  # Millions of structures are sorted a bucket at a time.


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
    try:
        for key, candidates in ijson.kvitems(member.stream, ""):
            where = f"{member.name}, entry {len(keys) + 1}, {quoted(key)}"
            if key in keys:
                raise InputError(f"{where}: the key is repeated. Give a structure one list.")
            keys.add(key)
            yield key, _checked(candidates, where)
    except (ijson.JSONError, UnicodeDecodeError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{member.name} is cut off or is not valid JSON, after {len(keys)} entries ({reason}). Copy it again."
        ) from error


def _checked(candidates: object, where: str) -> list[str]:
    if not isinstance(candidates, list):
        raise InputError(f"{where}: the value is no list. Give {_FORM}.")
    if len(candidates) > limits.MAX_CANDIDATES_PER_MOLECULE:
        raise InputError(f"{where}: more than {limits.MAX_CANDIDATES_PER_MOLECULE:,} candidates. Shorten the list.")
    for number, smiles in enumerate(candidates, 1):
        if not isinstance(smiles, str) or not smiles.strip():
            raise InputError(f"{where}: candidate {number} is {quoted(str(smiles))}. Give a SMILES, or remove it.")
    return candidates


def _shuffled(candidates: Iterable[str]) -> pa.Array:
    """Each once, in an order that depends neither on the given one nor on how the answer is spelt."""
    return pa.array(sorted(set(candidates), key=stable_hash), pa.string())


def split_lists(
    path: Path, answers: Collection[str], library: Collection[str], structures: Path
) -> dict[str, pa.Array]:
    """The list of each of `answers` that has one. The library's lists, if there are any, go to `structures` as one."""
    lists: dict[str, pa.Array] = {}
    with TemporaryDirectory(dir=structures.parent) as scratch:
        buckets = [Path(scratch) / str(number) for number in range(_N_BUCKETS)]
        with ExitStack() as stack:
            files = [stack.enter_context(bucket.open("w", encoding="utf-8", newline="\n")) for bucket in buckets]
            for key, candidates in read_lists(path):
                if key in answers:
                    lists[key] = _shuffled(candidates)
                if key in library:
                    for smiles in candidates:
                        files[len(smiles) % _N_BUCKETS].write(smiles + "\n")
        if any(bucket.stat().st_size for bucket in buckets):
            _write_structures(buckets, structures)
    if unmatched := set(answers) - lists.keys():
        lists |= _lists_of_other_spellings(path, unmatched)
    return lists


def _write_structures(buckets: list[Path], path: Path) -> None:
    with pq.ParquetWriter(path, _STRUCTURES, compression="zstd") as writer:
        for bucket in buckets:
            lines = pc.split_pattern(pa.array([bucket.read_text(encoding="utf-8")]), "\n").flatten()
            distinct = lines.filter(pc.not_equal(lines, "")).unique().sort()
            if len(distinct):
                writer.write_table(pa.table([distinct], _STRUCTURES.names), _ROWS_PER_ROW_GROUP)


def _lists_of_other_spellings(path: Path, answers: set[str]) -> dict[str, pa.Array]:
    """Matched by InChIKey14. Where several keys have an answer's, their lists are joined."""
    wanted = {answer: structure_key(answer, "inchikey14") for answer in answers}
    wanted_keys = set(wanted.values())
    found: defaultdict[str | None, set[str]] = defaultdict(set)
    for smiles, candidates in read_lists(path):
        if len(smiles) <= limits.MAX_SMILES_CHARACTERS and (key := structure_key(smiles, "inchikey14")) in wanted_keys:
            found[key].update(candidates)
    return {answer: _shuffled(found[key]) for answer, key in wanted.items() if key in found}


def write_candidates(lists: Mapping[str, pa.Array], path: Path) -> None:
    """`lists` are by molecule id."""
    with pq.ParquetWriter(path, _CANDIDATES, compression="zstd") as writer:
        for ids in chunks(list(lists), _QUERIES_PER_ROW_GROUP):
            owners = pa.concat_arrays([pa.repeat(molecule_id, len(lists[molecule_id])) for molecule_id in ids])
            smiles = pa.concat_arrays([lists[molecule_id] for molecule_id in ids])
            writer.write_table(pa.table([owners, smiles], _CANDIDATES.names))
