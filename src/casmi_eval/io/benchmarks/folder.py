"""A MassSpecGym-style benchmark as a contest folder, with a config that runs it."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import yaml

from casmi_eval.io.benchmarks.candidates import read_lists, split_lists, write_candidates
from casmi_eval.io.benchmarks.spectra import Folds, write_folds
from casmi_eval.io.contest import write_submission
from casmi_eval.io.fields.values import quoted
from casmi_eval.io.files.spreadsheet import write_spreadsheet
from casmi_eval.io.schema import OnSkip, Skipped
from casmi_eval.locations import OWN_CONFIG
from casmi_eval.support.errors import InputError

FORMAT_VERSION = 1
# By the config's key.
_INPUTS = {
    "library": "train.parquet",
    "structures": "structures.parquet",
    "queries": "test.parquet",
    "candidates": "candidates.parquet",
    "solution": "solution.csv",
}
_SKIPPED_FILE, _COUNTS_FILE = "skipped.csv", "import.json"
_FILES = (*_INPUTS.values(), _SKIPPED_FILE, _COUNTS_FILE, OWN_CONFIG)  # The config comes last, once all is there.
_CONFIG_COMMENT = "# Written by casmi-eval import-benchmark. If this folder moves, change data_dir.\n"


@dataclass(frozen=True)
class Counts:
    n_library_spectra: int
    n_queries: int
    n_answers: int
    n_other_fold: int
    n_unreadable_queries: int
    n_candidates: int
    n_queries_without_list: int
    n_skipped: int

    def warnings(self) -> list[str]:
        applies = {
            f"{self.n_skipped:,} records were skipped or kept with a doubt; see {_SKIPPED_FILE}": self.n_skipped,
            f"{self.n_unreadable_queries:,} queries are unreadable; each scores 0": self.n_unreadable_queries,
            f"{self.n_queries_without_list:,} queries have no candidates; each scores 0": self.n_queries_without_list,
            "without --candidates, pools hold only the library's structures: set `structures`": not self.n_candidates,
        }
        return [warning for warning, holds in applies.items() if holds]


def import_benchmark(table: Path, candidates: Path | None, out: Path, *, fold: str = "test") -> Counts:
    """Files appear in `out` only once all are made, and never in place of others."""
    for name in _FILES:
        if os.path.lexists(out / name):
            raise InputError(f"{out / name} is already there, and was left as it is. Give another folder as --out.")
    # Before the long work on the spectra.
    if candidates is not None and next(read_lists(candidates), None) is None:
        raise InputError(f"{candidates} holds no list of candidates.")
    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        with TemporaryDirectory(prefix=".partial-", dir=out) as scratch:
            draft = Path(scratch)
            counts = _fill(draft, table, candidates, fold)
            _write_config(draft, out)
            for name in _FILES:
                if (draft / name).exists():
                    (draft / name).rename(out / name)
    finally:
        if is_new and not any(out.iterdir()):
            out.rmdir()
    return counts


def _fill(folder: Path, table: Path, candidates: Path | None, fold: str) -> Counts:
    skipped: list[Skipped] = []
    folds = write_folds(table, fold, folder / _INPUTS["library"], folder / _INPUTS["queries"], skipped.append)
    write_submission({name: [answer.respelt] for name, answer in folds.answers.items()}, folder / _INPUTS["solution"])
    sizes = {} if candidates is None else _write_lists(folder, candidates, folds, skipped.append)
    unlisted = [name for name, size in sizes.items() if not size]
    for name in unlisted:
        skipped.append(Skipped(str(table), f"line {folds.answers[name].line}", "no candidates", "", name))
    write_spreadsheet(pd.DataFrame(skipped, columns=list(Skipped._fields)), folder / _SKIPPED_FILE)
    counts = Counts(
        n_library_spectra=folds.n_library_spectra,
        n_queries=len(folds.answers),
        n_answers=len({answer.respelt for answer in folds.answers.values()}),
        n_other_fold=folds.n_other_fold,
        n_unreadable_queries=len(folds.answers) - folds.n_readable_queries,
        n_candidates=sum(sizes.values()),
        n_queries_without_list=len(unlisted),
        n_skipped=len(skipped),
    )
    record = {"format_version": FORMAT_VERSION, "fold": fold, **asdict(counts)}
    (folder / _COUNTS_FILE).write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    return counts


def _write_lists(folder: Path, candidates: Path, folds: Folds, on_skip: OnSkip) -> dict[str, int]:
    """Returns each query's number of candidates. A key only finds its list, and is never added to it."""
    answers = {name: answer.smiles for name, answer in folds.answers.items()}
    lists = split_lists(
        candidates, set(answers.values()), folds.library_structures, folder / _INPUTS["structures"], on_skip
    )
    by_query = {name: lists[smiles] for name, smiles in answers.items() if len(lists.get(smiles, ()))}
    if not by_query:
        raise InputError(
            f"{candidates} has a list for none of the queries, such as {quoted(next(iter(answers.values())))}. "
            "Give the candidates of this benchmark, keyed by the answers' SMILES."
        )
    write_candidates(by_query, folder / _INPUTS["candidates"])
    return {name: len(by_query.get(name, ())) for name in answers}


def _write_config(draft: Path, out: Path) -> None:
    inputs = {key: name for key, name in _INPUTS.items() if (draft / name).exists()}
    config = {"data_dir": str(out.resolve()), **inputs, "identity": "inchikey14"}
    (draft / OWN_CONFIG).write_text(_CONFIG_COMMENT + yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
