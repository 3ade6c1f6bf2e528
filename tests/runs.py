"""Read what a run wrote, and write variants of the example's files."""

import json
from copy import deepcopy

import pandas as pd

from casmi_eval.engine.local import make
from casmi_eval.io.files.spreadsheet import read_spreadsheet

# Other queries then meet the panels that the session has made already.
SAME_PANELS = {"tune_like": "example:test.parquet"}


def record(folder, name):
    return json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))


def table(path):
    return pd.read_csv(path, dtype={"molecule_id": str}, keep_default_na=False)


def molecules(folder):
    return read_spreadsheet(folder / "molecules.csv", ["molecule_id", "fallback"]).set_index("molecule_id")


def submission(method, threads=1):
    return (make(method.ranking, threads) / "submission.csv").read_bytes()


def guesses(folder):
    return table(folder / "submission.csv").set_index("molecule_id")["smiles"].str.split(";").to_dict()


def saved(frame, path):
    frame.to_parquet(path, index=False) if path.suffix == ".parquet" else frame.to_csv(path, index=False)
    return str(path)


def contest(folder, spectra, solution):
    """Config for these queries and answers."""
    files = {"queries": saved(spectra, folder / "test.parquet"), "solution": saved(solution, folder / "solution.csv")}
    return files | SAME_PANELS


def rules(step):
    return {before.rule for before in step.lineage()}


def new_rules(old, new):
    """The rules that must run for `new` once `old` is finished."""
    done = {step.folder for step in old.lineage()}
    return {step.rule for step in new.lineage() if step.folder not in done}


def warned(folder, words):
    return any(words in warning for warning in record(folder, "findings")["warnings"])


def changed_arguments(job, **changes):
    """A job's arguments with these values, whether they stand alone or in a record."""
    arguments = deepcopy(job.arguments)
    for name, value in changes.items():
        (holder,) = (own for own in (arguments, *arguments.values()) if isinstance(own, dict) and name in own)
        holder[name] = value
    return arguments
