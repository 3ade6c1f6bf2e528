"""Score a whole set of molecules with one call of a `score_command`."""

from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from casmi_eval.evidence.tables import pool_rows
from casmi_eval.library.contest_layout import contest_columns
from casmi_eval.outside.commands import Surroundings, run_command
from casmi_eval.outside.functions import CANDIDATE_COLUMNS, Scores
from casmi_eval.outside.program import COMMAND_NAME, Program
from casmi_eval.queries.query_set import BLIND, Query, QuerySet
from casmi_eval.support.arrays import Array
from casmi_eval.support.errors import InputError

_KEY = ["molecule_id", "smiles"]
_WANTED = "Write one finite `score` for each row of candidates.parquet, with its `molecule_id` and `smiles` unchanged."


def _opaque(*words: object) -> str:
    return "m" + sha256(repr(words).encode()).hexdigest()[:15]


def _id_of(query: Query) -> str:
    """It tells neither a panel's molecule from another's, nor a control from its molecule."""
    return _opaque(query.molecule_id, query.molecule >= BLIND)


def _write_spectra(path: Path, molecules: QuerySet, queries: list[Query]) -> None:
    ids = [_id_of(query) for query in queries for _ in query.rows]
    spectrum_ids = [_opaque(_id_of(query), place) for query in queries for place in range(len(query.rows))]
    spectra = molecules.spectra.take(np.concatenate([query.rows for query in queries]))
    table = pa.table({"molecule_id": ids, "spectrum_id": spectrum_ids, **contest_columns(spectra)})
    pq.write_table(table.sort_by("spectrum_id"), path)


def _read_scores(path: Path) -> pd.DataFrame:
    if not path.is_file():
        raise InputError(f"`{COMMAND_NAME}` ended without writing the file {{output}}. {_WANTED}")
    try:
        table = pq.read_table(path).to_pandas(ignore_metadata=True)
    except pa.ArrowException as error:
        raise InputError(f"`{COMMAND_NAME}` wrote an {{output}} that is no Parquet file ({error}).") from None
    if missing := [name for name in (*_KEY, "score") if name not in table]:
        raise InputError(f"`{COMMAND_NAME}` wrote no column `{missing[0]}`, but {list(table)}. {_WANTED}")
    return table.astype(dict.fromkeys(_KEY, str))


def _refuse(fault: str, file: str, table: pd.DataFrame, is_faulty: Array) -> None:
    if is_faulty.any():
        row = int(is_faulty.argmax())
        molecule_id, smiles = table[_KEY].iloc[row]
        raise InputError(
            f"`{COMMAND_NAME}` {fault}, in {is_faulty.sum():,} of {len(table):,} rows. The first is row {row + 1} of "
            f"{file}: molecule_id {molecule_id}, smiles {smiles}. {_WANTED}"
        )


def _by_candidate(scores: pd.DataFrame, asked: pd.DataFrame) -> pd.Series:
    given, wanted = pd.MultiIndex.from_frame(scores[_KEY]), pd.MultiIndex.from_frame(asked[_KEY])
    values = pd.to_numeric(scores["score"], errors="coerce").to_numpy(float, na_value=np.nan)
    _refuse("gave a score that is no finite number", "its output", scores, ~np.isfinite(values))
    _refuse("repeated a candidate", "its output", scores, given.duplicated())
    _refuse("scored an unknown candidate", "its output", scores, ~given.isin(wanted))
    _refuse("left a score missing", "candidates.parquet", asked, ~wanted.isin(given))
    return pd.Series(values, given)


def score_batch(program: Program, molecules: QuerySet, pool: pd.DataFrame, surroundings: Surroundings) -> Scores:
    owners, is_generated = pool["molecule"].to_numpy(), (pool["origin"] == "generated").to_numpy(bool)
    pools = [(query, pool_rows(owners, is_generated, query)) for query in molecules if len(query.rows)]
    pools = [(query, rows) for query, rows in pools if len(rows)]
    if not pools:
        return []
    sizes = [len(rows) for _, rows in pools]
    candidates = pool.iloc[np.concatenate([rows for _, rows in pools])][CANDIDATE_COLUMNS]
    candidates.insert(0, "molecule_id", np.repeat([_id_of(query) for query, _ in pools], sizes))
    asked = candidates.drop_duplicates(_KEY)
    asked = asked.iloc[pd.util.hash_pandas_object(asked[_KEY], index=False).to_numpy().argsort()]
    with TemporaryDirectory(prefix="casmi-eval-", dir=surroundings.scratch) as scratch:
        paths = {"input": Path(scratch, "input"), "output": Path(scratch, "scores.parquet")}
        paths["input"].mkdir()
        asked.to_parquet(paths["input"] / "candidates.parquet", index=False)
        _write_spectra(paths["input"] / "spectra.parquet", molecules, [query for query, _ in pools])
        if program.trained:
            paths["model"] = program.trained
        run_command(COMMAND_NAME, str(program.command), paths, surroundings, program.frozen_files)
        scores = _by_candidate(_read_scores(paths["output"]), asked)
    values = np.split(scores[pd.MultiIndex.from_frame(candidates[_KEY])].to_numpy(), np.cumsum(sizes)[:-1])
    return [(query, rows, own) for (query, rows), own in zip(pools, values, strict=True)]
