"""Gather all that a method fitted into one folder, which `model:` can name."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from casmi_eval.database.database import Database
from casmi_eval.evidence.training import model_folder
from casmi_eval.fit.database_drift import describe_database
from casmi_eval.queries.query_set import FITTED_PURPOSES, FULL_MODEL
from casmi_eval.ranking.policy import POLICY_FILE
from casmi_eval.ranking.ranker import RANKER_FILE
from casmi_eval.support.arrays import load_arrays
from casmi_eval.support.formats import EDITS_FOLDER, MANIFEST, MODEL_FILE, MODEL_FORMAT_VERSION
from casmi_eval.support.steps import Record, Resources, step


class ModelDescription(Record):
    """What `model.json` says of the method."""

    settings: dict[str, Any]
    feature_versions: dict[str, int]
    k: int
    simulated: bool


class FittedFolders(Record):
    """All that the method learned or tuned."""

    policy: Path
    ranker: Path | None
    models: dict[str, Path]
    edits: Path | None


@step("freeze", Resources())
def freeze_model(
    out: Path,
    *,
    description: ModelDescription,
    fitted: FittedFolders,
    estimate: Path,
    panel: Path,
    catalog: Path,
    database: list[Path],
) -> None:
    shutil.copyfile(fitted.policy / POLICY_FILE, out / POLICY_FILE)
    if fitted.ranker:
        shutil.copyfile(fitted.ranker / RANKER_FILE, out / RANKER_FILE)
    if fitted.edits:
        shutil.copytree(fitted.edits, out / EDITS_FOLDER, ignore=shutil.ignore_patterns(MANIFEST))
    structures = [np.zeros(0, int)]
    for kind, folder in fitted.models.items():
        if (full := model_folder(folder, FULL_MODEL)).exists():
            shutil.copytree(full, model_folder(out / kind, FULL_MODEL))
            structures.append(load_arrays(full)["seen_structures"])
    trained = pd.read_parquet(catalog / "structures.parquet")["smiles"].iloc[np.concatenate(structures)]
    answers = pd.read_parquet(panel / "answers.parquet")
    purposes = FITTED_PURPOSES if fitted.ranker else ("tune", "calibrate")
    of_panels = answers.loc[answers["purpose"].isin(purposes), "smiles"]
    pd.DataFrame({"smiles": sorted({*trained, *of_panels})}, dtype="str").to_parquet(out / "seen.parquet")
    shutil.copytree(estimate, out / "estimate", ignore=shutil.ignore_patterns(MANIFEST, "views"))
    shutil.copyfile(panel / "notes.json", out / "notes.json")
    record = {
        "format_version": MODEL_FORMAT_VERSION,
        "settings": description.settings,
        "feature_versions": description.feature_versions,
        "database": describe_database(Database(database)),
        "k": description.k,
        "simulated": description.simulated,
    }
    (out / MODEL_FILE).write_text(json.dumps(record, indent=1), encoding="utf-8")
