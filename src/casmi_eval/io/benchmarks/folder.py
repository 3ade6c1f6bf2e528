"""A MassSpecGym-style benchmark as a contest folder, with a config that runs it."""

import hashlib
import json
import shutil
from contextlib import suppress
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
from casmi_eval.support.atomic import delivering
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
FILES = (*_INPUTS.values(), _SKIPPED_FILE, _COUNTS_FILE, OWN_CONFIG)  # The config comes last, once all is there.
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


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def is_as_imported(path: Path) -> bool:
    """Whether one of `FILES` is as an import into its folder wrote it."""
    counts_file = path.with_name(_COUNTS_FILE)
    with suppress(OSError, ValueError, TypeError, KeyError):
        record = json.loads(counts_file.read_bytes())
        if not {"format_version", "fold", *Counts.__annotations__} <= set(record):
            return False
        if path == counts_file:
            return True
        if path.name == OWN_CONFIG:
            return path.read_text(encoding="utf-8") == _config(path.parent, path.parent)
        if "sha256" in record:
            return bool(record["sha256"][path.name] == _sha256(path))
        # Earlier releases kept no hashes. They wrote the counts after these files.
        return path.stat().st_mtime_ns <= counts_file.stat().st_mtime_ns
    return False


def import_benchmark(table: Path, candidates: Path | None, out: Path, *, fold: str = "test") -> Counts:
    """`FILES` appear in `out` only once all are made. The caller checks that they may."""
    # Before the long work on the spectra.
    if candidates is not None and next(read_lists(candidates), None) is None:
        raise InputError(f"{candidates} holds no list of candidates.")
    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        with TemporaryDirectory(prefix=".partial-", dir=out) as scratch:
            draft = Path(scratch)
            counts = _fill(draft, table, candidates, fold)
            hashes = {name: _sha256(draft / name) for name in FILES if (draft / name).exists()}
            (draft / OWN_CONFIG).write_text(_config(draft, out), encoding="utf-8")
            record = {"format_version": FORMAT_VERSION, "fold": fold, **asdict(counts), "sha256": hashes}
            (draft / _COUNTS_FILE).write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
            _deliver(draft, out)
    finally:
        if is_new and not any(out.iterdir()):
            out.rmdir()
    return counts


def _deliver(draft: Path, out: Path) -> None:
    for name in FILES:
        if not (draft / name).exists() and is_as_imported(out / name):  # of an earlier import, with candidates
            (out / name).unlink()
    for name in FILES:
        if (draft / name).exists():
            with delivering(out / name) as file:
                shutil.move(draft / name, file)


def _fill(folder: Path, table: Path, candidates: Path | None, fold: str) -> Counts:
    skipped: list[Skipped] = []
    folds = write_folds(table, fold, folder / _INPUTS["library"], folder / _INPUTS["queries"], skipped.append)
    write_submission({name: [answer.respelt] for name, answer in folds.answers.items()}, folder / _INPUTS["solution"])
    sizes = {} if candidates is None else _write_lists(folder, candidates, folds, skipped.append)
    unlisted = [name for name, size in sizes.items() if not size]
    for name in unlisted:
        skipped.append(Skipped(str(table), f"line {folds.answers[name].line}", "no candidates", "", name))
    write_spreadsheet(pd.DataFrame(skipped, columns=list(Skipped._fields)), folder / _SKIPPED_FILE)
    return Counts(
        n_library_spectra=folds.n_library_spectra,
        n_queries=len(folds.answers),
        n_answers=len({answer.respelt for answer in folds.answers.values()}),
        n_other_fold=folds.n_other_fold,
        n_unreadable_queries=len(folds.answers) - folds.n_readable_queries,
        n_candidates=sum(sizes.values()),
        n_queries_without_list=len(unlisted),
        n_skipped=len(skipped),
    )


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


def _config(draft: Path, out: Path) -> str:
    inputs = {key: name for key, name in _INPUTS.items() if (draft / name).exists()}
    config = {"data_dir": str(out.resolve()), **inputs, "identity": "inchikey14"}
    return _CONFIG_COMMENT + yaml.safe_dump(config, sort_keys=False)
