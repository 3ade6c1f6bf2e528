"""Fill a result folder from its steps, with all but its page."""

import json
import platform
import shutil
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from casmi_eval.assessment.findings import Findings, compare_estimates, joined
from casmi_eval.assessment.fit_spread import fit_spread
from casmi_eval.assessment.labels_to_check import COLUMNS as LABEL_COLUMNS
from casmi_eval.assessment.molecule_columns import numbers
from casmi_eval.assessment.near_misses.columns import submitted, with_near_misses
from casmi_eval.assessment.summary import Metrics, summarise
from casmi_eval.assessment.trust import UNCHECKED_ON_PANEL, doubts_of, is_unchecked_on_a_panel, signs_of_memorising
from casmi_eval.contest.submission import some_of
from casmi_eval.filters.counts import filter_warnings, read_counts
from casmi_eval.io.files.spreadsheet import write_spreadsheet
from casmi_eval.io.schema import MIXED_MOLECULE, OF_A_FILE
from casmi_eval.library.skipped import input_warnings
from casmi_eval.outside.freezing import keep_small_files
from casmi_eval.panels.audit_coverage import Audits
from casmi_eval.ranking.fallbacks import MoleculeError
from casmi_eval.ranking.fusion import PANEL_CANNOT_JUDGE
from casmi_eval.ranking.policy import POLICY_FILE
from casmi_eval.ranking.ranker import RANKER_FILE
from casmi_eval.results import layout
from casmi_eval.results.annotations import as_records, read_skipped
from casmi_eval.results.assessing import LABELS_FILE, MOLECULES_FILE, UNMATCHED_FILE
from casmi_eval.results.details import Details
from casmi_eval.results.fits import fit_outcomes, joined_fits, write_fits
from casmi_eval.results.folders import write_molecules
from casmi_eval.support.formats import INPUT_HASHES_FILE, MANIFEST, MODEL_FILE
from casmi_eval.support.steps import Record

_PACKAGES = ("casmi-eval", "rdkit", "numpy", "numba", "lightgbm", "pandas", "pyarrow")
_NO_DATABASE = (
    "No structure database was given, so a panel's decoys are the library's own structures. Its pools are "
    "unrealistically easy, and its scores far too high. Set `structures`."
)
_PRIOR = (
    "This method uses a prior. Molecules with public spectra are famous ones, so panels and most benchmarks overstate "
    "what a popularity prior gains on new molecules. Compare its score with that of the prior alone."
)
_FITS_ALIKE = (
    "All fits rank every answer alike. If `train_command` fixes its own seed, `repeats` shows none of its luck: "
    "give it {seed}."
)
_UNTRUSTED = "This score cannot be trusted."
_FROZEN_ESTIMATE = (
    "The estimate was stored with the frozen model. It is for the library, database and `tune_like` of that fit, "
    "not for these queries."
)


class RunFacts(Record):
    """What the plan knows of the run."""

    name: str
    config: dict[str, Any]
    purpose: str
    simulated: bool
    code: dict[str, str]
    n_outside_trainings: int
    outside_fit: str | None  # what tells one training of its outside model from another; None if that is unknown
    warnings: list[str]


class ResultParts(Record):
    """The steps that a result is made from.

    `assessment` judges the submitted molecules, and `estimate` the reported panel. Without queries they are one.
    `audit` is of the molecules that are scored, and `panel_audit` of the panels that are shown beside scored queries.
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
    panel_audit: Path | None
    skipping: list[Path]
    filtering: list[Path]
    further_fits: list[Path]  # each as `shown_molecules`
    scorer_files: list[Path]
    unshown_estimate: Path | None = None  # It may still show that a scorer has memorised the library.

    def without_misleading_estimate(self) -> "ResultParts":
        """A panel estimates nothing for molecules whose pools are of another kind."""
        if _json(self.ranking, layout.FINDINGS).get("has_pools_like_panels", True):
            return self
        audit = self.audit if self.assessment else None
        changes = {"estimate": None, "unshown_estimate": self.estimate, "panel_audit": None, "audit": audit}
        return self.model_copy(update=changes)

    def frozen_model(self) -> dict[str, Any]:
        """The record of the frozen model whose stored panel gives the estimate. Empty for any other method."""
        return _json(self.panel, MODEL_FILE)

    def shown_molecules(self) -> pd.DataFrame | None:
        """The submitted molecules if they have answers, or else the panel's, if there is one."""
        return _table(self.assessment or self.estimate, MOLECULES_FILE)


def _json(folder: Path | None, name: str) -> dict[str, Any]:
    return json.loads((folder / name).read_bytes()) if folder and (folder / name).exists() else {}


def _table(folder: Path | None, name: str) -> pd.DataFrame | None:
    return pd.read_parquet(folder / name) if folder and (folder / name).exists() else None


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
        "inputs": {role: files for folder in parts.hashes for role, files in _json(folder, INPUT_HASHES_FILE).items()},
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


def _error_warnings(errors: list[MoleculeError]) -> list[str]:
    if not errors:
        return []
    ids, first = list(dict.fromkeys(error["molecule_id"] for error in errors)), errors[0]
    return [
        f"{len(ids)} of the submitted molecules met an error, and were ranked by what worked: {some_of(ids)}. "
        f"First: in the {first['part']}, {first['error']}"
    ]


def _flattery_warnings(facts: RunFacts, parts: ResultParts) -> list[str]:
    """The reasons why this method's score may be too high."""
    config = facts.config
    is_scored_on_queries = parts.assessment and facts.purpose == "queries"
    is_scored_on_panel = parts.estimate and not is_scored_on_queries
    searches_wide = config.get("wide_structures") and config["wide"]
    applies = {
        _NO_DATABASE: parts.panel and not config["structures"] and not searches_wide,
        _PRIOR: config["prior"],
        # With answers, it is among the doubts.
        UNCHECKED_ON_PANEL: is_scored_on_panel and not parts.assessment and is_unchecked_on_a_panel(config),
        _FROZEN_ESTIMATE: is_scored_on_panel and config["model"],
    }
    return [warning for warning, holds in applies.items() if holds]


def _unscored_warnings(scores_file: str, ranking: Path) -> list[str]:
    """A ranking has no `outside_score` if the fused table scores no candidate at all."""
    table = pd.read_parquet(ranking / layout.RANKING)
    ids = set(table["molecule_id"])
    scored = table.loc[table["outside_score"].notna(), "molecule_id"] if "outside_score" in table else []
    if not (unscored := sorted(ids.difference(scored))):
        return []
    return [
        f"{scores_file} scores no candidate of {len(unscored)} of the {len(ids)} molecules "
        f"({some_of(unscored)}). The built-in evidence alone ranks those."
    ]


def _warnings(facts: RunFacts, parts: ResultParts, skipped: pd.DataFrame) -> list[str]:
    doubts = as_records(skipped[skipped["cause"].isin([MIXED_MOLECULE, *OF_A_FILE])])
    warnings = [*facts.warnings, *input_warnings(doubts), *_flattery_warnings(facts, parts)]
    if facts.config["fuse"] and facts.config["scores"]:
        warnings += _unscored_warnings(facts.config["scores"], parts.ranking)
    return warnings


def _audits(facts: RunFacts, parts: ResultParts) -> Audits:
    has_queries = facts.purpose == "queries"
    if has_queries and parts.assessment:
        return Audits(of_queries=parts.audit, of_panels=parts.panel_audit, has_queries=has_queries)
    return Audits(of_queries=None, of_panels=parts.audit, has_queries=has_queries)


def _judged_sets(facts: RunFacts, parts: ResultParts) -> dict[str, pd.DataFrame]:
    """The molecules of each set that has answers. A panel is the matched one only beside an unmatched one."""
    panel, unmatched = _table(parts.estimate, MOLECULES_FILE), _table(parts.estimate, UNMATCHED_FILE)
    sets = {"unmatched": panel} if unmatched is None else {"matched": panel, "unmatched": unmatched}
    if facts.purpose == "queries":
        sets["queries"] = _table(parts.assessment, MOLECULES_FILE)
    if unmatched is not None and parts.frozen_model().get("outside"):  # Nothing records whether it saw them.
        del sets["unmatched"]
    withheld = _audits(facts, parts).withheld_panels()
    if unmatched is None and "matched" in withheld:  # the reported panel, under its other name
        del sets["unmatched"]
    return {name: molecules for name, molecules in sets.items() if molecules is not None and name not in withheld}


def _doubts(facts: RunFacts, parts: ResultParts) -> list[str]:
    """Why the submission's score cannot be trusted."""
    submitted_molecules = _table(parts.assessment, MOLECULES_FILE)
    panel = _table(parts.estimate or parts.unshown_estimate, MOLECULES_FILE)
    is_panel = facts.purpose != "queries"
    if submitted_molecules is not None:
        doubts = doubts_of(submitted_molecules, facts.config, is_panel=is_panel)
        holds_library_molecules = (numbers(submitted_molecules, "novelty_class") == 1).any()
        if doubts or is_panel or not (holds_library_molecules and facts.config["scorer"]):
            return doubts
    # A few queries may not show what the panel does.
    return [] if panel is None else signs_of_memorising(panel, facts.config, is_panel=True)


def _read_at_used_threshold(findings: Findings, used: float) -> None:
    """The fit read its curves at its own threshold, but the molecules' mix of classes may have chosen another."""
    fit, curves = findings["fit"], findings.get("threshold_curves", [])
    if fit["threshold"] == used:
        return
    fit["threshold"] = used
    for curve in curves:
        if used in curve["thresholds"]:
            curve["mrr_at_used"] = curve["mrr"][curve["thresholds"].index(used)]
    of_the_fit = (curve for curve in curves if curve["set"] in ("matched panel", "whole library"))
    if "routing_gain" in fit and (whole := next(of_the_fit, None)):
        fit["routing_gain"] = whole["mrr_at_used"] - max(whole["always_class1"], whole["always_class2"])
        fit["routing_gains_nothing"] = fit["routing_gains_nothing"] or fit["routing_gain"] <= 0


def _panel_warnings(facts: RunFacts, parts: ResultParts, warnings: list[str]) -> list[str]:
    records = [
        _json(parts.panel, "notes.json"),
        _json(parts.estimate, layout.FINDINGS),
        _audits(facts, parts).findings(),
    ]
    of_panels = [warning for record in records for warning in record.get("warnings", [])]
    return [warning for warning in warnings if warning in (*of_panels, UNCHECKED_ON_PANEL, _FROZEN_ESTIMATE)]


def gathered_findings(facts: RunFacts, parts: ResultParts, skipped: pd.DataFrame) -> Findings:
    """`findings.json`, from each step's own part."""
    of_the_ranking, panel_notes = _json(parts.ranking, layout.FINDINGS), _json(parts.panel, "notes.json")
    doubts, of_the_fit = _doubts(facts, parts), _json(parts.policy, "policy.json").get("findings", {})
    if facts.purpose != "queries" and not doubts:  # The fit has more molecules to show memorising than are reported.
        doubts = [warning for warning in of_the_fit.get("warnings", []) if warning.endswith(PANEL_CANNOT_JUDGE)]
        of_the_fit["warnings"] = [warning for warning in of_the_fit.get("warnings", []) if warning not in doubts]
    warnings = [f"{_UNTRUSTED} {doubt}" for doubt in doubts]
    warnings += _error_warnings(of_the_ranking["errors"]) + _warnings(facts, parts, skipped)
    findings = joined(
        {"format_version": layout.FORMAT_VERSION, "warnings": warnings, "doubts": doubts},
        of_the_ranking,
        {"skipped": skipped.groupby(["role", "cause"]).size().reset_index(name="count").to_dict("records")},
        {key: panel_notes[key] for key in ("warnings", "mismatch") if key in panel_notes},
        of_the_fit,
        _json(parts.assessment or parts.estimate, layout.FINDINGS),
        _audits(facts, parts).findings(),
    )
    findings["panel_warnings"] = _panel_warnings(facts, parts, findings["warnings"])
    if counts := read_counts(parts.filtering):
        findings["filters"] = counts
        findings["warnings"] += filter_warnings(counts)
    used_threshold = findings.pop("threshold", None)
    if "fit" in findings and findings["fit"]["routing"] and used_threshold is not None:
        _read_at_used_threshold(findings, used_threshold)
    if "mismatch" in findings and facts.config["model"]:
        findings["mismatch_target"] = "frozen model"
    elif "mismatch" in findings:
        findings["mismatch_target"] = "tune_like" if facts.config["tune_like"] else "queries"
    if "fit" in findings and facts.config["model"]:
        findings["fit"]["threshold_source"] = "frozen"
    findings["estimates"] = compare_estimates(
        _judged_sets(facts, parts), facts.config["seed"], facts.config["identity"]
    )
    return findings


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
    labels = _table(parts.assessment, LABELS_FILE)
    if labels is None:
        labels = pd.DataFrame(columns=LABEL_COLUMNS)
    if parts.assessment and facts.purpose == "queries":
        write_spreadsheet(labels, out / layout.LABELS_TO_CHECK)
    return labels


def write_records(out: Path, run: dict[str, Any], findings: Findings, skipped: pd.DataFrame) -> None:
    (out / layout.RUN).write_text(json.dumps(run, indent=1), encoding="utf-8")
    (out / layout.FINDINGS).write_text(json.dumps(findings), encoding="utf-8")
    write_spreadsheet(skipped, out / layout.SKIPPED)
