"""The one fold table. It says which trained model may see which spectrum, and which keys are only ever reported."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from casmi_eval.chem.identity.keys import stable_hash
from casmi_eval.chem.identity.skeletons import scaffold_hash
from casmi_eval.library.library import Library
from casmi_eval.support.arrays import Array, load_arrays, save_arrays
from casmi_eval.support.draws import Draws, paired
from casmi_eval.support.parallel import chunks, map_processes
from casmi_eval.support.steps import Resources, step

N_FOLDS = 5
REPORTED_PERCENT = 30
SEALED_PERCENT = 10  # of all keys; they are among the reported ones
MIN_REPORTED_TO_SEAL = 45  # structures. With fewer, the ordinary reported panel needs them all.


def _scaffolds(texts: Sequence[str]) -> list[int]:
    return [scaffold_hash(text) for text in texts]


@step("folds", Resources(per_library_mb=0.3, threads="quarter"))
def assign_folds(
    out: Path, *, catalog: Path, index: Path, split: Literal["key", "scaffold"], seed: int, threads: int = 1
) -> None:
    library = Library(catalog, index)
    family = library.structures["family"].to_numpy()
    group = family
    if split == "scaffold":
        batches = map_processes(_scaffolds, chunks(library.structures["smiles"].tolist(), 2000), threads, "Scaffolds")
        group = pd.Series([value for batch in batches for value in batch]).groupby(family).transform("min").to_numpy()
    draws = np.array([stable_hash(f"{seed} {value}") for value in group.tolist()], np.int64)
    key_fold = draws % N_FOLDS
    # One model never sees a key. Each of the others lacks one of its sources, and so can score it as class 1.
    families = family[library.structure_of]
    sources = pd.Series(Draws(seed).about("sources").uniform(paired(families, library.source_hashes))).groupby(families)
    source_fold = (
        key_fold[library.structure_of] + 1 + (sources.rank("dense").to_numpy() - 1) % (N_FOLDS - 1)
    ) % N_FOLDS
    percentile = draws // N_FOLDS % 100
    is_reported = percentile < REPORTED_PERCENT
    can_spare = is_reported.sum() >= MIN_REPORTED_TO_SEAL
    arrays = {
        "group": group,
        "key_fold": key_fold.astype(np.int8),
        "reported": is_reported,
        "sealed": (percentile < SEALED_PERCENT) & can_spare,
        "source_fold": np.where(sources.transform("nunique") > 1, source_fold, key_fold[library.structure_of]).astype(
            "i1"
        ),
    }
    save_arrays(out, [arrays])


class Folds:
    """`group`, `key_fold`, `reported` and `sealed` have a row per structure; `source_fold` has one per spectrum.

    No panel that is fitted on has a `reported` key. The `sealed` ones among them are scored only on request.
    """

    def __init__(self, folder: Path, library: Library) -> None:
        arrays = load_arrays(folder)
        self.group, self.key_fold, self.reported = arrays["group"], arrays["key_fold"], arrays["reported"]
        self.sealed, self.source_fold = arrays["sealed"], arrays["source_fold"]
        self._key_fold_of_spectrum = self.key_fold[library.structure_of]

    def seen_by(self, model: int, spectra: Array | slice = slice(None)) -> Array:
        """Whether the model of this fold trains on each spectrum. The full model, of no fold, sees all."""
        return (self._key_fold_of_spectrum[spectra] != model) & (self.source_fold[spectra] != model)
