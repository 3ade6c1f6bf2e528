"""Where each molecule's answer is: in its pool, in a source, in an outside model's training list, or nowhere."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.chem.canonical import parent_smiles
from casmi_eval.chem.describe import describe_batch
from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.chem.identity.keys import Identity, same_structure, skeleton
from casmi_eval.chem.identity.twins import are_twins
from casmi_eval.chem.parent import UnusableStructureError
from casmi_eval.chem.tanimoto import tanimoto
from casmi_eval.database.database import Database
from casmi_eval.io.schema import Skipped
from casmi_eval.io.structures.reading import read_structures
from casmi_eval.library.library import Library, LibraryFolders
from casmi_eval.library.skipped import place_name, skip_log
from casmi_eval.outside.calling import UNSEEN_FILE
from casmi_eval.outside.training import held_out_for_training
from casmi_eval.panels.tables import ANSWERS_FILE, JUDGED_FILE, read_answers
from casmi_eval.queries.query_set import FITTED_PURPOSES, QuerySet
from casmi_eval.support.arrays import Array
from casmi_eval.support.parallel import chunks, map_processes, progress
from casmi_eval.support.steps import Resources, step

_GRADE_TANIMOTO = [0.3, 0.5, 0.7]  # Grades 1 to 3 of the analog view.
_ANSWER_GRADE = 4
_ONLY_COMPARED = "unmatched"  # The panel that shows what matching changes.


def accepted_answers(answers: pd.DataFrame) -> pd.DataFrame:
    """A row for each accepted answer, as `answer`, with its `skeleton`."""
    rows = answers.assign(answer=answers["smiles"].astype(str).str.split(",")).explode("answer").drop(columns="smiles")
    texts = [text.strip() for text in rows["answer"]]
    skeletons = np.array([skeleton(text) for text in texts], np.int64)
    return rows.assign(answer=texts, skeleton=skeletons).reset_index(drop=True)


def _is_answer(guess: str, answer: str, purpose: str, identity: Identity) -> bool:
    """What is scored is judged by the contest's very key, and the other panels by a quick search for tautomers."""
    if purpose in FITTED_PURPOSES:
        return are_twins(guess, answer, identity, "apart")
    # The search joins a zwitterion with its neutral form, which the key may not.
    is_charged = "+" in guess or "+" in answer
    if purpose == _ONLY_COMPARED and not is_charged:
        return are_twins(guess, answer, identity, "apart")
    return same_structure(guess, answer, identity)


def _judge(pairs: Sequence[tuple[str, str, str]], identity: Identity) -> list[bool]:
    return [_is_answer(*pair, identity) for pair in pairs]


def matching(rows: pd.DataFrame, identity: Identity, threads: int = 1) -> pd.DataFrame:
    """The rows whose `smiles` is their `answer`."""
    pairs = list(zip(rows["smiles"], rows["answer"], rows["purpose"], strict=True))
    distinct = sorted(set(pairs), key=lambda pair: (pair[1], pair))
    batches = map_processes(partial(_judge, identity=identity), chunks(distinct, 300), threads, "Finding the answers")
    verdicts = dict(zip(distinct, (verdict for batch in batches for verdict in batch), strict=True))
    return rows[np.array([verdicts[pair] for pair in pairs], bool)]


def found_in_library(accepted: pd.DataFrame, library: Library, identity: Identity, threads: int) -> pd.DataFrame:
    """Return a row for each accepted answer and each `structure` of the library that it is, hidden or not."""
    known = library.structures[["smiles", "skeleton"]].rename_axis("structure").reset_index()
    return matching(accepted.merge(known, on="skeleton"), identity, threads)


def _database_rows(accepted: pd.DataFrame, database: Database) -> pd.DataFrame:
    """Return a row for each accepted answer and each row of the database that shares its skeleton."""
    listed = database.with_skeletons(accepted["skeleton"].to_numpy()).rename(columns={"parent": "smiles"})
    return accepted.merge(listed, on="skeleton")


def _grades(pool: pd.DataFrame, folder: Path, accepted: pd.DataFrame) -> pd.Series:
    words = Descriptors.load(folder / "descriptors").fingerprints["morgan"]
    has_view = ~accepted["purpose"].isin([*FITTED_PURPOSES, _ONLY_COMPARED])
    shown = accepted[has_view & accepted["molecule"].isin(pool["molecule"])]
    similarity, descriptor = np.zeros(len(pool)), pool["descriptor"].to_numpy()
    for molecule, answer in zip(shown["molecule"], describe_batch(shown["answer"].tolist())[1]["morgan"], strict=True):
        rows = slice(*pool["molecule"].searchsorted([molecule, molecule + 1]))
        similarity[rows] = np.maximum(similarity[rows], tanimoto(words[descriptor[rows]], answer[None])[:, 0])
    return pd.Series(np.digitize(similarity, _GRADE_TANIMOTO), pool.index)


def judge_pool(folder: Path, accepted: pd.DataFrame, identity: Identity, threads: int) -> pd.DataFrame:
    """Return each candidate's molecule, tiebreak and origin, whether it is `right`, and its `grade`."""
    pool = pd.read_parquet(
        folder / "pool.parquet", columns=["molecule", "smiles", "skeleton", "tiebreak", "descriptor", "origin"]
    )
    found = matching(pool.reset_index().merge(accepted, on=["molecule", "skeleton"]), identity, threads)
    right = pool.index.isin(found["index"])
    grades = _grades(pool, folder, accepted).mask(right, _ANSWER_GRADE)
    return pool[["molecule", "tiebreak", "origin"]].assign(right=right, grade=grades)


def _derived_classes(
    accepted: pd.DataFrame, known: pd.DataFrame, library: Library, database: Database, identity: Identity, threads: int
) -> pd.Series:
    """Derive each answer's class, by id, from its `known` library structures and the database. Pools play no part."""
    has_spectra = [
        len(library.visible_spectra_of(np.array([each]), np.empty(0, int))) > 0 for each in known["structure"]
    ]
    of_class1 = known.loc[np.array(has_spectra, bool), "molecule_id"]
    rest = accepted[~accepted["molecule_id"].isin(of_class1)]
    in_database = matching(_database_rows(rest, database), identity, threads)["molecule_id"]
    classes = pd.Series(3, accepted["molecule_id"].unique())
    classes[classes.index.isin([*in_database, *known["molecule_id"]])] = 2
    classes[classes.index.isin(of_class1)] = 1
    return classes


@step("find_answers", Resources(1500, per_library_mb=0.1, threads="all"))
def find_answers(
    out: Path,
    *,
    answers: Path,
    queries: Path,
    pools: list[Path],
    catalog: Path,
    index: Path,
    database: list[Path],
    identity: Identity,
    threads: int = 1,
) -> None:
    """Write `judged.parquet` (molecule, tiebreak, right, grade) and the answers with what the sources hold of each.

    `structures` are the library's structures of the answer, hidden or not; `in_source` heeds the masks.
    A class that the solution does not give is derived, and marked `is_class_derived`.
    """
    table = pd.read_parquet(answers / ANSWERS_FILE)
    accepted = accepted_answers(table)
    judged = pd.concat([judge_pool(folder, accepted, identity, threads) for folder in pools], ignore_index=True)
    judged.drop(columns="origin").to_parquet(out / JUDGED_FILE)
    in_source = set(judged.loc[judged["right"] & (judged["origin"] != "generated"), "molecule"])

    library, masks = Library(catalog, index), {query.molecule: query for query in QuerySet.load(queries)}
    reported = accepted[~accepted["purpose"].isin(FITTED_PURPOSES)]
    known = found_in_library(reported, library, identity, threads)
    table["is_class_derived"] = table["novelty_class"].isna()
    if table["is_class_derived"].any():
        unclassed, own = (rows[rows["novelty_class"].isna()] for rows in (reported, known))
        derived = _derived_classes(unclassed, own, library, Database(database), identity, threads)
        table["novelty_class"] = table["novelty_class"].fillna(table["molecule_id"].map(derived)).astype("Int64")
    shown, known = (rows[rows["molecule"] >= 0] for rows in (reported, known))
    in_source |= {
        row.molecule for row in known.itertuples() if row.structure not in masks[row.molecule].hidden_structures
    }
    listed = _database_rows(shown[~shown["molecule"].isin(in_source)], Database(database))
    listed = listed[np.array([row.row not in masks[row.molecule].hidden_rows for row in listed.itertuples()], bool)]
    in_source |= set(matching(listed, identity, threads)["molecule"])
    structures = known.groupby("molecule")["structure"].agg(lambda numbers: sorted(set(numbers))).to_dict()
    table["structures"] = pd.Series(
        [structures.get(molecule, []) for molecule in table["molecule"]], table.index, object
    )
    table.assign(in_source=table["molecule"].isin(in_source)).to_parquet(out / ANSWERS_FILE)


def training_smiles(paths: list[Path], out: Path) -> list[str]:
    parents = set()
    with skip_log(out, "training_structures") as on_skip:
        for path in paths:
            for table in read_structures(path, on_skip=on_skip):
                rows = zip(table["smiles"].to_pylist(), table["place"].to_pylist(), strict=True)
                for text, place in progress(rows, path.name):
                    try:
                        parents.add(parent_smiles(text))
                    except UnusableStructureError as error:
                        on_skip(Skipped(str(path), place_name(path, place), str(error), text))
    return sorted(parents)


def listed_molecules(accepted: pd.DataFrame, smiles: list[str], threads: int) -> Array:
    """Return the molecules that have an accepted answer among these structures."""
    listed = pd.DataFrame({"smiles": smiles, "skeleton": np.array([skeleton(text) or 0 for text in smiles], np.int64)})
    return matching(accepted.merge(listed, on="skeleton"), "contest", threads)["molecule"].unique()


@step("find_unseen", Resources(1500, threads="all"))
def find_unseen(
    out: Path, *, panel: Path, training_structures: list[Path], trained_on: LibraryFolders | None, threads: int = 1
) -> None:
    """Find the molecules that no list has. If the run trains the model on a library, choose those to leave out."""
    answers = read_answers(panel).query("purpose != 'train'")
    if trained_on:
        answers = answers.loc[held_out_for_training(QuerySet.load(panel), trained_on.open_library())]
    seen = listed_molecules(accepted_answers(answers.reset_index()), training_smiles(training_structures, out), threads)
    np.save(out / UNSEEN_FILE, answers.index.difference(pd.Index(seen)).to_numpy(np.int64))
