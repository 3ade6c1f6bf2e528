"""Gather all that a method fitted into one folder, which `model:` can name."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from casmi_eval.database.database import Database
from casmi_eval.database.wide import WideDatabase
from casmi_eval.evidence.training import model_folder, size_of
from casmi_eval.fit.database_drift import describe_database
from casmi_eval.library.skipped import SKIPPED_FILE
from casmi_eval.outside.freezing import OutsideParts, freeze_outside
from casmi_eval.panels.finding_answers import training_smiles
from casmi_eval.queries.query_set import FITTED_PURPOSES, FULL_MODEL
from casmi_eval.ranking.fusion import OutsideWeights
from casmi_eval.ranking.policy import POLICY_FILE, Tuning
from casmi_eval.ranking.ranker import RANKER_FILE
from casmi_eval.support.arrays import load_arrays
from casmi_eval.support.atomic import copy_keeping_executable
from casmi_eval.support.formats import EDITS_FOLDER, FORMULAS_FOLDER, MANIFEST, MODEL_FILE, MODEL_FORMAT_VERSION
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
    formulas: Path | None
    training_structures: list[Path]  # of an outside model


def _frozen_outside(out: Path, outside: OutsideParts | None) -> dict[str, Any] | None:
    if outside is None:
        return None
    weights = outside.weights
    if isinstance(weights, Path):
        weights = list(OutsideWeights.load(weights).weights.values())
    return freeze_outside(out, outside, weights).model_dump()


@step("freeze", Resources())
def freeze_model(
    out: Path,
    *,
    description: ModelDescription,
    fitted: FittedFolders,
    outside: OutsideParts | None,
    estimate: Path | None,
    panel: Path,
    catalog: Path,
    database: list[Path],
    wide_database: list[Path],
) -> None:
    shutil.copyfile(fitted.policy / POLICY_FILE, out / POLICY_FILE)
    if fitted.ranker:
        shutil.copyfile(fitted.ranker / RANKER_FILE, out / RANKER_FILE)
    for name, part in ((EDITS_FOLDER, fitted.edits), (FORMULAS_FOLDER, fitted.formulas)):
        if part:
            shutil.copytree(part, out / name, ignore=shutil.ignore_patterns(MANIFEST))
    structures, sizes = [np.zeros(0, int)], {}
    for kind, folder in fitted.models.items():
        if (full := model_folder(folder, FULL_MODEL)).exists():
            shutil.copytree(full, model_folder(out / kind, FULL_MODEL))
            arrays = load_arrays(full)
            structures.append(arrays["seen_structures"])
            if size := size_of(arrays):
                sizes[kind] = size._asdict()
    trained = pd.read_parquet(catalog / "structures.parquet")["smiles"].iloc[np.concatenate(structures)]
    answers = pd.read_parquet(panel / "answers.parquet")
    purposes = FITTED_PURPOSES if fitted.ranker else ("tune", "calibrate")
    of_panels = answers.loc[answers["purpose"].isin(purposes), "smiles"]
    of_outside = training_smiles(fitted.training_structures, out) if fitted.training_structures else []
    (out / SKIPPED_FILE).unlink(missing_ok=True)  # It names the user's files, and the audit tells of the same rows.
    pd.DataFrame({"smiles": sorted({*trained, *of_panels, *of_outside})}, dtype="str").to_parquet(out / "seen.parquet")
    if estimate:
        shutil.copytree(estimate, out / "estimate", ignore=shutil.ignore_patterns(MANIFEST, "views"))
    shutil.copyfile(panel / "notes.json", out / "notes.json")
    record = {
        "format_version": MODEL_FORMAT_VERSION,
        "settings": description.settings,
        "feature_versions": description.feature_versions,
        "network_sizes": sizes,
        "database": describe_database(Database(database)),
        "k": description.k,
        "simulated": description.simulated,
        "outside": _frozen_outside(out, outside),
    }
    if wide_database:
        record["n_wide_structures"] = WideDatabase(wide_database).n_structures
    (out / MODEL_FILE).write_text(json.dumps(record, indent=1), encoding="utf-8")


class ModelChanges(Record):
    """`settings` has the method's `threshold` and `pool`, and `changed` the dotted keys that are not the model's."""

    settings: dict[str, Any]
    changed: list[str]
    adds_outside: bool


def _adapted_tuning(tuning: Tuning, changes: ModelChanges) -> Tuning:
    policy, probabilities, fit = tuning.policy, tuning.probabilities, tuning.findings["fit"]
    if "threshold" in changes.changed:
        policy = replace(policy, threshold=changes.settings["threshold"])
        probabilities = probabilities and replace(probabilities, curves=None)
        fit["threshold"], fit["threshold_source"] = policy.threshold, "fixed"
    if "pool.tolerances_ppm" in changes.changed:
        policy = replace(policy, tolerance_ppm=max(changes.settings["pool"]["tolerances_ppm"]))
        fit["tolerance_ppm"] = policy.tolerance_ppm
    if not changes.adds_outside:
        return replace(tuning, policy=policy, probabilities=probabilities)
    # The panels never met the outside scores, so their calibration says nothing of the fused ones.
    probabilities = probabilities and replace(probabilities, holds_for_queries=False)
    return Tuning(policy, tuning.findings, probabilities)


@step("adapt_model", Resources())
def adapt_model(out: Path, *, frozen: Path, changes: ModelChanges, outside: OutsideParts | None) -> None:
    """Write the frozen model again with the changes. Its estimate is left out, since that was measured without them."""
    for name in json.loads((frozen / MANIFEST).read_bytes())["bytes"]:
        if Path(name).parts[0] != "estimate":
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            copy_keeping_executable(frozen / name, out / name)
    _adapted_tuning(Tuning.load(frozen), changes).save(out)
    record = json.loads((frozen / MODEL_FILE).read_bytes())
    record["settings"] |= changes.settings
    if outside:
        record["outside"] = _frozen_outside(out, outside)
    (out / MODEL_FILE).write_text(json.dumps(record, indent=1), encoding="utf-8")
