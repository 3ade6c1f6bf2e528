"""Evidence from an outside model: its score for each candidate."""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.candidates.tables import POOL_FILE
from casmi_eval.evidence.columns import outside_column
from casmi_eval.evidence.tables import Evidence, row_keys
from casmi_eval.library.library import Library, LibraryFolders
from casmi_eval.outside.batches import score_batch
from casmi_eval.outside.commands import Surroundings, note_named_files
from casmi_eval.outside.functions import CANDIDATE_COLUMNS, Scores, ScoringFunction
from casmi_eval.outside.own_code import mentioned_paths, texts_in
from casmi_eval.outside.program import Program
from casmi_eval.outside.read_files import ReadFiles
from casmi_eval.outside.tracing import Tracer
from casmi_eval.queries.failures import Failure
from casmi_eval.queries.query_set import BLIND, QuerySet
from casmi_eval.settings import WHOLE, Shard
from casmi_eval.support.steps import Record, Resources, step

UNSEEN_FILE = "unseen.npy"


def _evidence(scores: Scores, number: int) -> Evidence:
    name = outside_column(number)
    parts = [own for own in scores if not isinstance(own, Failure)]
    failures = [own for own in scores if isinstance(own, Failure)]
    columns = [row_keys(rows, query) | {name: values} for query, rows, values in parts]
    return Evidence.of(columns, {name: "score"}, failures)


class OutsideScorer:
    """For a predictor. A function is loaded once, and a command is started for each batch."""

    def __init__(self, program: Program, number: int) -> None:
        self._program, self._number = program, number
        self._function = ScoringFunction(program) if program.scorer else None

    def evidence(self, molecules: QuerySet, pool: pd.DataFrame, library: Library, threads: int) -> Evidence:
        molecules = molecules.without_borrowed()
        if self._function:
            return _evidence(self._function.score(molecules, pool, library, nullcontext), self._number)
        return _evidence(score_batch(self._program, molecules, pool, Surroundings(threads, log=None)), self._number)


class CalledOn(Record):
    """Which molecules a model gets: those with one of `purposes`, and the panel's that it never saw."""

    queries: Path
    pool: Path
    purposes: list[str]
    unseen: Path | None
    shard: Shard = WHOLE

    def molecules(self) -> QuerySet:
        everyone = QuerySet.load(self.queries, self.shard).without_borrowed()
        unseen = np.load(self.unseen / UNSEEN_FILE) if self.unseen else []
        is_asked = np.isin(everyone.molecules["purpose"].to_pylist(), self.purposes)
        return everyone.where(is_asked | np.isin(everyone.numbers % BLIND, unseen))


def _traced(program: Program, molecules: QuerySet, pool: pd.DataFrame, library: Library, files: ReadFiles) -> Scores:
    function = ScoringFunction(program)
    tracer = Tracer(files, function.folder)
    with tracer.tracing():
        scores = function.score(molecules, pool, library, tracer.following_calls)
    files.read.update(function.own_files())
    files.suspect([*map(Path, texts_in(program.options)), *mentioned_paths(function.own_files())], [function.folder])
    return scores


@step("outside_evidence", Resources(4000))
def call_outside_model(
    out: Path,
    *,
    called_on: CalledOn,
    program: Program,
    number: int,
    sources: LibraryFolders,
    threads: int = 1,
    log: Path | None = None,
) -> None:
    """`number` is the program's place among the method's."""
    molecules, files = called_on.molecules(), ReadFiles()
    pool = pd.read_parquet(called_on.pool / POOL_FILE, columns=["molecule", "origin", "structure", *CANDIDATE_COLUMNS])
    if program.command:
        scores = score_batch(program, molecules, pool, Surroundings(threads, log, scratch=out))
        note_named_files(program.command, files)
    else:
        scores = _traced(program, molecules, pool, sources.open_library(), files)
    _evidence(scores, number).save(out)
    files.save(out, program.watch)
