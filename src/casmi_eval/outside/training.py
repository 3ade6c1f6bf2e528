"""Train an outside model: once without the panels' molecules, and once on the whole library."""

from pathlib import Path

import numpy as np

from casmi_eval.library.contest_layout import write_library
from casmi_eval.library.library import Library, LibraryFolders
from casmi_eval.outside.calling import UNSEEN_FILE
from casmi_eval.outside.commands import Surroundings, note_named_files, run_command
from casmi_eval.outside.program import LIBRARY_FILE, MODEL_FOLDER, STRUCTURES_FILE
from casmi_eval.outside.read_files import ReadFiles
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.support.arrays import Array
from casmi_eval.support.errors import InputError
from casmi_eval.support.steps import Resources, step

_REPORTED = ("report", "unmatched")
_LEAST_KEPT_SHARE = 0.5  # of the library's structures


def held_out_for_training(panel: QuerySet, library: Library) -> Array:
    """Choose the molecules that one training must not see: all reported ones, and the tuning ones that it can spare."""
    is_hidden = np.zeros(len(library.structures), bool)
    most_hidden = (1 - _LEAST_KEPT_SHARE) * len(is_hidden)
    chosen = []
    for query in panel.for_purpose(*_REPORTED):
        is_hidden[query.hidden_structures] = True
        chosen.append(query.molecule)
    n_hidden = int(is_hidden.sum())
    # Within a purpose the classes are shuffled, so that stopping early keeps their mix.
    for query in panel.for_purpose("tune", "calibrate"):
        n_hidden += int((~is_hidden[query.hidden_structures]).sum())
        if n_hidden > most_hidden:
            break
        is_hidden[query.hidden_structures] = True
        chosen.append(query.molecule)
    return np.array(chosen, np.int64)


@step("training_library", Resources(2000, per_library_mb=0.3))
def write_training_library(
    out: Path,
    *,
    library: list[Path],
    filtered: list[Path],
    sources: LibraryFolders,
    panel: Path | None,
    unseen: Path | None,
) -> None:
    """One file cannot mask by query, so it lacks all that any reported or `unseen` molecule of the `panel` hides."""
    indexed, masks = sources.open_library(), [np.zeros(0, np.int64)]
    if panel and unseen:
        everyone = QuerySet.load(panel)
        held_out = np.union1d(np.load(unseen / UNSEEN_FILE), everyone.for_purpose(*_REPORTED).numbers)
        masks += [query.mask(indexed) for query in everyone.among(held_out)]
    hidden = np.unique(np.concatenate(masks))
    write_library(out / LIBRARY_FILE, library, indexed, hidden, filtered)
    structures = np.unique(np.delete(indexed.structure_of, hidden))
    (out / STRUCTURES_FILE).write_text("\n".join(indexed.structures["smiles"].iloc[structures]), encoding="utf-8")


@step("train_outside", Resources(4000, threads="half", minutes=480))
def train_outside_model(
    out: Path, *, command: str, library: Path, files: list[Path], watch: str, threads: int = 1, log: Path | None = None
) -> None:
    """`files` are taken only so that a change to one trains the model again."""
    model, read = out / MODEL_FOLDER, ReadFiles()
    model.mkdir()
    paths = {"library": library / LIBRARY_FILE, "model": model}
    run_command("train_command", command, paths, Surroundings(threads, log))
    if not any(model.rglob("*")):
        raise InputError(
            "`train_command` left the folder {model} empty. Save the model there: the panels and the queries each have "
            "their own, and one that is saved elsewhere would serve both."
        )
    note_named_files(command, read)
    read.save(out, watch)
