"""The library's structures: one for each key, whatever its labels' spelling."""

from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.chem.identity.keys import Identity
from casmi_eval.chem.parent import UNPARSEABLE
from casmi_eval.io.spectra.reading import read_spectra
from casmi_eval.library.skipped import ignore
from casmi_eval.library.structure_table import describe_structures, find_twins, parents_of
from casmi_eval.support.errors import InputError
from casmi_eval.support.parallel import progress
from casmi_eval.support.steps import Resources, step


@step("catalog", Resources(1500, per_library_mb=0.3, threads="all", minutes=480))
def build_catalog(out: Path, *, library: list[Path], identity: Identity, threads: int = 1) -> None:
    """Write `structures.parquet`, whose row is a structure's number, and `labels.parquet`, which points into it."""
    names: dict[str, str | None] = {}
    for path in library:
        for batch in progress(read_spectra(path, role="library", on_skip=ignore, peaks=False), f"Reading {path.name}"):
            firsts = batch.group_by("smiles", use_threads=False).aggregate([("name", "min")])
            for text, name in zip(firsts["smiles"].to_pylist(), firsts["name_min"].to_pylist(), strict=True):
                names[text] = min(filter(None, (name, names.get(text))), default=None)
    parents = parents_of(sorted(names), threads)
    facts, _ = describe_structures(parents["smiles"].tolist(), out / "descriptors", threads)
    labels = facts.assign(
        text=parents["text"],
        cause=parents["cause"].mask(facts["mass_da"].isna() & (parents["cause"] == ""), UNPARSEABLE),
    )
    usable = labels[labels["cause"] == ""]
    if usable.empty:
        raise InputError(
            f"{', '.join(map(str, library))}: no spectrum has a usable structure. "
            "A library needs a SMILES or InChI for each spectrum; `casmi-eval inspect FILE` shows what was read."
        )
    usable = usable.join(find_twins(usable, [], identity, "apart", threads, families=True))
    family = usable.groupby("family")["tiebreak"].transform("min")  # A panel hides a whole family.
    usable = usable.assign(family=family, name=usable["text"].map(names).astype("string"))
    # The lightest label stands for a key, so that an isotope-labelled standard never does.
    lightest = usable.assign(rounded_da=usable["mass_da"].round(4)).sort_values(["rounded_da", "preference", "text"])
    # Numbering by hash makes every tie between structures independent of file order.
    structures = lightest.drop_duplicates("key").sort_values("tiebreak").reset_index(drop=True)
    numbers = pd.Series(np.arange(len(structures)), structures["key"])
    labels["structure"] = usable["key"].map(numbers).reindex(labels.index, fill_value=-1).astype(np.int32)
    labels[["text", "structure", "mass_da", "cause"]].to_parquet(out / "labels.parquet")
    columns = ["smiles", "name", "formula", "mass_da", "charge", "skeleton", "protons", "family", "descriptor"]
    structures[columns].to_parquet(out / "structures.parquet")
