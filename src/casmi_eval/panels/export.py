"""The reported panel as a contest of its own, for an outside model to train and predict on."""

import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from casmi_eval.database.database import Database
from casmi_eval.library.contest_layout import contest_columns, write_library
from casmi_eval.library.library import Library
from casmi_eval.panels.tables import read_answers
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.support.errors import InputError
from casmi_eval.support.steps import Resources, step


@step("write_panel", Resources(2000, per_library_mb=0.3))
def export_panel(
    out: Path, *, panel: Path, library: list[Path], catalog: Path, index: Path, database: list[Path]
) -> None:
    """One library cannot mask by query, so it lacks all that any reported molecule hides."""
    prepared, queries = Library(catalog, index), QuerySet.load(panel).for_purpose("report")
    if not len(queries):
        raise InputError("library: too small to hold out a panel. It needs spectra of some tens of structures.")
    none = [np.zeros(0, np.int64)]
    hidden = np.unique(np.concatenate(none + [query.mask(prepared) for query in queries]))
    write_library(out / "train.parquet", library, prepared, hidden)
    ids = {name: queries.spectra[name] for name in ("molecule_id", "spectrum_id")}
    pq.write_table(pa.table(ids | contest_columns(queries.spectra)), out / "test.parquet")
    answers = read_answers(panel, "report")
    # Another molecule's mask, such as its scaffold, may take all references of a molecule of class 1.
    with_references = prepared.structures["smiles"].iloc[
        np.unique(prepared.structure_of[prepared.visible_spectra_of(np.arange(len(prepared.structures)), hidden)])
    ]
    classes = answers["novelty_class"].astype("Int64")
    answers["novelty_class"] = classes.mask((classes == 1) & ~answers["smiles"].isin(with_references))
    answers[["molecule_id", "smiles", "novelty_class"]].to_csv(out / "solution.csv", index=False)
    hidden_rows = pa.array(np.concatenate(none + [query.hidden_rows for query in queries]))
    schema = pa.schema([("identifier", pa.string()), ("canonical_smiles", pa.string())])
    with gzip.GzipFile(out / "structures.csv.gz", "wb", mtime=0) as file, pyarrow.csv.CSVWriter(file, schema) as writer:
        for run in Database(database).runs:
            kept = run.filter(pc.invert(pc.is_in(run["row"], hidden_rows)))
            writer.write_table(pa.table([kept["database_id"], kept["smiles"]], schema=schema))
