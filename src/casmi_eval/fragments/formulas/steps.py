"""The steps that list formulas by shard, train their ranking, and rank those of a whole query set."""

from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.fragments.formulas.listing import list_formulas
from casmi_eval.fragments.formulas.model import FormulaModel
from casmi_eval.fragments.formulas.ranking import rank_listed
from casmi_eval.fragments.formulas.training import fit_formulas, known_compositions
from casmi_eval.queries.failures import read_failures, stop_if_many, write_failures
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.search.masked import SourceFolders
from casmi_eval.settings import WHOLE, Peaks, Pool, Shard

LISTED_FILE, FORMULAS_FILE = "listed.parquet", "formulas.parquet"
_ANSWERS_FILE = "answers.parquet"  # of a panel


def _read_listed(shards: list[Path]) -> pd.DataFrame:
    return pd.concat([pd.read_parquet(shard / LISTED_FILE) for shard in shards], ignore_index=True)


def enumerate_formulas(
    out: Path, *, queries: Path, pool: Pool, peaks: Peaks, shard: Shard = WHOLE, threads: int = 1
) -> None:
    molecules = QuerySet.load(queries, shard)
    listed, failures = list_formulas(molecules, CleanedQueries(molecules, peaks), pool, threads)
    listed.to_parquet(out / LISTED_FILE, index=False)
    write_failures(out, failures)


def train_formulas(
    out: Path, *, panel: Path, listed: list[Path], sources: SourceFolders, pool: Pool, seed: int
) -> None:
    """`panel` is the folder of the panels, with their answers. `listed` are the shards of its formulas."""
    molecules = QuerySet.load(panel)
    stop_if_many(read_failures(*listed), molecules.n_real, is_panel=True)
    answers = pd.read_parquet(panel / _ANSWERS_FILE).set_index("molecule")["smiles"]
    structures = pd.read_parquet(sources.catalog / "structures.parquet", columns=["smiles", "formula"])
    formulas = answers.map(structures.drop_duplicates("smiles").set_index("smiles")["formula"])
    known = known_compositions(structures, sources.open_database(), molecules, answers, np.random.default_rng(seed))
    fit_formulas(_read_listed(listed), molecules, formulas, known, max(pool.tolerances_ppm), seed).save(out)


def rank_formulas(out: Path, *, queries: Path, listed: list[Path], model: Path | None, pool: Pool) -> None:
    """Write the formulas, the mass error and all shards' failures. Without `model`, use fixed weights."""
    fitted = FormulaModel.load(model) if model else FormulaModel.untrained()
    ranked = rank_listed(_read_listed(listed), QuerySet.load(queries), fitted, max(pool.tolerances_ppm))
    ranked.table.to_parquet(out / FORMULAS_FILE, index=False)
    ranked.mass_error.save(out)
    write_failures(out, read_failures(*listed))
