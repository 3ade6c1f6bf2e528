"""Keep a finished result as a version, with what the log will need."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from casmi_eval.history.checkouts import checkouts
from casmi_eval.history.records import Origin, PanelMolecule, PanelRanks, write_record
from casmi_eval.history.verdicts import judge
from casmi_eval.history.versions import method_folders, panel_estimate, read_version
from casmi_eval.results import layout
from casmi_eval.results.assessing import MOLECULES_FILE
from casmi_eval.results.folders import archive_version, versions_of


def _write_origin(version: Path, outputs: list[Path]) -> None:
    inputs = json.loads((version / layout.RUN).read_bytes()).get("inputs", {})
    scorer_files = [Path(file["path"]) for file in inputs.get(layout.SCORER_FILES, [])]
    write_record(Origin(date=datetime.now(UTC), checkouts=checkouts(scorer_files, outputs)), version / layout.ORIGIN)


def _keep_panel_ranks(version: Path, method_folder: Path) -> None:
    """Without answers, only the method's model has the panel's molecules, and the next run replaces it."""
    table = method_folder / layout.MODEL / "estimate" / MOLECULES_FILE
    if (version / layout.MOLECULES).exists() or not table.exists() or not (estimate := panel_estimate(version)):
        return
    molecules = pd.read_parquet(table, columns=list(PanelMolecule.model_fields))
    if len(molecules) == estimate["n"] and math.isclose(molecules["reciprocal_rank"].mean(), estimate["mrr"]):
        ranks = PanelRanks.model_validate({"molecules": molecules.to_dict("records")})
        write_record(ranks, version / layout.PANEL_RANKS)


def record_version(source: Path, method_folder: Path, *, other_outputs: Sequence[Path] = ()) -> Path:
    """As `archive_version`. A change to a method's folder or to `other_outputs` does not make a git tree dirty."""

    def add_to(version: Path) -> None:
        _write_origin(version, [method_folder, *method_folders(method_folder.parent), *other_outputs])
        with suppress(ValueError):  # A damaged model costs the log one figure, and must not cost the result.
            _keep_panel_ranks(version, method_folder)

    version = archive_version(source, method_folder, add_to)
    if len(versions := versions_of(method_folder)) > 1:
        judge(*map(read_version, versions[-2:]))  # It is remembered, so that the log need not wait for it.
    return version
