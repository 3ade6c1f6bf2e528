"""Gather a result's findings from its steps, with every warning and doubt."""

from pathlib import Path

import pandas as pd

from casmi_eval.assessment.findings import Findings, compare_estimates, joined
from casmi_eval.assessment.molecule_columns import numbers
from casmi_eval.assessment.trust import (
    UNCHECKED_ON_PANEL,
    doubts_of,
    is_called,
    is_unchecked_on_a_panel,
    signs_of_memorising,
)
from casmi_eval.contest.submission import some_of
from casmi_eval.filters.counts import filter_warnings, read_counts
from casmi_eval.fit.weighing import DOUBTS_FILE
from casmi_eval.io.schema import MIXED_MOLECULE, OF_A_FILE
from casmi_eval.library.skipped import input_warnings
from casmi_eval.panels.audit_coverage import Audits
from casmi_eval.ranking.fallbacks import MoleculeError
from casmi_eval.ranking.policy import POLICY_FILE
from casmi_eval.results import layout
from casmi_eval.results.annotations import as_records
from casmi_eval.results.assessing import MOLECULES_FILE, UNMATCHED_FILE
from casmi_eval.results.parts import ResultParts, RunFacts, json_if_any, table_if_any

_NO_DATABASE = (
    "No structure database was given, so a panel's decoys are the library's own structures. Its pools are "
    "unrealistically easy, and its scores far too high. Set `structures`."
)
_PRIOR = (
    "This method uses a prior. Molecules with public spectra are famous ones, so panels and most benchmarks overstate "
    "what a popularity prior gains on new molecules. Compare its score with that of the prior alone."
)
_UNTRUSTED = "This score cannot be trusted."
_FROZEN_ESTIMATE = (
    "The estimate was stored with the frozen model. It is for the library, database and `tune_like` of that fit, "
    "not for these queries."
)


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
    panel, unmatched = table_if_any(parts.estimate, MOLECULES_FILE), table_if_any(parts.estimate, UNMATCHED_FILE)
    sets = {"unmatched": panel} if unmatched is None else {"matched": panel, "unmatched": unmatched}
    if facts.purpose == "queries":
        sets["queries"] = table_if_any(parts.assessment, MOLECULES_FILE)
    if unmatched is not None and parts.frozen_model().get("outside"):  # Nothing records whether it saw them.
        del sets["unmatched"]
    withheld = _audits(facts, parts).withheld_panels()
    if unmatched is None and "matched" in withheld:  # the reported panel, under its other name
        del sets["unmatched"]
    return {name: molecules for name, molecules in sets.items() if molecules is not None and name not in withheld}


def _doubts(facts: RunFacts, parts: ResultParts) -> list[str]:
    """Why the submission's score cannot be trusted."""
    submitted_molecules = table_if_any(parts.assessment, MOLECULES_FILE)
    panel = table_if_any(parts.estimate or parts.unshown_estimate, MOLECULES_FILE)
    is_panel = facts.purpose != "queries"
    if submitted_molecules is not None:
        doubts = doubts_of(submitted_molecules, facts.config, is_panel=is_panel)
        holds_library_molecules = (numbers(submitted_molecules, "novelty_class") == 1).any()
        if doubts or is_panel or not (holds_library_molecules and is_called(facts.config)):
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
        json_if_any(parts.panel, "notes.json"),
        json_if_any(parts.estimate, layout.FINDINGS),
        _audits(facts, parts).findings(),
    ]
    of_panels = [warning for record in records for warning in record.get("warnings", [])]
    return [warning for warning in warnings if warning in (*of_panels, UNCHECKED_ON_PANEL, _FROZEN_ESTIMATE)]


def gathered_findings(facts: RunFacts, parts: ResultParts, skipped: pd.DataFrame) -> Findings:
    """`findings.json`, from each step's own part."""
    of_the_ranking, panel_notes = json_if_any(parts.ranking, layout.FINDINGS), json_if_any(parts.panel, "notes.json")
    doubts, of_the_fit = _doubts(facts, parts), json_if_any(parts.policy, POLICY_FILE).get("findings", {})
    is_scored_on_queries = parts.assessment and facts.purpose == "queries"
    if not (is_scored_on_queries or doubts):  # The fit has more molecules to show memorising than are reported.
        doubts = json_if_any(parts.policy, DOUBTS_FILE).get("doubts", [])
        of_the_fit["warnings"] = [warning for warning in of_the_fit.get("warnings", []) if warning not in doubts]
    warnings = [f"{_UNTRUSTED} {doubt}" for doubt in doubts]
    warnings += _error_warnings(of_the_ranking["errors"]) + _warnings(facts, parts, skipped)
    findings = joined(
        {"format_version": layout.FORMAT_VERSION, "warnings": warnings, "doubts": doubts},
        of_the_ranking,
        {"skipped": skipped.groupby(["role", "cause"]).size().reset_index(name="count").to_dict("records")},
        {key: panel_notes[key] for key in ("warnings", "mismatch") if key in panel_notes},
        of_the_fit,
        json_if_any(parts.assessment or parts.estimate, layout.FINDINGS),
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
