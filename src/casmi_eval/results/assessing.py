"""The steps that judge a method on one set of queries, and write its molecules, views and their findings."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.assessment import molecules as molecule_table
from casmi_eval.assessment.findings import Findings, judge_router
from casmi_eval.assessment.judged_pools import Judged, JudgingInputs
from casmi_eval.assessment.labels_to_check import LabelChecker, labels_to_check
from casmi_eval.assessment.molecule_columns import HAS_ADDED_PEAKS, public_columns
from casmi_eval.assessment.reach import judge_reach
from casmi_eval.assessment.view_tables import structure_views
from casmi_eval.assessment.views import REFERENCE_VIEW, View, relevant_ranks, summarise_views, write_views
from casmi_eval.candidates.generation.proposing import Proposer
from casmi_eval.chem.describe import describe_batch
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.contest.judged_guesses import Attempt, first_right_ranks
from casmi_eval.contest.ranked_guesses import grouped_guesses
from casmi_eval.contest.submission import split_answers
from casmi_eval.contest.ties import measure_ties
from casmi_eval.panels.profiles import describe_molecules
from casmi_eval.panels.tables import read_answers
from casmi_eval.queries.found_formulas import read_formulas
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.ranking.policy import Tuning
from casmi_eval.results import layout
from casmi_eval.results.details import SHOWN_GUESSES
from casmi_eval.results.fits import fit_outcomes
from casmi_eval.results.submitting import UNKNOWN_IDS_FILE
from casmi_eval.search.masked import SourceFolders
from casmi_eval.settings import Generate, Mix, Peaks, Pool, Search, Wide
from casmi_eval.support.steps import Record, Resources, step

MOLECULES_FILE, UNMATCHED_FILE = "molecules.parquet", "unmatched.parquet"
LABELS_FILE = "labels_to_check.parquet"


def _unpaired_warnings(molecules: pd.DataFrame, queries: QuerySet) -> list[str]:
    """An answer without a query has a negative number."""
    warnings = []
    if absent := int((molecules.index < 0).sum()):
        warnings.append(f"{absent} molecules of the solution have no query. Each scores 0, as in the contest.")
    if unanswered := len(queries) - int((molecules.index >= 0).sum()):
        warnings.append(
            f"{unanswered} query molecules have no answer in the solution. They are submitted, but not scored."
        )
    return warnings


def _write(
    out: Path,
    molecules: pd.DataFrame,
    queries: QuerySet,
    pool: Pool,
    k: int,
    views: Mapping[str, View],
    findings: Findings,
) -> None:
    categories = molecule_table.categories(molecules, given_pools="unsupported_categories" in findings)
    conditions = describe_molecules(queries, pool).drop(columns=["molecule_id", "purpose"])
    molecules = molecules.assign(category=categories).join(conditions)
    kept = public_columns(molecules).join(molecules.filter([HAS_ADDED_PEAKS]))
    kept.to_parquet(out / MOLECULES_FILE, index=False)

    write_views(views, out / layout.VIEWS)
    if REFERENCE_VIEW in views:
        (out / layout.REFERENCE_RANKS).write_text(json.dumps(relevant_ranks(views[REFERENCE_VIEW])) + "\n", "utf-8")

    findings.setdefault("warnings", []).extend(_unpaired_warnings(molecules, queries))
    if "is_class_derived" in molecules and molecules["is_class_derived"].any():
        findings["n_derived_classes"] = int(molecules["is_class_derived"].sum())
    findings |= {"views": summarise_views(views, k), "router": judge_router(molecules)}
    (out / layout.FINDINGS).write_text(json.dumps(findings), encoding="utf-8")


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
    wide: Wide | None
    controlled: bool
    pool: Pool
    peaks: Peaks
    search: Search
    fixed_lists: bool
    k: int


@step("assess", Resources(1500, per_library_mb=0.3))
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
    everyone = QuerySet.load(queries)
    own, unmatched = everyone.for_purpose(purpose), everyone.for_purpose("unmatched")
    if not len(own):
        return
    library, database = sources.open_library(), sources.open_database()
    inputs = JudgingInputs(method.scored, answers, Tuning.load(method.policy), settings.peaks, settings.k)
    judged = Judged.of(own, purpose, inputs, method.submitted or settings.mix)

    molecules = judged.molecules
    if method.edits and settings.generate:
        in_no_source = molecules.loc[~molecules["in_source"], "answer_smiles"]
        proposer = Proposer(method.edits, settings.generate, settings.pool)
        cleaned = CleanedQueries(own, settings.peaks, read_formulas(method.scored))
        reach = judge_reach(in_no_source, own, library, database, proposer, cleaned)
        molecules = molecules.drop(columns="if_missed").join(reach)
    if settings.controlled:
        molecules = molecules.assign(control_reciprocal_rank=judged.control_reciprocal_ranks(own, inputs))

    findings: Findings = {}
    if settings.wide:
        of = "queries" if purpose == "queries" else "reported panel"
        ranks, effect = judged.wide_effect(own, inputs, settings.wide.sizes, settings.mix, of)
        molecules, findings["wide"] = molecules.assign(rank_without_wide=ranks), [effect]
    if settings.fixed_lists:
        findings["unsupported_categories"] = molecule_table.UNKNOWABLE_WITH_FIXED_LISTS
    if purpose == "queries":
        findings |= judged.curves(settings.pool, settings.k, fixed_lists=settings.fixed_lists)
        checker = LabelChecker(library, library.accession_of, settings.peaks, settings.search, settings.pool)
        labels_to_check(molecules, judged.ranking, own, checker).to_parquet(out / LABELS_FILE, index=False)
    views = judged.views(own, method.references, library, database)
    _write(out, molecules, own, settings.pool, settings.k, views, findings)

    if len(unmatched):
        others = Judged.of(unmatched, "unmatched", inputs, settings.mix).molecules
        others[["novelty_class", "reciprocal_rank", "answer_smiles"]].to_parquet(out / UNMATCHED_FILE, index=False)


class FitOutputs(Record):
    """What one fit made of a set of queries. `submitted` is its ranking, if it has been made as a submission is."""

    scored: Path
    submitted: Path | None
    policy: Path
    seed: int


class FitSettings(Record):
    """Without a `mix`, it is inferred from the molecules."""

    peaks: Peaks
    mix: Mix | None
    k: int


@step("assess_fit", Resources(1500))
def assess_fit(
    out: Path, *, queries: Path, purpose: str, answers: Path, fit: FitOutputs, settings: FitSettings
) -> None:
    """Write each molecule's rank, first guess and answer probability, as `assess_method` finds them, and its answer."""
    own = QuerySet.load(queries).for_purpose(purpose)
    if not len(own):
        return
    inputs = JudgingInputs(fit.scored, answers, Tuning.load(fit.policy), settings.peaks, settings.k)
    molecules = Judged.of(own, purpose, inputs, fit.submitted or settings.mix).molecules.reset_index(drop=True)
    known = molecules[["answer_smiles", "novelty_class"]]
    fit_outcomes(molecules, fit.seed).join(known).to_parquet(out / MOLECULES_FILE, index=False)


def _judged_guesses(guesses: pd.DataFrame, answers: pd.Series, identity: Identity) -> pd.DataFrame:
    """Add `right`, and the `formula` of the guesses that a page shows. `answers` are by molecule."""
    lists = {number: rows.tolist() for number, rows in guesses.groupby("molecule")["smiles"]}
    attempts = [Attempt(split_answers(accepted), lists.get(number, [])) for number, accepted in answers.items()]
    ranks = pd.Series(first_right_ranks(attempts, identity), answers.index, float)
    is_right = guesses["rank"] == guesses["molecule"].map(ranks[ranks.notna()])
    shown = guesses.loc[is_right | (guesses["rank"] <= SHOWN_GUESSES), "smiles"]
    formulas = [formula or None for formula in describe_batch(shown.tolist())[0].formula]
    return guesses.assign(right=is_right, formula=pd.Series(formulas, shown.index, "string"))


def _with_ties(molecules: pd.DataFrame, guesses: pd.DataFrame, identity: Identity) -> pd.DataFrame:
    """Both tables know a molecule by its number, since an answer may have no query."""
    scored = guesses.dropna(subset="score")
    run = grouped_guesses(scored.assign(molecule_id=scored["molecule"]), "score")
    answers = {str(number): split_answers(accepted) for number, accepted in molecules["answer_smiles"].items()}
    ranks = {str(number): None if pd.isna(rank) else int(rank) for number, rank in molecules["rank"].items()}
    return molecules.assign(**measure_ties(run, answers, ranks, identity))


@step("assess_outside", Resources(1500))
def assess_outside(
    out: Path, *, queries: Path, purpose: str, ranking: Path, answers: Path, pool: Pool, identity: Identity, k: int
) -> None:
    own, table = QuerySet.load(queries).for_purpose(purpose), read_answers(answers, purpose)
    numbers = own.molecules.select(["molecule_id", "molecule"]).to_pandas().set_index("molecule_id")["molecule"]
    guesses = pd.read_parquet(ranking / layout.RANKING)
    guesses["molecule"] = guesses["molecule_id"].map(numbers)
    guesses = _judged_guesses(guesses, table["smiles"], identity)
    molecules = molecule_table.outside_outcomes(guesses, table, k).assign(retrieved=np.False_, route="outside")
    molecules = _with_ties(molecules, guesses, identity)
    findings: Findings = {"unsupported_categories": molecule_table.UNKNOWABLE_OUTSIDE, "warnings": []}
    if unknown := (ranking / UNKNOWN_IDS_FILE).read_text(encoding="utf-8").splitlines():
        findings["warnings"].append(
            f"{len(unknown)} ids of the outside ranking are no query's, such as {unknown[0]}. They were left out."
        )
    _write(out, molecules, own, pool, k, structure_views(guesses, None, molecules, len(guesses)), findings)
