"""Judge a method on one set of queries: its molecules, views and curves."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.assessment import molecules as molecule_table
from casmi_eval.assessment.findings import Findings
from casmi_eval.assessment.mirrors import read_matches
from casmi_eval.assessment.reach import judge_reach
from casmi_eval.assessment.router import judge_router
from casmi_eval.assessment.view_tables import reference_view, structure_views
from casmi_eval.assessment.views import View, summarise_views, write_views
from casmi_eval.chem.describe import describe_batch
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.contest.scorer import first_match
from casmi_eval.fit.tuning_curves import Trials, pool_curves, pool_trials, routed, threshold_curve
from casmi_eval.library.library import Library
from casmi_eval.panels.profiles import describe_molecules
from casmi_eval.panels.tables import read_answers, with_judgements
from casmi_eval.queries.failures import read_failures
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.ranking.policy import NEVER, Policy, Tuning
from casmi_eval.ranking.ranked import Ranked
from casmi_eval.ranking.scored import load_scored
from casmi_eval.search.masked import SourceFolders
from casmi_eval.settings import Generate, Mix, Peaks, Pool
from casmi_eval.support.steps import Record, Resources, step

MOLECULES_FILE, FINDINGS_FILE = "molecules.parquet", "findings.json"
_FIXED_LISTS_UNSUPPORTED = ["not_in_database", "outside_mass_window"]
_OUTSIDE_UNSUPPORTED = [*_FIXED_LISTS_UNSUPPORTED, "cut_from_pool", "misrouted_to_library", "misrouted_to_ranking"]


@dataclass(frozen=True)
class Judged:
    """A built-in method's ranking of some molecules, with their answers."""

    ranked: pd.DataFrame  # the uncut pools
    ranking: pd.DataFrame
    molecules: pd.DataFrame
    policy: Policy  # as it was used

    @classmethod
    def of(
        cls,
        queries: QuerySet,
        purpose: str,
        scored: Path,
        answers: Path,
        tuning: Tuning,
        choice: Path | Mix | None,
        peaks: Peaks,
        k: int,
    ) -> "Judged":
        """`choice` is the folder of these molecules' submitted ranking, or else the mix, if that is given."""
        candidates, has_peaks = with_judgements(load_scored(scored, queries), answers), queries.has_peaks(peaks)
        if isinstance(choice, Path):
            ranked = Ranked.as_submitted(candidates, has_peaks, tuning, choice)
        else:
            ranked = Ranked(candidates, has_peaks, tuning, choice)
        ranking, policy = ranked.final(queries, read_failures(scored)), ranked.decision.policy
        ranking["right"] = ranking["right"].eq(True)
        molecules = molecule_table.outcomes(ranking, read_answers(answers, purpose), k)
        by_route = molecule_table.route_outcomes(ranked.table, molecules.index, k, policy.threshold < NEVER)
        return cls(ranked.table, ranking, molecules.join(by_route), policy)

    def views(
        self, queries: QuerySet, references: pd.DataFrame, library: Library, n_structures: int
    ) -> dict[str, View]:
        views = structure_views(self.ranking, self.ranked, self.molecules, n_structures)
        return views | reference_view(references, queries, self.molecules, library)


def _write(
    out: Path,
    molecules: pd.DataFrame,
    queries: QuerySet,
    pool: Pool,
    k: int,
    views: Mapping[str, View],
    findings: Findings,
) -> None:
    molecules = molecules.assign(category=molecule_table.categories(molecules, k, "unsupported_categories" in findings))
    molecules = molecules.join(describe_molecules(queries, pool).drop(columns=["molecule_id", "purpose"]))
    molecules[[name for name in molecule_table.COLUMNS if name in molecules]].to_parquet(
        out / MOLECULES_FILE, index=False
    )
    warnings = findings.setdefault("warnings", [])
    if absent := int((molecules.index < 0).sum()):
        warnings.append(f"{absent} molecules of the solution have no query. Each scores 0, as in the contest.")
    if unanswered := len(queries) - int((molecules.index >= 0).sum()):
        warnings.append(
            f"{unanswered} query molecules have no answer in the solution. They are submitted, but not scored."
        )
    if "is_class_derived" in molecules and molecules["is_class_derived"].any():
        findings["n_derived_classes"] = int(molecules["is_class_derived"].sum())
    write_views(views, out / "views")
    findings |= {"views": summarise_views(views, k), "router": judge_router(molecules)}
    (out / FINDINGS_FILE).write_text(json.dumps(findings), encoding="utf-8")


class MethodOutputs(Record):
    """What a built-in method made of a set of queries. `submitted` is its ranking, if that was submitted."""

    scored: Path
    submitted: Path | None
    policy: Path
    references: list[Path]
    edits: Path | None


class AssessmentSettings(Record):
    """The method's settings, and whether its molecules have blind controls or fixed lists."""

    mix: Mix | None
    generate: Generate | None
    controlled: bool
    pool: Pool
    peaks: Peaks
    fixed_lists: bool
    k: int


@step("assess", "Judge a built-in method.", "evaluate", Resources(1500, per_library_mb=0.3), group="reports")
def assess_method(
    out: Path,
    *,
    queries: Path,
    purpose: str,
    method: MethodOutputs,
    settings: AssessmentSettings,
    answers: Path,
    sources: SourceFolders,
) -> None:
    """For a panel, also write the outcome of its unmatched molecules."""
    everyone, library = QuerySet.load(queries), sources.open_library()
    own = everyone.for_purpose(purpose)
    if not len(own):
        return
    tuning = Tuning.load(method.policy)
    judged = Judged.of(
        own, purpose, method.scored, answers, tuning, method.submitted or settings.mix, settings.peaks, settings.k
    )
    molecules, chosen = judged.molecules, judged.policy
    if method.edits and settings.generate:
        in_no_source = molecules.loc[~molecules["in_source"], "answer_smiles"]
        molecules = molecules.join(
            judge_reach(
                in_no_source,
                own,
                library,
                sources.open_database(),
                method.edits,
                settings.generate,
                settings.pool,
                settings.peaks,
            )
        )
    if settings.controlled:
        blind = Trials(
            with_judgements(load_scored(method.scored, own, blind=True), answers), molecules.index, settings.k
        )
        molecules = molecules.assign(
            control_reciprocal_rank=routed(blind.under(chosen.pool_size, chosen.tolerance_ppm), chosen.threshold)
        )

    findings: Findings = {"unsupported_categories": _FIXED_LISTS_UNSUPPORTED} if settings.fixed_lists else {}
    if purpose == "queries":
        trials, equal = Trials(judged.ranked, molecules.index, settings.k), pd.Series(1.0, molecules.index)
        tried = (
            settings.pool.model_copy(update={"tolerances_ppm": [chosen.tolerance_ppm]})
            if settings.fixed_lists
            else settings.pool
        )
        findings["pool_curves"] = pool_curves(pool_trials(trials, tried, chosen.threshold), equal, "queries")
        for point in findings["pool_curves"] if settings.fixed_lists else ():
            point["tolerance_ppm"] = None
        if chosen.threshold < NEVER:
            curve = threshold_curve(
                trials.under(chosen.pool_size, chosen.tolerance_ppm), equal, chosen.threshold, of="queries"
            )
            findings["threshold_curves"] = [curve]
    if len(unmatched := everyone.for_purpose("unmatched")):
        other = Judged.of(
            unmatched, "unmatched", method.scored, answers, tuning, settings.mix, settings.peaks, settings.k
        ).molecules
        other[["novelty_class", "reciprocal_rank"]].to_parquet(out / "unmatched.parquet", index=False)

    matches = read_matches(method.references, "references.parquet")
    views = judged.views(own, matches, library, sources.open_database().n_structures + len(library.structures))
    _write(out, molecules, own, settings.pool, settings.k, views, findings)


@step("assess_outside", "Judge an outside ranking.", "evaluate", Resources(1500), group="reports")
def assess_outside(
    out: Path,
    *,
    queries: Path,
    purpose: str,
    ranking: Path,
    answers: Path,
    pool: Pool,
    identity: Identity,
    k: int,
) -> None:
    own, table = QuerySet.load(queries).for_purpose(purpose), read_answers(answers, purpose)
    numbers = own.molecules.select(["molecule_id", "molecule"]).to_pandas().set_index("molecule_id")["molecule"]
    guesses = pd.read_parquet(ranking / "ranking.parquet")
    guesses["molecule"] = guesses["molecule_id"].map(numbers)
    ranks = {
        molecule: first_match(
            rows.tolist(), [text.strip() for text in table.at[molecule, "smiles"].split(",")], identity
        )
        for molecule, rows in guesses.groupby("molecule")["smiles"]
        if molecule in table.index
    }
    guesses["right"] = guesses["rank"] == guesses["molecule"].map(ranks).astype(float)
    shown = guesses["right"] | (guesses["rank"] <= 3)
    formulas = [formula or None for formula in describe_batch(guesses.loc[shown, "smiles"].tolist())[0].formula]
    guesses["formula"] = pd.Series(formulas, guesses.index[shown], "string")
    molecules = molecule_table.outcomes(guesses, table, k).assign(retrieved=np.False_, route="outside")
    findings: Findings = {"unsupported_categories": _OUTSIDE_UNSUPPORTED, "warnings": []}
    if unknown := (ranking / "unknown_ids.txt").read_text(encoding="utf-8").splitlines():
        findings["warnings"].append(
            f"{len(unknown)} ids of the outside ranking are no query's, such as {unknown[0]}. They were left out."
        )
    _write(out, molecules, own, pool, k, structure_views(guesses, None, molecules, len(guesses)), findings)
