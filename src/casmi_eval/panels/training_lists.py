"""Which molecules an outside model saw, by the lists of its training structures."""

from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.chem.canonical import parent_smiles
from casmi_eval.chem.identity.keys import skeleton
from casmi_eval.chem.parent import UnusableStructureError
from casmi_eval.evidence.outside import UNSEEN_FILE
from casmi_eval.io.schema import Skipped
from casmi_eval.io.structures.reading import read_structures
from casmi_eval.library.skipped import place_name, skip_log
from casmi_eval.panels.finding_answers import accepted_answers, matching
from casmi_eval.panels.tables import read_answers
from casmi_eval.support.arrays import Array
from casmi_eval.support.parallel import progress
from casmi_eval.support.steps import Resources, step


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
    """Those with an accepted answer among these structures."""
    listed = pd.DataFrame({"smiles": smiles, "skeleton": np.array([skeleton(text) or 0 for text in smiles], np.int64)})
    return matching(accepted.merge(listed, on="skeleton"), "contest", threads)["molecule"].unique()


@step("find_unseen", "Find the panel's molecules that the scorers never saw.", "fit", Resources(1500, threads="all"))
def find_unseen(out: Path, *, panel: Path, training_structures: list[Path], threads: int = 1) -> None:
    answers = read_answers(panel).query("purpose != 'train'")
    seen = listed_molecules(accepted_answers(answers.reset_index()), training_smiles(training_structures, out), threads)
    np.save(out / UNSEEN_FILE, answers.index.difference(pd.Index(seen)).to_numpy(np.int64))
