"""Panels: library molecules held out as queries of classes 1, 2 and 3, each behind its own mask.

Purposes: `report` is only ever reported. `tune` resembles `tune_like` best, and sets the threshold and pool size;
`calibrate` adds molecules at all distances from the library, most of class 3, to learn probabilities on. With `train`,
these train the rankers. `unmatched` is drawn from the whole library, to show what matching changes.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from casmi_eval.chem.identity.keys import Identity
from casmi_eval.database.database import Database
from casmi_eval.library.folds import Folds
from casmi_eval.library.library import Library
from casmi_eval.panels.chemistry import Chemistry
from casmi_eval.panels.distance import Withholding, nearest_analogs
from casmi_eval.panels.holding_out import MIN_SHARED_STRUCTURES, HeldOut, HoldOut
from casmi_eval.panels.panel_spectra import raw_spectra
from casmi_eval.panels.profiles import describe_molecules, mismatch, placement_mismatch
from casmi_eval.panels.resemblance import Measurements, Target, targets_like
from casmi_eval.panels.tables import ANSWERS_FILE, NOTES_FILE, PanelNotes
from casmi_eval.queries.query_files import write_digest
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.search.masked import SourceFolders
from casmi_eval.settings import MzOffsets, Panel, Peaks, Pool
from casmi_eval.support.arrays import Array
from casmi_eval.support.parallel import progress
from casmi_eval.support.steps import Record, Resources, step

CLASSES = (1, 2, 3)
_TUNING_PANELS = 2  # The tuning panel is this many times the reported one, for a steadier threshold.
_CALIBRATING_SHARES = (0.05, 0.07, 0.25)  # of `fit_size`, by class
_ANSWERS = {"molecule": int, "molecule_id": str, "purpose": str, "smiles": str, "novelty_class": int, "fold": int}
_WANTED_SPECTRA = {"molecule": int, "molecule_id": str, "error_ppm": float, "spectrum": int}


@dataclass(frozen=True)
class _Drawn:
    held: HeldOut
    structure: int
    smiles: str
    novelty_class: int
    fold: int
    error_ppm: float  # that its precursors are lent; NaN for none


@dataclass(frozen=True)
class _Member:
    molecule: int
    molecule_id: str
    purpose: str
    drawn: _Drawn


ByClass = list[list[_Drawn]]


def _quotas(size: int, mix: tuple[float, ...]) -> list[int]:
    return np.diff(np.round(size * np.cumsum([0, *mix]) / sum(mix))).astype(int).tolist()


class _Builder:
    def __init__(self, library: Library, database: Database, folds: Folds, identity: Identity, ppm: float) -> None:
        self.folds, self.holder = folds, HoldOut(library, database, folds, identity)
        self.chemistry = Chemistry(library)
        self.measurements = Measurements(library, database, self.chemistry, ppm)
        self.smiles = library.structures["smiles"].to_numpy()

    def molecules(
        self, novelty_class: int, reported: bool, targets: list[Target], taken: Array, rng: np.random.Generator
    ) -> Iterator[_Drawn]:
        allowed = self.holder.eligible[novelty_class] & (self.folds.reported == reported)
        unfit = taken.copy()
        among = np.flatnonzero(allowed[self.measurements.structure])
        for unit, target in self.measurements.draw(among, targets, unfit, rng):
            structure = self.measurements.structure[unit]
            unfit[structure] = True
            spectra = self.measurements.pick_spectra(unit, target, rng)
            if held := self.holder.hold_out(structure, spectra, novelty_class):
                twins = self.holder.family_of(structure)
                taken[twins] = unfit[twins] = True
                error_ppm = target.error_ppm if target else np.nan
                yield _Drawn(
                    held,
                    structure,
                    self.smiles[structure],
                    novelty_class,
                    int(self.folds.key_fold[structure]),
                    error_ppm,
                )

    def panel(self, quotas: list[int], reported: bool, targets: list[Target], rng: np.random.Generator) -> ByClass:
        """The molecules of each class, best matched first. A reported key occurs once; a fitted one, once a class.

        Each class has its own random stream, so that a larger quota of fitted molecules only adds to them.
        """
        taken = np.zeros(len(self.smiles), bool)
        classes = list(zip(CLASSES, quotas, rng.spawn(len(CLASSES)), strict=True))
        members = []
        for novelty_class, quota, own_rng in progress(classes, "Drawing a panel", len(classes)):
            stream = self.molecules(novelty_class, reported, targets, taken if reported else taken.copy(), own_rng)
            members.append(list(islice(stream, quota)))
        return members

    def n_reportable(self) -> int:
        return int(self.folds.reported[np.unique(self.measurements.structure)].sum())


def _draw(
    builder: _Builder, targets: list[Target], panel: Panel, train: bool, rngs: list[np.random.Generator]
) -> dict[str, ByClass]:
    for_report, for_fitting, for_unmatched = rngs
    # A small library must not spend all its keys on the first classes.
    quotas = _quotas(min(panel.size, builder.n_reportable()), panel.shares)
    tuning = _quotas(min(panel.fit_size, _TUNING_PANELS * panel.size), panel.shares)
    calibrating = [
        quota + round(share * panel.fit_size) for quota, share in zip(tuning, _CALIBRATING_SHARES, strict=True)
    ]
    training = [*_quotas(panel.fit_size, panel.shares)[:2], 0] if train else calibrating
    fitted = builder.panel(list(map(max, calibrating, training)), False, targets, for_fitting)
    return {
        "report": builder.panel(quotas, True, targets, for_report),
        "tune": [molecules[:quota] for molecules, quota in zip(fitted, tuning, strict=True)],
        "unmatched": builder.panel(quotas, True, [], for_unmatched) if targets else [],
        "calibrate": [
            molecules[start:stop] for molecules, start, stop in zip(fitted, tuning, calibrating, strict=True)
        ],
        # Last, so that the others have the same numbers and ids with and without it.
        "train": [molecules[quota:] for molecules, quota in zip(fitted, calibrating, strict=True)],
    }


def _numbered(drawn: dict[str, ByClass], rng: np.random.Generator) -> list[_Member]:
    members: list[_Member] = []
    for purpose, classes in drawn.items():
        own = [molecule for molecules in classes for molecule in molecules]
        for place, number in enumerate(rng.permutation(len(own))):  # An id must not tell the class.
            members.append(_Member(len(members), f"{purpose}_{place:05}", purpose, own[number]))
    return members


def _query_row(member: _Member) -> dict[str, object]:
    held = member.drawn.held
    return {
        "molecule": member.molecule,
        "molecule_id": member.molecule_id,
        "purpose": member.purpose,
        "model": held.model,
        "fold": member.drawn.fold,
        "hidden_structures": held.hidden_structures.tolist(),
        "hidden_spectra": held.hidden_spectra.tolist(),
        "hidden_rows": held.hidden_rows.tolist(),
    }


def _wanted_spectra(members: list[_Member]) -> pd.DataFrame:
    rows = [
        (member.molecule, member.molecule_id, member.drawn.error_ppm, spectrum)
        for member in members
        for spectrum in member.drawn.held.spectra
    ]
    return pd.DataFrame(rows, columns=list(_WANTED_SPECTRA)).astype(_WANTED_SPECTRA)


def _answers(members: list[_Member]) -> pd.DataFrame:
    rows = [vars(member) | vars(member.drawn) for member in members]
    return pd.DataFrame(rows, columns=list(_ANSWERS)).astype(_ANSWERS)


def _with_neighbours_withheld(
    queries: QuerySet, members: list[_Member], withholding: Withholding, rng: np.random.Generator
) -> QuerySet:
    tables = [queries.molecules[:0]]
    for purpose, group in groupby(members, key=lambda member: member.purpose):
        structures, classes = np.array([(member.drawn.structure, member.drawn.novelty_class) for member in group]).T
        tables.append(withholding.apply(queries.for_purpose(purpose), structures, classes, rng))
    return QuerySet(pa.concat_tables(tables), queries.spectra)


def _warnings(one_source: bool, reported: ByClass, panel: Panel) -> list[str]:
    warnings = []
    if one_source:
        warnings.append(
            f"Fewer than {MIN_SHARED_STRUCTURES} library structures were measured by a second source, so class-1 "
            "panel queries are matched against their own source's other spectra. That is far easier than real class 1."
        )
    counts = [len(members) for members in reported]
    shortfalls = np.abs(np.subtract(counts, _quotas(sum(counts), panel.shares)))
    if shortfalls.max() > 0.05 * sum(counts):
        warnings.append(
            f"The library could not fill the class mix: the reported panel has {counts[0]}, {counts[1]} and "
            f"{counts[2]} molecules of classes 1, 2 and 3. Read its scores by class."
        )
    return warnings


class PanelSettings(Record):
    """Those of the config's top level, so that every method meets the same molecules."""

    panel: Panel
    pool: Pool
    peaks: Peaks
    mz_offsets: MzOffsets
    identity: Identity
    seed: int
    train: bool = True


@step(
    "panels",
    "Hold out panels from the library.",
    "fit",
    Resources(1500, per_library_mb=0.7),
    group="panels",
    priority=4,  # Ahead of training, so that the steps on the panels can run beside that.
)
def build_panels(
    out: Path,
    *,
    library: list[Path],
    sources: SourceFolders,
    folds: Path,
    like: Path | None,
    settings: PanelSettings,
) -> None:
    """Write a query set, its answers, and notes with warnings and the mismatch that remains."""
    prepared, structures = sources.open_library(), sources.open_database()
    builder = _Builder(
        prepared, structures, Folds(folds, prepared), settings.identity, max(settings.pool.tolerances_ppm)
    )
    for_targets, *for_drawing, for_ids, for_withholding = np.random.default_rng(settings.seed).spawn(6)
    template = QuerySet.load(like) if like and settings.panel.match else None
    targets = (
        targets_like(template, prepared, builder.chemistry, structures, settings.pool, settings.peaks, for_targets)
        if template
        else []
    )
    drawn = _draw(builder, targets, settings.panel, settings.train, for_drawing)
    members = _numbered(drawn, for_ids)

    queries = QuerySet.of(
        map(_query_row, members), raw_spectra(library, prepared, _wanted_spectra(members), settings.mz_offsets)
    )
    target = np.array([target.nearest_analog for target in targets])
    queries = _with_neighbours_withheld(
        queries, members, Withholding(prepared, settings.peaks, target), for_withholding
    )
    queries.save(out)
    write_digest(out, queries.for_purpose("report"))
    _answers(members).to_parquet(out / ANSWERS_FILE)

    one_source = builder.holder.one_source
    notes: PanelNotes = {"one_source": one_source, "warnings": _warnings(one_source, drawn["report"], settings.panel)}
    if template and any(drawn["report"]):
        sets = {
            "target": template,
            "matched": queries.for_purpose("report"),
            "unmatched": queries.for_purpose("unmatched"),
        }
        profiles = {name: describe_molecules(own, settings.pool) for name, own in sets.items()}
        # Chemistry is known for a panel. For `tune_like` it is guessed, on a sample.
        placed = {"target": [(target.nearest_analog, target.chemistry) for target in targets]}
        for name, purpose in (("matched", "report"), ("unmatched", "unmatched")):
            nearest = nearest_analogs(sets[name], prepared, settings.peaks)
            chemistry = [
                builder.chemistry.known[member.drawn.structure] for member in members if member.purpose == purpose
            ]
            placed[name] = list(zip(nearest, chemistry, strict=True))
        notes["mismatch"] = mismatch(profiles, structures) + placement_mismatch(placed, builder.chemistry.known)
    (out / NOTES_FILE).write_text(json.dumps(notes), encoding="utf-8")
