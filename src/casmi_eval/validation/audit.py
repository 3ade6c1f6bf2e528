"""The leak audit: ways in which an answer could have reached the method that is scored on it."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.arrays import load_arrays
from casmi_eval.chem.describe import parent_smiles
from casmi_eval.chem.identity import skeleton, structure_key
from casmi_eval.chem.parent import UnusableStructureError
from casmi_eval.errors import InputError
from casmi_eval.evaluation.answers import accepted_answers, matching
from casmi_eval.evaluation.answers_file import read_answers, with_judgements
from casmi_eval.io.schema import Skipped
from casmi_eval.io.structures import read_structures
from casmi_eval.parallel import map_threads, progress
from casmi_eval.ranking.training_spectra import MODELS, model_folder
from casmi_eval.retrieval.copies import find_copies
from casmi_eval.retrieval.library import Library
from casmi_eval.retrieval.queries import Query, QuerySet
from casmi_eval.retrieval.skipped import place_name, skip_log
from casmi_eval.settings import Peaks

AUDIT_FILE = "audit.json"
KINDS = (
    "query_in_library",
    "tautomer_twin",
    "same_source_reference",
    "candidate_only_because_held_out",
    "seen_in_training",
)
Leak = tuple[str, int, str]  # kind, molecule, detail


class _Audit:
    def __init__(
        self, queries: QuerySet, library: Library, answers: pd.DataFrame, files: list[str], threads: int
    ) -> None:
        self.queries, self.library, self.files, self.threads = queries, library, files, threads
        self.answers = answers[answers.index >= 0]
        self.classes = self.answers["novelty_class"].fillna(0).astype(int)  # 0 is unknown
        self.molecules = [query for query in queries if query.molecule in self.answers.index]
        self.accepted = accepted_answers(self.answers.reset_index())
        known = library.structures[["smiles", "skeleton"]].rename_axis("structure").reset_index()
        found = matching(self.accepted.merge(known, on="skeleton"), "contest", threads)
        self.own = {molecule: np.unique(rows["structure"]) for molecule, rows in found.groupby("molecule")}

    def _where(self, spectrum: int) -> str:
        row = self.library.spectra.iloc[spectrum]
        return f"{self.files[row['file']]}, {place_name(Path(self.files[row['file']]), row['place'])} ({row['source']})"

    def copies(self, peaks: Peaks) -> Iterator[Leak]:
        spectra = self.queries.cleaned(peaks)

        def search(query: Query) -> list[int]:
            mask = query.mask(self.library)
            return [copy for row in query.rows for copy in find_copies(self.library.index, spectra, row, mask)]

        for query, found in zip(
            self.molecules, map_threads(search, self.molecules, self.threads, "Looking for copies"), strict=True
        ):
            if found:
                yield "query_in_library", query.molecule, self._where(found[0])

    def references(self, own_source_allowed: bool) -> Iterator[Leak]:
        sources, smiles = self.library.spectra["source"], self.library.structures["smiles"]
        for query in self.molecules:
            if query.molecule not in self.own:
                continue
            visible = self.library.visible_spectra_of(self.own[query.molecule], query.mask(self.library))
            labels = smiles.iloc[np.unique(self.library.structure_of[visible])].tolist()
            novelty_class = self.classes[query.molecule]
            if novelty_class == 0 and labels:
                # With no class to go by, a held-out answer shows as one that only a tautomer's key finds.
                answers = self.answers.loc[query.molecule, "smiles"].split(",")
                plain = [{structure_key(text.strip(), "inchikey14") for text in texts} for texts in (labels, answers)]
                novelty_class = 2 if plain[0].isdisjoint(plain[1]) else 1
            if novelty_class > 1 and labels:
                yield "tautomer_twin", query.molecule, f"{labels[0]} at {self._where(visible[0])}"
            same = visible[sources.iloc[visible].isin(self.queries.spectra["source"].take(query.rows).to_pylist())]
            if novelty_class == 1 and len(same) and not own_source_allowed:
                yield "same_source_reference", query.molecule, self._where(same[0])

    def candidates(self, pools: list[Path], answers: Path) -> Iterator[Leak]:
        pool = pd.concat(
            pd.read_parquet(folder / "pool.parquet", columns=["molecule", "tiebreak", "in_database", "outside_score"])
            for folder in pools
        )
        # An outside model may propose a structure that no source has.
        right = with_judgements(pool, answers).query("right and outside_score.isna()")
        for molecule, in_database in right.groupby("molecule")["in_database"].any().items():
            if self.classes[molecule] > 1 and not in_database:
                yield (
                    "candidate_only_because_held_out",
                    int(str(molecule)),
                    "it is in the pool through the library alone",
                )
            elif self.classes[molecule] == 3:
                yield (
                    "candidate_only_because_held_out",
                    int(str(molecule)),
                    "it is of class 3, yet among the candidates",
                )

    def _held_out(self, molecule: int) -> bool:
        return bool(self.classes[molecule] > 1 or (self.classes[molecule] == 0 and molecule not in self.own))

    def fold_models(self, folder: Path) -> Iterator[Leak]:
        """For a panel: checks each model's own record of what it saw, not the fold table that it should have obeyed."""
        seen = {
            model: set(load_arrays(model_folder(folder, model)).get("seen_structures", np.zeros(0)).tolist())
            for model in MODELS
        }
        for query in self.molecules:
            if self._held_out(query.molecule) and not seen.get(query.model, set()).isdisjoint(
                self.own.get(query.molecule, ())
            ):
                yield "seen_in_training", query.molecule, "a built-in evidence model was trained on it"

    def training_list(self, smiles: list[str], name: str) -> Iterator[Leak]:
        held_out = self.accepted[self.accepted["molecule"].map(self._held_out).astype(bool)]
        listed = pd.DataFrame(
            {"smiles": smiles, "skeleton": np.array([skeleton(text) or 0 for text in smiles], np.int64)}
        )
        for molecule in matching(held_out.merge(listed, on="skeleton"), "contest", self.threads)["molecule"].unique():
            yield "seen_in_training", molecule, name


def _training_smiles(path: Path, out: Path) -> list[str]:
    parents = set()
    with skip_log(out, "training_structures") as on_skip:
        for table in read_structures(path, on_skip=on_skip):
            for text, place in progress(
                zip(table["smiles"].to_pylist(), table["place"].to_pylist(), strict=True), path.name
            ):
                try:
                    parents.add(parent_smiles(text))
                except UnusableStructureError as error:
                    on_skip(Skipped(str(path), place_name(path, place), str(error), text))
    return sorted(parents)


def audit_leaks(
    out: Path,
    *,
    queries: Path,
    answers: Path,
    pools: list[Path],
    library_names: list[str],
    catalog: Path,
    index: Path,
    peaks: Peaks,
    models: list[Path],
    training_structures: Path | None,
    frozen: Path | None,
    scored_purpose: str | None,
    threads: int = 1,
) -> None:
    """A leak in a panel is an error. An outside model's is one only where the panel is what it is scored on."""
    molecules, table = QuerySet.load(queries), read_answers(answers)
    audit = _Audit(molecules, Library(catalog, index), table, library_names, threads)
    is_panel = (queries / "notes.json").exists()
    one_source = is_panel and json.loads((queries / "notes.json").read_text(encoding="utf-8"))["one_source"]
    leaks = [*audit.copies(peaks), *audit.references(one_source), *audit.candidates(pools, answers)]
    leaks += [leak for folder in models if is_panel for leak in audit.fold_models(folder)]
    fatal = list(leaks) if is_panel else []
    fix = (
        "This is a bug: please report it."
        if fatal
        else "Train the outside model on the exported panel's train.parquet."
    )
    if training_structures:
        listed = audit.training_list(_training_smiles(training_structures, out), training_structures.name)
        leaks += [leak for leak in listed if table.loc[leak[1], "purpose"] in ("queries", "report")]
        if is_panel and scored_purpose == "report":
            fatal = leaks
    if frozen:
        leaks += audit.training_list(pd.read_parquet(frozen / "seen.parquet")["smiles"].tolist(), "the frozen model")
    if fatal:
        kind, molecule, detail = fatal[0]
        raise InputError(
            f"the panel leaks, in {len(fatal)} places. "
            f"First: {table.loc[molecule, 'molecule_id']}, {kind}: {detail}. {fix}"
        )

    checks = dict.fromkeys(KINDS, "checked")
    if not set(molecules.spectra["source"].to_pylist()) & set(audit.library.spectra["source"].cat.categories):
        checks["same_source_reference"] = "the queries name none of the library's sources"
    if one_source:
        checks["same_source_reference"] = "the library has too few sources to avoid it"
    if not audit.classes.any():
        checks["candidate_only_because_held_out"] = "the solution has no novelty_class"
    if not (training_structures or frozen or (models and is_panel)):
        checks["seen_in_training"] = "no training_structures were given"
    found = [
        {"kind": kind, "molecule_id": table.loc[molecule, "molecule_id"], "detail": detail}
        for kind, molecule, detail in leaks
    ]
    (out / AUDIT_FILE).write_text(json.dumps({"leaks": found, "leak_checks": checks}), encoding="utf-8")
