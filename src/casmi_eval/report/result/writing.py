"""A method's finished result: its tables, records and report."""

import json
import platform
import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

import pandas as pd

from casmi_eval.assessment.findings import Findings, compare_estimates, joined
from casmi_eval.assessment.near_misses.columns import submitted, with_near_misses
from casmi_eval.assessment.summary import summarise
from casmi_eval.contest.submission import some_of
from casmi_eval.database.database import Database
from casmi_eval.fit.database_drift import database_warnings
from casmi_eval.io.files.spreadsheet import write_spreadsheet
from casmi_eval.io.schema import MIXED_MOLECULE, Skipped
from casmi_eval.library.skipped import mixed_molecule_warnings
from casmi_eval.ranking.fallbacks import MoleculeError
from casmi_eval.report.result.page import write_report, write_unscored_report
from casmi_eval.report.result.run_summary import run_summary
from casmi_eval.report.result.sentences import forecast_warnings
from casmi_eval.results.annotations import ANNOTATIONS_FILE
from casmi_eval.results.details import DETAILS_FOLDER, Details
from casmi_eval.results.folders import FORMAT_VERSION, write_molecules
from casmi_eval.support.formats import INPUT_HASHES_FILE
from casmi_eval.support.steps import SUMMARY_FILE, Record, Resources, step

_PACKAGES = ("casmi-eval", "rdkit", "numpy", "numba", "lightgbm", "pandas", "pyarrow")
_STEPS_MANIFEST = "manifest.json"
_NO_DATABASE = (
    "No structure database was given, so a panel's decoys are the library's own structures. Its pools are "
    "unrealistically easy, and its scores far too high. Set `structures`."
)
_PRIOR = (
    "This method uses a prior. Molecules with public spectra are famous ones, so panels and most benchmarks overstate "
    "what a popularity prior gains on new molecules. Compare its score with that of the prior alone."
)
_OUTSIDE_ON_PANEL = (
    "This outside model is judged on molecules of the library. If it was trained on them, that score is far too high. "
    "Train it on the exported panel, and list its structures in `training_structures`."
)
_FROZEN_ESTIMATE = (
    "The estimate was stored with the frozen model. It is for the library, database and `tune_like` of that fit, "
    "not for these queries."
)


def _cautions(run: dict[str, Any], has_panel: bool, ranking: Path) -> list[str]:
    config, on_panel = run["config"], run["scored_on"] != "queries" and has_panel
    is_outside = any(config[key] for key in ("submission", "scores", "scorer"))
    applies = {
        _NO_DATABASE: has_panel and not config["structures"],
        _PRIOR: config["prior"],
        _OUTSIDE_ON_PANEL: on_panel and is_outside and not config["training_structures"],
        _FROZEN_ESTIMATE: on_panel and config["model"],
    }
    if config["fuse"] and config["scores"]:
        table = pd.read_parquet(ranking / "ranking.parquet").reindex(columns=["molecule_id", "outside_score"])
        counts = table.groupby("molecule_id")["outside_score"].count()
        unscored = counts.index[counts == 0].tolist()
        applies[
            f"{config['scores']} scores no candidate of {len(unscored)} of the {len(counts)} molecules "
            f"({some_of(unscored)}). The built-in evidence alone ranks those."
        ] = unscored
    return [caution for caution, holds in applies.items() if holds]


def _json(folder: Path | None, name: str) -> dict[str, Any]:
    return json.loads((folder / name).read_text(encoding="utf-8")) if folder and (folder / name).exists() else {}


def _table(folder: Path | None, name: str = "molecules.parquet") -> pd.DataFrame | None:
    return pd.read_parquet(folder / name) if folder and (folder / name).exists() else None


def _findings(folder: Path | None, name: str) -> Findings:
    return cast(Findings, _json(folder, name))


def _error_warnings(errors: list[MoleculeError]) -> list[str]:
    if not errors:
        return []
    ids, first = list(dict.fromkeys(error["molecule_id"] for error in errors)), errors[0]
    return [
        f"{len(ids)} of the submitted molecules met an error, and were ranked by what worked: {some_of(ids)}. "
        f"First: in the {first['part']}, {first['error']}"
    ]


def _mixed(skipped: pd.DataFrame) -> list[Skipped]:
    rows = skipped.loc[skipped["cause"] == MIXED_MOLECULE, list(Skipped._fields)]
    return [Skipped(*row) for row in rows.itertuples(index=False)]


def _skipped(folders: list[Path]) -> pd.DataFrame:
    paths = [folder / "skipped.csv" for folder in folders if (folder / "skipped.csv").exists()]
    records = pd.concat(pd.read_csv(path, dtype=str, keep_default_na=False) for path in paths).drop_duplicates()
    # A file that is both the queries and their solution has each of its faults once.
    is_repeat = records.duplicated(["file", "place", "cause"]) & (records["role"] == "solution")
    records = records[~is_repeat.to_numpy()].copy()
    # In an order that does not depend on how the files were sharded.
    records["number"] = pd.to_numeric(records["place"].str.extract(r"(\d+)\D*$")[0])
    return records.sort_values(["role", "file", "number", "place", "cause"]).drop(columns="number")


class RunFacts(Record):
    """What the plan knows of the run."""

    name: str
    config: dict[str, Any]
    purpose: str
    simulated: bool
    code: dict[str, str]
    warnings: list[str]


class ResultParts(Record):
    """The steps that a result is made from.

    `assessment` judges the submitted molecules, and `estimate` the reported panel. Without queries they are one.
    """

    hashes: list[Path]
    queries: Path
    ranking: Path
    details: Path
    policy: Path | None
    assessment: Path | None
    estimate: Path | None
    panel: Path | None
    audit: Path | None
    skipping: list[Path]
    database_of_frozen: list[Path]


@step("report", "Write the tables and the report.", "evaluate", Resources(1500, threads="all"), group="reports")
def write_result(
    out: Path,
    *,
    run_facts: RunFacts,
    parts: ResultParts,
    threads: int = 1,
) -> None:
    for file in ("submission.csv", "ranking.parquet"):
        shutil.copyfile(parts.ranking / file, out / file)
    (out / DETAILS_FOLDER).mkdir()
    for path in parts.details.iterdir():
        if path.name != _STEPS_MANIFEST:
            shutil.copyfile(path, out / DETAILS_FOLDER / path.name)
    own = Details.of_result(out)
    if run_facts.purpose == "queries":
        write_spreadsheet(own.annotations, out / ANNOTATIONS_FILE)
    shown, notes = parts.assessment or parts.estimate, _json(parts.panel, "notes.json")
    run = {
        "format_version": FORMAT_VERSION,
        "method": run_facts.name,
        **{key: run_facts.config[key] for key in ("k", "identity", "seed")},
        "simulated": run_facts.simulated or _json(parts.panel, "model.json").get("simulated", False),
        "scored_on": "panel_estimate"
        if not parts.assessment
        else "queries"
        if run_facts.purpose == "queries"
        else "panel",
        "queries_digest": (parts.queries / "digest.txt").read_text(encoding="ascii"),
        "config": run_facts.config,
        "inputs": {role: files for folder in parts.hashes for role, files in _json(folder, INPUT_HASHES_FILE).items()},
        "code": run_facts.code,
        "versions": {**{package: version(package) for package in _PACKAGES}, "python": platform.python_version()},
    }
    skipped = _skipped(parts.skipping + ([parts.audit] if parts.audit else []))
    write_spreadsheet(skipped, out / "skipped.csv")
    cautions = [
        *run_facts.warnings,
        *mixed_molecule_warnings(_mixed(skipped)),
        *_cautions(run, bool(parts.panel), parts.ranking),
    ]
    if parts.panel and parts.database_of_frozen:
        cautions += database_warnings(parts.panel, Database(parts.database_of_frozen))
    of_the_ranking = _findings(parts.ranking, "findings.json")
    findings = joined(
        {"format_version": FORMAT_VERSION, "warnings": _error_warnings(of_the_ranking["errors"]) + cautions},
        of_the_ranking,
        {"skipped": skipped.groupby(["role", "cause"]).size().reset_index(name="count").to_dict("records")},
        cast(Findings, {key: notes[key] for key in ("warnings", "mismatch") if key in notes}),
        _json(parts.policy, "policy.json").get("findings", {}),
        _findings(shown, "findings.json"),
        _findings(parts.audit, "audit.json"),
    )
    used_threshold = findings.pop("threshold", None)
    if "fit" in findings and findings["fit"]["routing"]:
        findings["fit"]["threshold"] = used_threshold
    if run_facts.config["model"] and "fit" in findings:
        findings["fit"]["threshold_source"] = "frozen"
    findings["warnings"][:0] = forecast_warnings(
        findings.get("forecast"), _json(parts.panel, "model.json").get("format_version")
    )
    unmatched = _table(parts.estimate, "unmatched.parquet")
    sets = {
        "matched" if unmatched is not None else "unmatched": _table(parts.estimate),
        **({} if unmatched is None else {"unmatched": unmatched}),
        "queries": _table(parts.assessment) if run_facts.purpose == "queries" else None,
    }
    findings["estimates"] = compare_estimates(
        {label: rows for label, rows in sets.items() if rows is not None}, run_facts.config["seed"]
    )

    molecules, metrics = _table(shown), None
    if molecules is None:
        write_unscored_report(out / "report.html", run=run, findings=findings, details=own, threads=threads)
    else:
        k = (
            run_facts.config["k"]
            if parts.assessment
            else _json(parts.panel, "model.json").get("k", run_facts.config["k"])
        )
        if parts.assessment:
            (molecules,) = with_near_misses(
                [submitted(molecules, out, k)], mces=run_facts.config["mces"], threads=threads
            )
        metrics = summarise(
            molecules,
            k=k,
            threshold=findings["fit"]["threshold"] if "fit" in findings else None,
            seed=run_facts.config["seed"],
        )
        write_report(
            out / "report.html",
            molecules=molecules,
            metrics=metrics,
            run=run,
            findings=findings,
            details=own,
            threads=threads,
        )
        if parts.assessment:
            write_molecules(molecules, out / "molecules.csv")
            (out / "metrics.json").write_text(json.dumps(metrics, indent=1), encoding="utf-8")
            shutil.copytree(parts.assessment / "views", out / "views")
    (out / "run.json").write_text(json.dumps(run, indent=1), encoding="utf-8")
    (out / "findings.json").write_text(json.dumps(findings), encoding="utf-8")
    (out / SUMMARY_FILE).write_text(run_summary(run, metrics, findings, own.annotations), encoding="utf-8")
