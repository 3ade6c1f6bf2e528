"""Fill a result folder from its steps, with all but its page."""

import json
import platform
import shutil
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from casmi_eval.assessment.findings import Findings
from casmi_eval.assessment.fit_spread import fit_spread
from casmi_eval.assessment.labels_to_check import COLUMNS as LABEL_COLUMNS
from casmi_eval.assessment.near_misses.columns import submitted, with_near_misses
from casmi_eval.assessment.summary import Metrics, summarise
from casmi_eval.io.files.spreadsheet import write_spreadsheet
from casmi_eval.outside.freezing import keep_small_files
from casmi_eval.ranking.policy import POLICY_FILE
from casmi_eval.ranking.ranker import RANKER_FILE
from casmi_eval.results import layout
from casmi_eval.results.annotations import read_skipped
from casmi_eval.results.assessing import LABELS_FILE, MOLECULES_FILE
from casmi_eval.results.details import Details
from casmi_eval.results.fits import fit_outcomes, joined_fits, write_fits
from casmi_eval.results.folders import write_molecules
from casmi_eval.results.parts import ResultParts, RunFacts, json_if_any, table_if_any
from casmi_eval.support.formats import INPUT_HASHES_FILE, MANIFEST

_PACKAGES = ("casmi-eval", "rdkit", "numpy", "numba", "lightgbm", "pandas", "pyarrow")
_FITS_ALIKE = (
    "All fits rank every answer alike. If `train_command` fixes its own seed, `repeats` shows none of its luck: "
    "give it {seed}."
)


def scored_on(*, has_answers: bool, has_queries: bool) -> str:
    if not has_answers:
        return "panel_estimate"
    return "queries" if has_queries else "panel"


def _fit_digest(facts: RunFacts, parts: ResultParts) -> str | None:
    """Equal for two runs whose guesses differ by no luck of training. None where that cannot be known."""
    if facts.outside_fit is None or parts.panel is None:
        return None
    # A method that learns nothing is still tuned, on the panels or as its frozen model was.
    candidates = (parts.details / RANKER_FILE, parts.panel / "digest.txt", parts.panel / POLICY_FILE)
    fitted = next(path for path in candidates if path.exists())
    return sha256(fitted.read_bytes() + facts.outside_fit.encode()).hexdigest()[:12]


def run_record(facts: RunFacts, parts: ResultParts) -> dict[str, Any]:
    """`run.json`."""
    packages = (*_PACKAGES, "matchms") if parts.filtering else _PACKAGES
    return {
        "format_version": layout.FORMAT_VERSION,
        "method": facts.name,
        **{key: facts.config[key] for key in ("k", "identity", "seed")},
        "simulated": facts.simulated or parts.frozen_model().get("simulated", False),
        "scored_on": scored_on(has_answers=parts.assessment is not None, has_queries=facts.purpose == "queries"),
        "queries_digest": (parts.queries / "digest.txt").read_text(encoding="ascii"),
        "config": facts.config,
        "inputs": {
            role: files for folder in parts.hashes for role, files in json_if_any(folder, INPUT_HASHES_FILE).items()
        },
        "code": facts.code,
        "fit": _fit_digest(facts, parts),
        "n_outside_trainings": facts.n_outside_trainings,
        "versions": {**{package: version(package) for package in packages}, "python": platform.python_version()},
    }


def skipped_table(parts: ResultParts) -> pd.DataFrame:
    """`skipped.csv`."""
    records = read_skipped([*parts.skipping, parts.audit] if parts.audit else parts.skipping).drop_duplicates()
    # A file that is both the queries and their solution has each of its faults once.
    is_repeat = records.duplicated(["file", "place", "cause"]) & (records["role"] == "solution")
    records = records[~is_repeat.to_numpy()].copy()
    # In an order that does not depend on how the files were sharded.
    records["number"] = pd.to_numeric(records["place"].str.extract(r"(\d+)\D*$")[0])
    return records.sort_values(["role", "file", "number", "place", "cause"]).drop(columns="number")


def write_guesses(out: Path, facts: RunFacts, parts: ResultParts) -> Details:
    """The submission, the ranking, `details/` and, for queries, the annotations."""
    for name in layout.SUBMITTED:
        shutil.copyfile(parts.ranking / name, out / name)
    shutil.copytree(parts.details, out / layout.DETAILS, ignore=shutil.ignore_patterns(MANIFEST))
    keep_small_files(out / layout.SCORER_FILES, parts.scorer_files)
    details = Details.of_result(out)
    if facts.purpose == "queries":
        write_spreadsheet(details.annotations, out / layout.ANNOTATIONS)
    return details


def write_scores(
    out: Path, molecules: pd.DataFrame, facts: RunFacts, parts: ResultParts, findings: Findings, threads: int
) -> tuple[pd.DataFrame, Metrics]:
    """The molecules and their metrics, for the page. A panel's mere estimate is not written."""
    k, seed, identity = facts.config["k"], facts.config["seed"], facts.config["identity"]
    threshold = findings["fit"]["threshold"] if "fit" in findings else None
    if not parts.assessment:
        k = parts.frozen_model().get("k", k)
        return molecules, summarise(molecules, k=k, threshold=threshold, seed=seed, identity=identity)
    guessed = submitted(molecules, out / layout.SUBMISSION, k)
    (molecules,) = with_near_misses([guessed], mces=facts.config["mces"], threads=threads)
    metrics = summarise(molecules, k=k, threshold=threshold, seed=seed, identity=identity)
    write_molecules(molecules, out / layout.MOLECULES)
    (out / layout.METRICS).write_text(json.dumps(metrics, indent=1), encoding="utf-8")
    shutil.copytree(parts.assessment / layout.VIEWS, out / layout.VIEWS)
    return molecules, metrics


def write_further_fits(out: Path, facts: RunFacts, parts: ResultParts, findings: Findings) -> None:
    """With `repeats`, write the fits of the molecules that the report shows, and add their spread to `findings`."""
    molecules = parts.shown_molecules()
    if molecules is None or not parts.further_fits:
        return
    further = [pd.read_parquet(folder / MOLECULES_FILE) for folder in parts.further_fits]
    fits = joined_fits([fit_outcomes(molecules, facts.config["seed"]), *further])
    write_fits(fits, out / layout.FITS)
    spread = fit_spread(fits.pivot(index="fit", columns="molecule_id", values="reciprocal_rank").to_numpy())
    assert spread
    findings["fits"] = spread
    if facts.config["train_command"] and not spread["n_unsteady"]:
        findings["warnings"].append(_FITS_ALIKE)


def write_labels(out: Path, facts: RunFacts, parts: ResultParts) -> pd.DataFrame:
    """The labels to check, for queries with answers. A file of guesses has no confidence, and so lists none."""
    labels = table_if_any(parts.assessment, LABELS_FILE)
    if labels is None:
        labels = pd.DataFrame(columns=LABEL_COLUMNS)
    if parts.assessment and facts.purpose == "queries":
        write_spreadsheet(labels, out / layout.LABELS_TO_CHECK)
    return labels


def write_records(out: Path, run: dict[str, Any], findings: Findings, skipped: pd.DataFrame) -> None:
    (out / layout.RUN).write_text(json.dumps(run, indent=1), encoding="utf-8")
    (out / layout.FINDINGS).write_text(json.dumps(findings), encoding="utf-8")
    write_spreadsheet(skipped, out / layout.SKIPPED)
