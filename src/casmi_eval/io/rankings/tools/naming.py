"""Which of the names that a tool gives its queries are the molecules' ids.

One source of names holds for a whole result, and only the ids decide on it, never the answers.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from casmi_eval.io.fields.ids import normal_id
from casmi_eval.io.fields.values import quoted
from casmi_eval.io.files.members import UNDECODED_BYTE, without_packing
from casmi_eval.io.rankings.tools.hits import OWN_ID, POSITION, SIRIUS_NAME, Names
from casmi_eval.support.errors import InputError

_FILE_NAME, _FOLDER_NAME = "the file's name", "the folder's name"
_WORD_BREAK = re.compile(r"[_\s-]+")
_ONE_NUMBER = re.compile(r"\D+(\d+)\D*")


class Query(NamedTuple):
    file: str
    names: Names


class _Naming(NamedTuple):
    source: str
    ids: list[str]  # of each query

    @property
    def is_distinct(self) -> bool:
        return len(set(self.ids)) == len(self.ids)


def molecule_ids(lines: dict[Query, int], known_ids: Collection[str]) -> tuple[dict[Query, str], list[str]]:
    """Each query's id, and a warning unless that is its plain name. `lines` tells where each query starts."""
    queries, known = list(lines), set(known_ids)
    offered = _offered_namings(queries)
    whole = [naming for naming in offered if all(naming.ids)]
    if not whole:
        nameless = queries[offered[0].ids.index("")]
        raise InputError(
            f"{nameless.file}, line {lines[nameless]}: the query has no id in {offered[0].source}. "
            "Fill it in, or add a column molecule_id."
        )
    parts = [part for naming in whole for part in _parts(naming)] if known else []
    parts.sort(key=lambda part: -len(known.intersection(part.ids)))
    # Of equals, `max` takes the first, the most trusted. To count matches would favour running numbers.
    best = max([*whole, *parts], key=lambda naming: (not known.isdisjoint(naming.ids), naming.is_distinct))
    if not best.is_distinct:
        raise _shared_id(best, lines)
    for query, molecule_id in zip(queries, best.ids, strict=True):
        if UNDECODED_BYTE.search(molecule_id):
            raise InputError(f"{query.file}: the id {quoted(molecule_id)} is not UTF-8. Save the file as UTF-8.")
    is_plain = best is offered[0] or (best.source == _FOLDER_NAME and offered[0].source == _FILE_NAME)
    warnings = []
    if POSITION in best.source or not is_plain:
        warnings.append(
            f"each query's id is taken from {best.source}, such as {quoted(best.ids[0])}. "
            "If that is not its id, add a column molecule_id or rename the files"
        )
    return dict(zip(queries, best.ids, strict=True)), warnings


def _offered_namings(queries: list[Query]) -> list[_Naming]:
    """The most trusted first. A file's name can stand only for the one query that it holds."""
    given = [dict(query.names) for query in queries]
    sources = list(dict.fromkeys(source for names in given for source in names))
    sources = [OWN_ID] if OWN_ID in sources else sources
    of_content = [_naming(source, [names.get(source, "") for names in given]) for source in sources]
    if OWN_ID in sources or len({query.file for query in queries}) < len(queries):
        return of_content
    of_files = [_naming(_FILE_NAME, [without_packing(query.file).stem for query in queries])]
    if SIRIUS_NAME not in sources:
        of_files.append(_naming(_FOLDER_NAME, [Path(query.file).absolute().parent.name for query in queries]))
    return of_files if sources == [POSITION] and len(queries) > 1 else [*of_content, *of_files]


def _naming(source: str, names: Sequence[str]) -> _Naming:
    return _Naming(source, [normal_id(name) or "" for name in names])


def _parts(naming: _Naming) -> Iterator[_Naming]:
    """Tools and scripts wrap an id in words, as in `0_input_11`, `11_result` and `results11`."""
    if naming.source == OWN_ID:
        return
    names = naming.ids
    breaks = [list(_WORD_BREAK.finditer(name)) for name in names]
    cuts: list[list[str]] = []
    for count in range(min(map(len, breaks))):
        from_start, from_end = [own[count] for own in breaks], [own[-1 - count] for own in breaks]
        cuts += [[at.string[at.end() :] for at in places] for places in (from_start, from_end)]
        # A name's start is its id only before an ending that all share. Else it may be a running number.
        if naming.source != SIRIUS_NAME and len({at.string[at.start() :] for at in from_end}) == 1:
            cuts.append([at.string[: at.start()] for at in from_end])
    cuts.append([found[1] if (found := _ONE_NUMBER.fullmatch(name)) else "" for name in names])
    for cut in cuts:
        part = _naming(f"a part of {naming.source}", cut)
        if all(part.ids) and part.is_distinct:
            yield part


def _shared_id(naming: _Naming, lines: dict[Query, int]) -> InputError:
    [(shared, _)] = Counter(naming.ids).most_common(1)
    first, second, *_ = (query for query, own in zip(lines, naming.ids, strict=True) if own == shared)
    return InputError(
        f"{first.file}, line {lines[first]}, and {second.file}, line {lines[second]}, are two queries with the id "
        f"{quoted(shared)} in {naming.source}. Give one result for each molecule, or add a column molecule_id."
    )
