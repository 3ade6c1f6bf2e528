"""The leak audit: ways in which an answer could have reached the method that is scored on it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.candidates.generation.edit_book import mined_structures
from casmi_eval.chem.describe import weigh_parents
from casmi_eval.chem.identity.keys import structure_key
from casmi_eval.evidence.training import load_models
from casmi_eval.library.library import Library, LibraryFolders
from casmi_eval.library.skipped import place_name
from casmi_eval.panels.finding_answers import (
    accepted_answers,
    found_in_library,
    listed_molecules,
    matching,
    training_smiles,
)
from casmi_eval.panels.tables import (
    AUDIT_FILE,
    CHECKED,
    NOTES_FILE,
    SEEN_PANELS_FILE,
    Leak,
    read_answers,
    with_judgements,
)
from casmi_eval.queries.query_set import Query, QuerySet
from casmi_eval.search.copies import find_copies
from casmi_eval.settings import Peaks
from casmi_eval.support.arrays import Array
from casmi_eval.support.errors import InputError
from casmi_eval.support.parallel import map_threads
from casmi_eval.support.steps import Record, Resources, step

KINDS = (
    "query_in_library",
    "tautomer_twin",
    "same_source_reference",
    "candidate_only_because_held_out",
    "seen_in_training",
    "generated_from_the_answer",
)
_UNKNOWN_CLASS = 0


class Found(NamedTuple):
    kind: str
    molecule: int
    detail: str


def _has_one_source(panel: Path) -> bool:
    return bool(json.loads((panel / NOTES_FILE).read_bytes())["one_source"])


class _Audit:
    def __init__(self, queries: Path, library: Library, answers: pd.DataFrame, files: list[str], threads: int) -> None:
        self.queries, self.library, self.files, self.threads = QuerySet.load(queries), library, files, threads
        self.is_panel = (queries / NOTES_FILE).exists()
        self.one_source = self.is_panel and _has_one_source(queries)
        self.answers = answers[answers.index >= 0]
        # A derived class describes the library as it is, leak and all, so only a given one can show a leak.
        given = self.answers["novelty_class"].mask(self.answers["is_class_derived"])
        self.classes = given.fillna(_UNKNOWN_CLASS).astype(int)
        self.molecules = [query for query in self.queries if query.molecule in self.answers.index]
        self.accepted = accepted_answers(self.answers.reset_index())
        found = found_in_library(self.accepted, library, "contest", threads)
        self.own = {molecule: np.unique(rows["structure"]) for molecule, rows in found.groupby("molecule")}

    def _where(self, spectrum: int) -> str:
        row = self.library.spectra.iloc[spectrum]
        return f"{self.files[row['file']]}, {place_name(Path(self.files[row['file']]), row['place'])} ({row['source']})"

    def copies(self, peaks: Peaks) -> Iterator[Found]:
        spectra = self.queries.cleaned(peaks)

        def search(query: Query) -> list[int]:
            mask = query.mask(self.library)
            return [copy for row in query.rows for copy in find_copies(self.library.index, spectra, row, mask)]

        all_copies = map_threads(search, self.molecules, self.threads, "Looking for copies")
        for query, copies in zip(self.molecules, all_copies, strict=True):
            if copies:
                yield Found("query_in_library", query.molecule, self._where(copies[0]))

    def _class_of(self, molecule: int, labels: list[str]) -> int:
        """With no class to go by, a held-out answer shows as one that only a tautomer's key finds in the library."""
        if self.classes[molecule] != _UNKNOWN_CLASS:
            return int(self.classes[molecule])
        answers = self.answers.loc[molecule, "smiles"].split(",")
        answer_keys = {structure_key(text.strip(), "inchikey14") for text in answers}
        label_keys = {structure_key(text, "inchikey14") for text in labels}
        return 2 if answer_keys.isdisjoint(label_keys) else 1

    def _from_own_source(self, query: Query, spectra: Array) -> Array:
        own_sources = self.queries.spectra["source"].take(query.rows).to_pylist()
        return spectra[self.library.spectra["source"].iloc[spectra].isin(own_sources)]

    def references(self) -> Iterator[Found]:
        for query in self.molecules:
            if query.molecule not in self.own:
                continue
            visible = self.library.visible_spectra_of(self.own[query.molecule], query.mask(self.library))
            if not len(visible):
                continue
            labels = self.library.structures["smiles"].iloc[np.unique(self.library.structure_of[visible])].tolist()
            if self._class_of(query.molecule, labels) > 1:
                yield Found("tautomer_twin", query.molecule, f"{labels[0]} at {self._where(visible[0])}")
            elif not self.one_source and len(same := self._from_own_source(query, visible)):
                yield Found("same_source_reference", query.molecule, self._where(same[0]))

    def candidates(self, pools: list[Path], answers: Path) -> Iterator[Found]:
        columns = ["molecule", "tiebreak", "in_database", "outside_score", "origin"]
        pool = pd.concat(pd.read_parquet(folder / "pool.parquet", columns=columns) for folder in pools)
        # An outside model may propose a structure that no source has, and so may generation.
        right = with_judgements(pool, answers).query("right and outside_score.isna() and origin != 'generated'")
        in_database = right.groupby("molecule")["in_database"].any()
        for molecule in in_database.index.tolist():
            if self.classes[molecule] > 1 and not in_database[molecule]:
                yield Found("candidate_only_because_held_out", molecule, "it is in the pool through the library alone")
            elif self.classes[molecule] == 3:
                yield Found("candidate_only_because_held_out", molecule, "it is of class 3, yet among the candidates")

    def _of_class3(self) -> pd.DataFrame:
        return self.accepted[self.accepted["molecule"].map(self.classes) == 3]

    def seeds(self, pools: list[Path]) -> Iterator[Found]:
        """Find the answers of class 3 among the seeds that led to a candidate."""
        parts = [pd.read_parquet(folder / "pool.parquet", columns=["molecule", "parent_smiles"]) for folder in pools]
        seeds = pd.concat(parts).dropna().drop_duplicates().rename(columns={"parent_smiles": "smiles"})
        pairs = self._of_class3().merge(seeds, on="molecule")
        pairs = pairs[pairs["skeleton"] == weigh_parents(pairs["smiles"].tolist())[0].skeleton]
        for molecule in matching(pairs, "contest", self.threads)["molecule"].unique():
            yield Found("generated_from_the_answer", molecule, "it was itself a seed")

    def mined(self, edits: Path) -> Iterator[Found]:
        """Checks the edits' own record of what they were mined from."""
        mined = mined_structures(edits)
        pairs = self._of_class3().merge(mined[mined["skeleton"].isin(self.accepted["skeleton"])], on="skeleton")
        for molecule in matching(pairs, "contest", self.threads)["molecule"].unique():
            yield Found("generated_from_the_answer", molecule, "the edits were mined from it")

    def _held_out(self, molecule: int) -> bool:
        if self.classes[molecule] == _UNKNOWN_CLASS:
            return molecule not in self.own
        return bool(self.classes[molecule] > 1)

    def fold_models(self, folder: Path) -> Iterator[Found]:
        """For a panel: checks each model's own record of what it saw, not the fold table that it should have obeyed."""
        seen = {model: set(arrays["seen_structures"].tolist()) for model, arrays in load_models(folder).items()}
        for query in self.molecules:
            was_seen = not seen.get(query.model, set()).isdisjoint(self.own.get(query.molecule, ()))
            if was_seen and self._held_out(query.molecule):
                yield Found("seen_in_training", query.molecule, "a built-in evidence model was trained on it")

    def training_list(self, smiles: list[str], name: str) -> Iterator[Found]:
        held_out = self.accepted[self.accepted["molecule"].map(self._held_out).astype(bool)]
        for molecule in listed_molecules(held_out, smiles, self.threads):
            yield Found("seen_in_training", molecule, name)


def _stop(leaks: list[Found], answers: pd.DataFrame, fix: str) -> None:
    if leaks:
        kind, molecule, detail = leaks[0]
        raise InputError(
            f"the panel leaks, in {len(leaks)} places. "
            f"First: {answers.loc[molecule, 'molecule_id']}, {kind}: {detail}. {fix}"
        )


class TrainedParts(Record):
    """The parts of a method that may have seen an answer."""

    models: list[Path]
    edits: Path | None
    training_structures: list[Path]
    frozen: Path | None
    is_outside: bool
    is_file: bool  # an outside ranking, made from pools of its own


class AuditSettings(Record):
    """`scored_purpose` names the molecules that the method is scored on."""

    library_names: list[str]
    peaks: Peaks
    scored_purpose: str | None


def _built_in_leaks(audit: _Audit, pools: list[Path], answers: Path, peaks: Peaks, edits: Path | None) -> list[Found]:
    """Find the answers that the library, the pools or the generation of structures gave away."""
    leaks = [*audit.copies(peaks), *audit.references(), *audit.candidates(pools, answers)]
    if edits:
        leaks += [*audit.seeds(pools), *audit.mined(edits)]
    return leaks


def _outside_leaks(audit: _Audit, smiles: list[str], lists: list[Path]) -> list[Found]:
    """Find the submitted or reported molecules that are held out, yet in an outside model's training `lists`."""
    listed = audit.training_list(smiles, ", ".join(path.name for path in lists))
    return [leak for leak in listed if audit.answers.loc[leak.molecule, "purpose"] in ("queries", "report")]


def _seen_panels(audit: _Audit, smiles: list[str], leaks: list[Found]) -> dict[str, int]:
    """Count each panel's answers that an outside model saw. `leaks` are those of the reported one.

    The exported library keeps the unmatched panel's very spectra, so there class 1 counts too.
    """
    unmatched = audit.accepted[audit.accepted["purpose"] == "unmatched"]
    counts = {"matched": len(leaks), "unmatched": len(listed_molecules(unmatched, smiles, audit.threads))}
    return {panel: count for panel, count in counts.items() if count}


def _source_check(audit: _Audit, frozen: Path | None) -> str:
    if audit.one_source:
        return "the library has too few sources to avoid it"
    if frozen and _has_one_source(frozen):
        return "the frozen model's library had too few sources for its panels to avoid it"
    sources = audit.queries.spectra["source"].to_pylist()
    of_the_scored = {sources[row] for query in audit.molecules for row in query.rows}
    if not of_the_scored & set(audit.library.spectra["source"].cat.categories):
        return "the queries name none of the library's sources"
    return CHECKED


def _class_check(audit: _Audit) -> str:
    n_unknown = int((audit.classes == _UNKNOWN_CLASS).sum())
    if n_unknown == len(audit.classes):
        return "the solution has no novelty_class"
    return f"{n_unknown} of the {len(audit.classes)} answers have no novelty_class" if n_unknown else CHECKED


def _training_check(audit: _Audit, trained: TrainedParts, smiles: list[str]) -> str:
    if trained.frozen and trained.is_outside:
        return "only the queries were compared with what the frozen model lists; its panels cannot be"
    if not trained.training_structures:
        has_own_record = trained.frozen or (trained.models and audit.is_panel)
        return CHECKED if has_own_record and not trained.is_outside else "no training_structures were given"
    if not smiles:
        return "training_structures has no usable structure"
    return "the frozen model's panels cannot be compared with training_structures" if trained.frozen else CHECKED


def _checks(audit: _Audit, trained: TrainedParts, smiles: list[str]) -> dict[str, str]:
    """Say of each kind of leak that it was checked for every molecule and every model, or why it could not be."""
    checks = dict.fromkeys(KINDS, CHECKED)
    checks["same_source_reference"] = _source_check(audit, trained.frozen)
    checks["seen_in_training"] = _training_check(audit, trained, smiles)
    checks["candidate_only_because_held_out"] = checks["generated_from_the_answer"] = _class_check(audit)
    if trained.is_file:
        checks["candidate_only_because_held_out"] = "the file does not tell where its candidates came from"
    if not trained.edits:
        del checks["generated_from_the_answer"]
    return checks


@step("audit", Resources(per_library_mb=0.6, threads="all"))
def audit_leaks(
    out: Path,
    *,
    queries: Path,
    answers: Path,
    pools: list[Path],
    settings: AuditSettings,
    sources: LibraryFolders,
    trained: TrainedParts,
    threads: int = 1,
) -> None:
    """A leak in a panel is an error. An outside model's is one only where the panel is what it is scored on."""
    table = read_answers(answers)
    audit = _Audit(queries, sources.open_library(), table, settings.library_names, threads)
    leaks = _built_in_leaks(audit, pools, answers, settings.peaks, trained.edits)
    if audit.is_panel:
        leaks += [leak for folder in trained.models for leak in audit.fold_models(folder)]
        _stop(leaks, table, "This is a bug: please report it.")
    listed = training_smiles(trained.training_structures, out) if trained.training_structures else []
    if listed:
        leaks += _outside_leaks(audit, listed, trained.training_structures)
    if listed and audit.is_panel:
        if settings.scored_purpose == "report":
            _stop(leaks, table, "Train the outside model on the exported panel's train.parquet.")
        (out / SEEN_PANELS_FILE).write_text(json.dumps(_seen_panels(audit, listed, leaks)), "utf-8")
    if trained.frozen:
        seen = pd.read_parquet(trained.frozen / "seen.parquet")["smiles"].tolist()
        leaks += audit.training_list(seen, "the frozen model")
    found: list[Leak] = [
        {"kind": kind, "molecule_id": table.loc[molecule, "molecule_id"], "detail": detail}
        for kind, molecule, detail in leaks
    ]
    checks = _checks(audit, trained, listed)
    (out / AUDIT_FILE).write_text(json.dumps({"leaks": found, "leak_checks": checks}), "utf-8")
