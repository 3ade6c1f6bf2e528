"""Result folders, and the earlier versions that they keep."""

import hashlib
import json
import re
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import pandas as pd
import pyarrow.parquet as pq

from casmi_eval.assessment.findings import Findings
from casmi_eval.assessment.molecule_columns import ANSWER_PROBABILITY
from casmi_eval.assessment.trust import doubts_of
from casmi_eval.contest.ties import BEST_RANK, WORST_RANK
from casmi_eval.io.contest import read_submission
from casmi_eval.io.fields.ids import normal_id
from casmi_eval.io.files.spreadsheet import read_spreadsheet, write_spreadsheet
from casmi_eval.results import layout
from casmi_eval.results.fits import read_fits
from casmi_eval.support.atomic import replacing
from casmi_eval.support.errors import InputError
from casmi_eval.support.formats import check_format_version

_VERSION_NAME = re.compile(r"(\d+)-([0-9a-f]+)")

_REQUIRED = ("molecule_id", "route", "pool_size", "rank", "reciprocal_rank", "category")
_TEXT = ("molecule_id", "route", "category", "answer_smiles", "top_smiles", "fallback", "instrument", "adduct")
_LAST_COLUMNS = (BEST_RANK, WORST_RANK, ANSWER_PROBABILITY)  # A released column keeps its place.
_INTEGERS = (
    "pool_size",
    "rank",
    "novelty_class",
    "class1_rank",
    "class2_rank",
    "n_spectra",
    "known_rank",
    BEST_RANK,
    WORST_RANK,
)


@dataclass(frozen=True)
class Result:
    """A result folder or a scored submission. Without answers, `molecules` holds only first guesses and routes."""

    name: str
    molecules: pd.DataFrame
    run: dict[str, Any]
    metrics: dict[str, Any] | None = None
    reference_ranks: dict[str, dict[str, Any]] | None = None
    notes: list[str] = field(default_factory=list)
    leaked_ids: frozenset[str] = frozenset()  # in their normal spelling
    doubts: list[str] = field(default_factory=list)  # why its score cannot be trusted
    fits: pd.DataFrame | None = None  # as `fits.parquet`, if there are several; `molecules` are of the first
    folder: Path | None = None  # None for a file
    guesses: Mapping[str, list[str]] | None = None  # a file's, by its own ids

    @property
    def has_answers(self) -> bool:
        return "reciprocal_rank" in self.molecules


def write_molecules(molecules: pd.DataFrame, path: Path) -> None:
    """Write `molecules.csv`, safe to open in a spreadsheet."""
    columns = sorted(molecules.columns, key=lambda name: name in _LAST_COLUMNS)
    write_spreadsheet(_with_integers(molecules[columns]), path)


def _with_integers(molecules: pd.DataFrame) -> pd.DataFrame:
    return molecules.astype({column: "Int64" for column in _INTEGERS if column in molecules})


def _read_molecules(path: Path) -> pd.DataFrame:
    molecules = read_spreadsheet(path, _TEXT)
    fix = "Run the evaluation again to restore the file."
    if missing := [column for column in _REQUIRED if column not in molecules]:
        raise InputError(f"{path} has no column {', '.join(missing)}. {fix}")
    try:
        molecules = _with_integers(molecules).astype({"reciprocal_rank": float})
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} has text or a fraction where a rank or count belongs ({error}). {fix}") from error
    ids = molecules["molecule_id"]
    if (broken := ids.isna() | ids.duplicated() | ~molecules["reciprocal_rank"].between(0, 1)).any():
        raise InputError(f"{path}, row {broken.argmax() + 1}: needs an id of its own and a reciprocal rank. {fix}")
    return molecules


def _read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON ({error}). Run the evaluation again.") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} does not hold a JSON object. Run the evaluation again.")
    return content


def _read_versioned(path: Path) -> dict[str, Any]:
    content = _read_json(path)
    check_format_version(content, layout.FORMAT_VERSION, path, "Give a result folder.")
    return content


def _first_guesses(folder: Path) -> pd.DataFrame:
    if (folder / layout.FIRST_GUESSES).exists():
        return read_spreadsheet(folder / layout.FIRST_GUESSES, _TEXT)
    submission = read_submission(folder / layout.SUBMISSION)
    guesses = submission[["molecule_id"]].assign(top_smiles=submission["smiles"].str.split(";").str[0])
    if not (folder / layout.RANKING).exists():
        return guesses
    routes = pd.read_parquet(folder / layout.RANKING, columns=["molecule_id", "route"], filters=[("rank", "==", 1)])
    return guesses.merge(routes.drop_duplicates("molecule_id"), how="left", on="molecule_id")


def _with_answer_probabilities(molecules: pd.DataFrame, ranking: Path) -> pd.DataFrame:
    """An earlier release left them in the ranking, which a version does not keep."""
    if ANSWER_PROBABILITY in molecules or not ranking.exists() or "probability" not in pq.read_schema(ranking).names:
        return molecules
    guesses = pd.read_parquet(ranking, columns=["molecule_id", "rank", "probability"]).astype({"rank": "Int64"})
    if guesses["probability"].isna().all():
        return molecules
    found = molecules[["molecule_id", "rank"]].merge(guesses, how="left")["probability"]
    return molecules.assign(**{ANSWER_PROBABILITY: found.fillna(0.0).to_numpy()})


def load_result(folder: Path) -> Result:
    """Read a method's folder, or one of its versions."""
    folder = Path(folder)
    if not (folder / layout.RUN).is_file():
        inside = sorted(str(path.parent) for path in folder.glob(f"*/{layout.RUN}"))
        hint = f"such as {inside[0]}" if inside else "which is <outdir>/<method>"
        raise InputError(f"{folder} is not a result folder: it has no {layout.RUN}. Give a method's folder, {hint}.")
    run = _read_versioned(folder / layout.RUN)
    name = str(run.get("method", folder.name))
    if is_version(folder):
        name += f" (version {version_number(folder)})"
    # Files of an earlier run with answers may still lie beside a run without.
    if run.get("scored_on") == "panel_estimate" or not (folder / layout.MOLECULES).exists():
        doubts = _findings_if_any(folder).get("doubts", [])
        return Result(name, _first_guesses(folder), run, doubts=doubts, folder=folder)
    metrics = _read_versioned(folder / layout.METRICS)
    molecules = _read_molecules(folder / layout.MOLECULES)
    if len(molecules) != metrics.get("n"):
        raise InputError(
            f"{folder / layout.MOLECULES} has {len(molecules)} molecules, but {layout.METRICS} counts "
            f"{metrics.get('n')}. Run the evaluation again to restore the files."
        )
    molecules = _with_answer_probabilities(molecules, folder / layout.RANKING)
    references = _read_json(folder / layout.REFERENCE_RANKS) if (folder / layout.REFERENCE_RANKS).exists() else None
    doubts = _findings_if_any(folder).get("doubts")
    if doubts is None:  # Earlier releases did not record them.
        doubts = doubts_of(molecules, run.get("config", {}), is_panel=run.get("scored_on") == "panel")
    fits = read_fits(folder, molecules["molecule_id"])
    return Result(
        name,
        molecules,
        run,
        metrics,
        references,
        leaked_ids=leaked_ids(folder),
        doubts=doubts,
        fits=fits,
        folder=folder,
    )


def ranking_file(source: Path) -> Path:
    """A result folder's ranking, or else `source` itself."""
    if not source.is_dir():
        return source
    if not (source / layout.RANKING).exists():
        raise InputError(f"{source} has no {layout.RANKING}. Give a method's folder, such as results/default.")
    return source / layout.RANKING


def read_findings(folder: Path) -> Findings:
    return cast(Findings, _read_versioned(folder / layout.FINDINGS))


def _findings_if_any(folder: Path) -> dict[str, Any]:
    path = folder / layout.FINDINGS
    return _read_json(path) if path.is_file() else {}


def leaked_ids(folder: Path) -> frozenset[str]:
    """The molecules in which a result's audit found a leak. A file has no audit."""
    leaks = _findings_if_any(folder).get("leaks", [])
    return frozenset(normal_id(leak["molecule_id"]) or "" for leak in leaks)


def is_version(folder: Path) -> bool:
    return folder.parent.name == layout.VERSIONS and _VERSION_NAME.fullmatch(folder.name) is not None


def version_number(version: Path) -> int:
    return int(version.name.partition("-")[0])


def versions_of(method_folder: Path) -> list[Path]:
    """Oldest first."""
    named = [(_VERSION_NAME.fullmatch(path.name), path) for path in Path(method_folder).glob(f"{layout.VERSIONS}/*")]
    return [path for _, path in sorted((int(found[1]), path) for found, path in named if found)]


def _kept_names(folder: Path) -> list[str]:
    return [name for name in layout.KEPT_IN_A_VERSION if (folder / name).exists()]


def result_digest(folder: Path) -> str:
    """A hash of the files that tell one version of a result from another."""
    digest = hashlib.sha256()
    for name in _kept_names(folder):
        digest.update(name.encode() + hashlib.sha256((folder / name).read_bytes()).digest())
    return digest.hexdigest()


def archive_version(source_folder: Path, method_folder: Path, add_to: Callable[[Path], None] | None = None) -> Path:
    """Keep the small files of a finished result as the method's newest version, unless that already equals it.

    `add_to` gets a new version's folder before it appears. What it writes there is no part of the version's hash.
    """
    result = load_result(source_folder)
    label = result_digest(source_folder)[:10]
    versions = versions_of(method_folder)
    number, latest_label = versions[-1].name.split("-") if versions else ("0", None)
    if label == latest_label:
        return versions[-1]
    target = method_folder / layout.VERSIONS / f"{int(number) + 1:04d}-{label}"
    with replacing(target) as draft:
        for name in _kept_names(source_folder):
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source_folder / name, draft / name)
        if (source_folder / layout.SCORER_FILES).exists():
            shutil.copytree(source_folder / layout.SCORER_FILES, draft / layout.SCORER_FILES)
        if not result.has_answers:
            write_spreadsheet(result.molecules, draft / layout.FIRST_GUESSES)
        if add_to:
            add_to(draft)
    return target


def previous_version(method_folder: Path) -> Path | None:
    """The version before the current one."""
    versions = versions_of(method_folder)
    return versions[-2] if len(versions) > 1 else None
