"""Other people's models: a submission, a table of scores, or a Python callable."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from casmi_eval.chem.identity import stable_hash
from casmi_eval.errors import InputError
from casmi_eval.evaluation.submission import parse_submission, some_of
from casmi_eval.io.candidates import read_scores
from casmi_eval.parallel import progress
from casmi_eval.ranking.evidence import Columns, pool_rows, row_keys, write_evidence
from casmi_eval.ranking.predict import NO_CANDIDATE, PLACEHOLDER_SMILES, write_ranking
from casmi_eval.retrieval.queries import QuerySet
from casmi_eval.settings import WHOLE, Shard

_SPECTRUM_COLUMNS = ["precursor_mz", "adduct", "polarity", "instrument", "collision_energy_ev", "mzs", "intensities"]
_CANDIDATE_COLUMNS = ["smiles", "formula", "mass_da"]  # A name or an id would tell a panel's class.


def _load(file: Path, function: str) -> Callable[..., Any]:
    sys.path.insert(0, str(file.parent))
    spec = importlib.util.spec_from_file_location(f"outside_{file.stem}", file)
    if spec is None or spec.loader is None:
        raise InputError(f"{file} is not a Python file. Give `scorer` as file.py:function or module:function.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return _attribute(module, function, str(file))


def _attribute(module: object, function: str, where: str) -> Callable[..., Any]:
    if not callable(found := getattr(module, function, None)):
        raise InputError(f"{where} has no function {function!r}. Correct the method's `scorer`.")
    return found


def call_scorer(out: Path, *, queries: Path, pool: Path, scorer: str, file: Path, shard: Shard = WHOLE) -> None:
    """Evidence from `scorer(spectra, candidates)`, called for each molecule that is submitted or reported."""
    target, function = scorer.rsplit(":", 1)
    if target.endswith(".py"):
        score = _load(file, function)
    else:
        sys.path.insert(0, str(Path.cwd()))
        score = _attribute(importlib.import_module(target), function, target)
    molecules = QuerySet.load(queries, shard).for_purpose("queries", "report", "unmatched")
    table = pd.read_parquet(pool / "pool.parquet", columns=["molecule", *_CANDIDATE_COLUMNS])
    parts: list[Columns] = []
    for query in progress(molecules, f"Calling {scorer}", len(molecules)):
        rows = pool_rows(table["molecule"].to_numpy(), query)
        if not len(rows) or not len(query.rows):
            continue
        spectra = molecules.spectra.take(query.rows).select(_SPECTRUM_COLUMNS).to_pandas()
        given = score(spectra, table.iloc[rows][_CANDIDATE_COLUMNS].reset_index(drop=True))
        values = pd.to_numeric(np.ravel(given), errors="coerce").astype(float)
        if len(values) != len(rows) or not np.isfinite(values).all():
            raise InputError(
                f"{scorer}, molecule {query.molecule_id!r}: gave {np.isfinite(values).sum()} finite numbers for "
                f"{len(rows)} candidates. Return one finite score for each, in order."
            )
        parts.append(row_keys(rows, query) | {"outside_score": values})
    write_evidence(out, parts)


def rank_outside(
    out: Path, *, queries: Path, purpose: str, submission: Path | None, scores: Path | None, k: int
) -> None:
    """Take a file's ranking as it is: a repeated or unparseable guess keeps its rank, as in the contest."""
    if submission:
        guesses, rejections = parse_submission(submission, k)
        if rejections:
            raise InputError(rejections[0])
        table = pd.DataFrame(
            [(name, text) for name, texts in guesses.items() for text in texts], columns=["molecule_id", "smiles"]
        )
    else:
        assert scores
        table = read_scores(scores)
        if (joined := table["smiles"].str.contains(";")).any():
            raise InputError(f"{scores}: {table['smiles'][joined].iloc[0]!r} holds a ';'. Give one structure a row.")
        table = table.assign(tiebreak=table["smiles"].map(stable_hash), outside_score=table["score"])
        table = table.sort_values(["score", "tiebreak"], ascending=[False, True])
    ids = QuerySet.load(queries).for_purpose(purpose).molecules["molecule_id"].to_pylist()
    known = table["molecule_id"].isin(ids)
    if not known.any():
        raise InputError(
            f"{submission or scores}: none of its ids is a query's, such as {some_of(ids)}. Predict for these queries."
        )
    absent = pd.DataFrame({"molecule_id": sorted(set(ids) - set(table["molecule_id"]))}, dtype="str")
    ranking = pd.concat(
        [table[known], absent.assign(smiles=PLACEHOLDER_SMILES, fallback=NO_CANDIDATE)], ignore_index=True
    )
    ranking = ranking.iloc[np.argsort(pd.Index(ids).get_indexer(ranking["molecule_id"]), kind="stable")]
    ranking = ranking.assign(rank=ranking.groupby("molecule_id").cumcount() + 1, route="outside")
    write_ranking(out, ranking, ["outside_score"] if scores else [], k)
    (out / "unknown_ids.txt").write_text(
        "".join(f"{name!r}\n" for name in sorted(set(table["molecule_id"][~known]))), "utf-8"
    )
