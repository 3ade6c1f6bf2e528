"""The spectra of a MassSpecGym-style table or MGF, parted by their fold."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from casmi_eval.chem.identity.keys import has_key
from casmi_eval.io.benchmarks.respelling import respelt
from casmi_eval.io.fields import keys as fields
from casmi_eval.io.fields.grouping import Origin
from casmi_eval.io.fields.ids import normal_id
from casmi_eval.io.fields.values import quoted
from casmi_eval.io.files.members import Member, only_member
from casmi_eval.io.schema import OnSkip
from casmi_eval.io.spectra.formats import format_of
from casmi_eval.io.spectra.record import Record
from casmi_eval.io.spectra.settle import Request, Settler, batches
from casmi_eval.io.spectra.survey import Survey
from casmi_eval.support import limits
from casmi_eval.support.errors import InputError

_FOLDS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
# By the contest's name for each. Nothing else reaches prediction: a formula or a name would tell of the answer.
_MEASURED = {
    "ms2_mzs": "mzs",
    "ms2_normalized_intensities": "intensities",
    "adduct": "adduct",
    "instrument_type": "instrument",
    "precursor_mz": "precursor_mz",
    "collision_energy_ev": "collision_energy_ev",
}
_LIBRARY = {"spectrum_id": "spectrum_id", "normalized_smiles": "smiles", "ingest_lib": "source", **_MEASURED}
_QUERIES = {"molecule_id": "molecule_id", "spectrum_id": "molecule_id", **_MEASURED}


class Answer(NamedTuple):
    smiles: str  # as given, which is how the candidates' keys spell it
    line: int

    @property
    def respelt(self) -> str:
        return respelt(self.smiles) or self.smiles


@dataclass
class Folds:
    answers: dict[str, Answer] = field(default_factory=dict)  # by query id; an unreadable spectrum's too
    library_structures: set[str] = field(default_factory=set)
    n_library_spectra: int = 0
    n_readable_queries: int = 0
    n_other_fold: int = 0


def write_folds(path: Path, fold: str, library: Path, queries: Path, on_skip: OnSkip) -> Folds:
    """Stream the train fold to `library`, and write `fold` to `queries` without its labels."""
    advice = "Give the one table or MGF with all folds."
    if path.is_dir():
        raise InputError(f"{path} is a folder. {advice}")
    [folds] = [_Splitter(member, fold, on_skip).write(library, queries) for member in only_member(path, advice)]
    for name, count in (("train", folds.n_library_spectra), (fold, folds.n_readable_queries)):
        if not count:
            raise InputError(f"{path} has no readable spectrum of the fold {name}. `casmi-eval inspect` shows why.")
    return folds


class _Splitter:
    def __init__(self, member: Member, fold: str, on_skip: OnSkip) -> None:
        self._member, self._fold, self._on_skip = member, fold, on_skip
        self._folds = Folds()
        self._queries: list[Record] = []
        self._lines: dict[str, int] = {}  # by identifier

    def write(self, library: Path, queries: Path) -> Folds:
        origin = Origin(self._member.name, self._member.plain_name.stem)
        survey = Survey(lambda: [(origin.name, self._queries)])  # Only the queries are held for a second reading.
        settler = Settler("train", Survey(list), Request("library", self._on_skip))
        tables = map(_with_respelt_labels, batches(settler.rows(self._library_records(), origin)))
        self._folds.n_library_spectra = _write(tables, _LIBRARY, library)
        settler = Settler(self._fold, survey, Request("queries", self._on_skip, group_by="identifier"))
        self._folds.n_readable_queries = _write(batches(settler.rows(self._queries, origin)), _QUERIES, queries)
        return self._folds

    def _library_records(self) -> Iterator[Record]:
        """The queries are put aside on the way."""
        kind = None if self._member.is_parquet else format_of(self._member)
        if kind is None:
            raise InputError(
                f"{self._member.name} is neither MGF nor a text table with the columns mzs and intensities. "
                "Give the benchmark's TSV or MGF file."
            )
        for record in kind.read(self._member):
            fold, identifier = self._fold_of(record), self._identifier_of(record)
            if fold == "train":
                self._folds.library_structures.add(record.get(fields.STRUCTURE_KEYS) or "")
                yield record
            elif fold == self._fold:
                self._folds.answers[identifier] = self._take_answer(record)
                self._queries.append(record)
            else:
                self._folds.n_other_fold += 1

    def _error(self, record: Record, fault: str) -> InputError:
        return InputError(f"{self._member.name}, line {record.line}: {fault}.")

    def _fold_of(self, record: Record) -> str:
        """A row of no known fold may be a query, and to skip it would flatter the score."""
        text = record.get(["fold"])
        if text is None:
            raise self._error(record, str(record.fault or "there is no fold. Give each spectrum train, val or test"))
        if text.lower() not in _FOLDS:
            raise self._error(record, f"the fold is {quoted(text)}. Write train, val or test")
        return _FOLDS[text.lower()]

    def _identifier_of(self, record: Record) -> str:
        identifier = normal_id(record.fields.get("identifier"))
        if identifier is None:
            raise self._error(record, "there is no identifier. Give each spectrum its own")
        if identifier in self._lines:
            repeated = f"the identifier {quoted(identifier)} is repeated from line {self._lines[identifier]}"
            raise self._error(record, f"{repeated}. Give each spectrum its own")
        self._lines[identifier] = record.line
        return identifier

    def _take_answer(self, record: Record) -> Answer:
        smiles = fields.label_of(record)[0] or ""
        if len(smiles) > limits.MAX_SMILES_CHARACTERS or not has_key(smiles):
            given = record.get(fields.STRUCTURE_KEYS) or ""
            raise self._error(record, f"the query's smiles, {quoted(given)}, is no structure with an InChI. Correct it")
        for key in fields.STRUCTURE_KEYS:
            record.fields.pop(key, None)
        return Answer(smiles, record.line)


def _with_respelt_labels(table: pa.Table) -> pa.Table:
    """A label that is no SMILES stays, for the run to report."""
    labels = [respelt(smiles) or smiles for smiles in table["smiles"].to_pylist()]
    return table.set_column(table.column_names.index("smiles"), "smiles", pa.array(labels, pa.string()))


def _write(tables: Iterable[pa.Table], columns: dict[str, str], path: Path) -> int:
    """Returns the number of rows. Without any, no file is written."""
    writer, n_rows = None, 0
    try:
        for table in tables:
            mode = pc.if_else(pc.greater(table["polarity"], 0), "positive", "negative")
            renamed = pa.table({**{name: table[ours] for name, ours in columns.items()}, "ionization_mode": mode})
            writer = writer or pq.ParquetWriter(path, renamed.schema, compression="zstd")
            writer.write_table(renamed)
            n_rows += len(table)
    finally:
        if writer is not None:
            writer.close()
    return n_rows
