"""Read what the log shows of each version. Damage is noted on the version, and hides nothing else."""

import heapq
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from casmi_eval.assessment.fit_spread import FitSpread
from casmi_eval.assessment.summary import two_stages
from casmi_eval.assessment.trust import UNCHECKED_ON_PANEL, is_unchecked_on_a_panel
from casmi_eval.history.notes import note_files
from casmi_eval.history.records import Note, Origin, PanelRanks, read_record
from casmi_eval.results import layout
from casmi_eval.results.folders import Result, leaked_ids, load_result, read_findings, version_number, versions_of
from casmi_eval.support.atomic import real_path
from casmi_eval.support.errors import InputError

QUERIES, PANEL, PANEL_ESTIMATE = "queries", "panel", "panel_estimate"  # the values of a run's `scored_on`


@dataclass(eq=False)
class Version:
    """Of the three scores, a version with answers has only `mrr`, and one without has only the others."""

    folder: Path
    result: Result | None = None  # None if it cannot be read
    scored: Result | None = None  # the molecules behind `mrr` or, where they were kept, behind `estimate_mrr`
    mrr: float | None = None
    estimate_mrr: float | None = None
    forecast_mrr: float | None = None
    n_molecules: int | None = None  # behind `mrr` or `estimate_mrr`
    fits: FitSpread | None = None  # with `repeats`; `mrr` or `estimate_mrr` is then that of the first
    n_leaked: int = 0
    origin: Origin | None = None
    notes: list[Note] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def method(self) -> str:
        method_folder = self.folder.parents[1]
        return real_path(method_folder).name if method_folder.name in ("", "..") else method_folder.name

    @property
    def number(self) -> int:
        return version_number(self.folder)

    @property
    def name(self) -> str:
        return f"{self.method} (version {self.number})"

    @property
    def run(self) -> dict[str, Any]:
        return self.result.run if self.result else {}

    @property
    def doubts(self) -> list[str]:
        return self.result.doubts if self.result else []

    @property
    def public_score(self) -> float | None:
        """The one that was noted last."""
        return next((note.public_score for note in reversed(self.notes) if note.public_score is not None), None)

    @contextmanager
    def noting_damage(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            self.problems.append(str(error))
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
            self.problems.append(f"{self.folder} holds a file that is not as a run wrote it ({error!r}).")


def panel_estimate(folder: Path) -> dict[str, Any] | None:
    """The reported panel's score over all classes. It is the matched panel, if there are two."""
    estimates = read_findings(folder).get("estimates", []) if (folder / layout.FINDINGS).exists() else []
    by_panel = {row["panel"]: dict(row) for row in estimates if row["novelty_class"] == "all"}
    return by_panel.get("matched") or by_panel.get("unmatched")


def _as_mrr(value: Any) -> float:
    if not 0 <= value <= 1:
        raise ValueError(f"{value} is no MRR")
    return float(value)


def _read_estimates(version: Version, result: Result) -> None:
    folder = version.folder
    if (folder / layout.FINDINGS).exists() and (forecast := read_findings(folder).get("forecast")):
        version.forecast_mrr = _as_mrr(forecast["mrr"])
    if estimate := panel_estimate(folder):
        version.estimate_mrr, version.n_molecules = _as_mrr(estimate["mrr"]), int(estimate["n"])
        # A run without answers has this among its warnings only.
        if is_unchecked_on_a_panel(result.run.get("config", {})) and UNCHECKED_ON_PANEL not in result.doubts:
            result = version.result = replace(result, doubts=[*result.doubts, UNCHECKED_ON_PANEL])
    if (folder / layout.PANEL_RANKS).exists():
        molecules = read_record(PanelRanks, folder / layout.PANEL_RANKS).model_dump()["molecules"]
        version.scored = replace(result, molecules=pd.DataFrame(molecules), leaked_ids=leaked_ids(folder))


def _read_result(version: Version) -> None:
    if not (version.folder / layout.RUN).is_file():
        raise InputError(f"{version.folder} has no {layout.RUN}.")
    result = load_result(version.folder)
    run = result.run
    if run["scored_on"] not in (QUERIES, PANEL, PANEL_ESTIMATE) or not isinstance(run["k"], int):
        raise InputError(f"{version.folder / layout.RUN} does not say how it was scored.")
    if run["scored_on"] != PANEL_ESTIMATE and not result.has_answers:
        raise InputError(f"{version.folder} has no {layout.MOLECULES}.")
    version.n_leaked = len(leaked_ids(version.folder))
    if (version.folder / layout.FITS).exists():
        version.fits = read_findings(version.folder)["fits"]
    version.result = replace(result, name=version.name, doubts=list(map(str, result.doubts)))
    if result.has_answers:
        version.mrr, version.n_molecules = two_stages(result.molecules)["mrr"], len(result.molecules)
        version.scored = version.result
    else:
        _read_estimates(version, version.result)


def read_version(folder: Path) -> Version:
    version = Version(folder)
    with version.noting_damage():
        _read_result(version)
    with version.noting_damage():
        if (folder / layout.ORIGIN).exists():
            version.origin = read_record(Origin, folder / layout.ORIGIN)
    for path in note_files(folder):
        with version.noting_damage():
            version.notes.append(read_record(Note, path))
    return version


def method_folders(outdir: Path) -> list[Path]:
    """Those with a version, by name."""
    return sorted(path.parent for path in outdir.glob(f"*/{layout.VERSIONS}") if versions_of(path.parent))


def read_versions(methods: list[Path]) -> list[Version]:
    """Oldest first, with the undated ones of earlier releases before all. A method's own always keep their order."""
    by_method = [[read_version(folder) for folder in versions_of(method)] for method in methods]
    return list(heapq.merge(*by_method, key=lambda version: version.origin.date.timestamp() if version.origin else 0))
