"""The steps that list formulas by shard, train their ranking, and rank those of a whole query set."""

from pathlib import Path

import pandas as pd

from casmi_eval.fragments.formulas.listing import list_formulas
from casmi_eval.fragments.formulas.model import FormulaModel
from casmi_eval.fragments.formulas.ranking import rank_listed
from casmi_eval.fragments.formulas.training import fit_formulas, known_compositions
from casmi_eval.queries.failures import read_failures, stop_if_many, write_failures
from casmi_eval.queries.found_formulas import FORMULAS_FILE
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.search.masked import SourceFolders
from casmi_eval.settings import WHOLE, Peaks, Pool, Shard
from casmi_eval.support.draws import Draws
from casmi_eval.support.steps import Resources, step

LISTED_FILE = "listed.parquet"
_ANSWERS_FILE = "answers.parquet"  # of a panel


def _read_listed(shards: list[Path]) -> pd.DataFrame:
    return pd.concat([pd.read_parquet(shard / LISTED_FILE) for shard in shards], ignore_index=True)


@step("enumerate_formulas", Resources(1500, threads="all"))
def enumerate_formulas(
    out: Path, *, queries: Path, pool: Pool, peaks: Peaks, shard: Shard = WHOLE, threads: int = 1
) -> None:
    molecules = QuerySet.load(queries, shard)
    listed, failures = list_formulas(molecules, CleanedQueries(molecules, peaks), pool, threads)
    listed.to_parquet(out / LISTED_FILE, index=False)
    write_failures(out, failures)


@step("train_formulas", Resources(2000, per_database_mb=1))
def train_formulas(
    out: Path, *, panel: Path, listed: list[Path], sources: SourceFolders, pool: Pool, seed: int
) -> None:
    """`panel` is the folder of the panels, with their answers. `listed` are the shards of its formulas."""
    everyone = QuerySet.load(panel)
    stop_if_many(read_failures(*listed), everyone.n_real, is_panel=True)
    # Those that only train the ranker are left out, since whether they are drawn depends on a run's other methods.
    table = pd.read_parquet(panel / _ANSWERS_FILE).set_index("molecule").query("purpose != 'train'")
    molecules, answers = everyone.among(table.index), table["smiles"]
    structures = pd.read_parquet(sources.catalog / "structures.parquet", columns=["smiles", "formula"])
    formulas = answers[~table["is_foreign"]].map(structures.drop_duplicates("smiles").set_index("smiles")["formula"])
    known = known_compositions(structures, sources.open_database(), molecules, answers, Draws(seed))
    fit_formulas(_read_listed(listed), everyone, formulas, known, max(pool.tolerances_ppm), seed).save(out)


@step("rank_formulas", Resources(2000))
def rank_formulas(
    out: Path, *, queries: Path, listed: list[Path], model: Path, pool: Pool, follows_the_batch: bool
) -> None:
    """Write the formulas, the mass error and all shards' failures. Each purpose of the panels is a batch of its own."""
    molecules, table, fitted = QuerySet.load(queries), _read_listed(listed), FormulaModel.load(model)
    batches = []
    for purpose in dict.fromkeys(molecules.molecules["purpose"].to_pylist() or ["queries"]):
        own = table[table["molecule"].isin(molecules.for_purpose(purpose).numbers)]
        batches.append(
            rank_listed(own, molecules, fitted, max(pool.tolerances_ppm), follows_the_batch=follows_the_batch)
        )
    pd.concat([batch.table for batch in batches]).to_parquet(out / FORMULAS_FILE, index=False)
    batches[0].mass_error.save(out)
    write_failures(out, read_failures(*listed))
