"""Panels: library molecules held out as queries of classes 1, 2 and 3, each behind its own mask.

Purposes: `report` is only ever reported. `tune` resembles `tune_like` best, and sets the threshold and pool size;
with `train` it trains the ranker. `unmatched` is drawn from the whole library, to show what matching changes.
"""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.arrays import Array
from casmi_eval.chem.describe import parent_smiles
from casmi_eval.chem.identity import Identity
from casmi_eval.chem.twins import IfOpen, are_twins
from casmi_eval.io.schema import SPECTRA
from casmi_eval.io.spectra import read_spectra
from casmi_eval.parallel import progress
from casmi_eval.retrieval.copies import NEAR_COPY_SIMILARITY, find_copies
from casmi_eval.retrieval.database import Database
from casmi_eval.retrieval.folds import N_FOLDS, Folds
from casmi_eval.retrieval.library import Library
from casmi_eval.retrieval.peaks import source_offsets_da
from casmi_eval.retrieval.queries import MOLECULES, NO_MODEL, QuerySet
from casmi_eval.retrieval.query_files import write_digest
from casmi_eval.retrieval.search import pair_similarities
from casmi_eval.retrieval.skipped import ignore
from casmi_eval.settings import MzOffsets, Panel, Peaks, Pool, Search
from casmi_eval.validation.matching import Measurements, Target, targets_like
from casmi_eval.validation.profiles import describe_molecules, mismatch

CLASSES = (1, 2, 3)
_MIN_SHARED_STRUCTURES = 10
_TUNING_PANELS = 2  # The tuning panel is this many times the reported one, for a steadier threshold.
_ANSWERS = {"molecule": int, "molecule_id": str, "purpose": str, "smiles": str, "novelty_class": int, "fold": int}


def _quotas(size: int, mix: tuple[float, ...]) -> list[int]:
    return np.diff(np.round(size * np.cumsum([0, *mix]) / sum(mix))).astype(int).tolist()


class _Builder:
    def __init__(self, library: Library, database: Database, folds: Folds, identity: Identity, ppm: float) -> None:
        self.library, self.folds, self.identity = library, folds, identity
        self.measurements = Measurements(library, database, ppm)
        self.smiles = library.structures["smiles"].to_numpy()
        self.family, self.skeleton = library.structures["family"].to_numpy(), library.structures["skeleton"].to_numpy()
        self.source = library.spectra["source"].cat.codes.to_numpy()
        self.listed = database.with_skeletons(self.skeleton).set_index("skeleton").sort_index()
        usable = library.spectra[library.spectra["n_peaks"] > 0].groupby("structure")["source"].agg(["nunique", "size"])
        usable = usable.reindex(range(len(self.smiles)), fill_value=0)
        self.one_source = bool((usable["nunique"] > 1).sum() < _MIN_SHARED_STRUCTURES)
        self.eligible = {
            1: (usable["size" if self.one_source else "nunique"] > 1).to_numpy(),
            2: np.isin(self.skeleton, self.listed.index),
            3: np.ones(len(self.smiles), bool),
        }

    def _database_rows(self, structure: int, if_open: IfOpen) -> Iterator[int]:
        """The structure's rows, those spelled as it is first: one is often all that is asked for."""
        own, rows = self.smiles[structure], self.listed.loc[self.skeleton[structure] : self.skeleton[structure]]
        listed = sorted(zip(rows["row"].tolist(), rows["smiles"].tolist(), strict=True), key=lambda row: row[1] != own)
        return (row for row, text in listed if are_twins(parent_smiles(text), own, self.identity, if_open))

    def _republished(self, spectra: Array, others: Array) -> Array:
        """Those of `others` that copy one of `spectra`: libraries host each other's measurements."""
        index = self.library.index
        rows, hits = np.repeat(spectra, len(others)), np.tile(others, len(spectra))
        near = pair_similarities(index.spectra, rows, index.spectra, hits, Search())[0] >= NEAR_COPY_SIMILARITY
        copies = [find_copies(index, index.spectra, spectrum) for spectrum in np.unique(rows[near])]
        return np.intersect1d(others, np.concatenate([others[:0], *copies]))

    def _hold_out(self, structure: int, spectra: Array, novelty_class: int) -> dict[str, Any] | None:
        """The masks that make these spectra a query of the class; None if they cannot."""
        if novelty_class == 2 and next(self._database_rows(structure, "apart"), None) is None:
            return None
        hidden_structures, hidden = np.zeros(0, np.int64), spectra
        own = self.library.spectra_of(np.flatnonzero(self.family == self.family[structure]))
        model = int(self.folds.key_fold[structure])
        if novelty_class > 1:
            hidden_structures = np.flatnonzero(self.folds.group == self.folds.group[structure])
        elif self.one_source:
            spectra = hidden = spectra[: len(self.library.visible_spectra_of(np.array([structure]), hidden[:0])) - 1]
        else:
            same = self.source[own] == self.source[spectra[0]]
            hidden = np.concatenate([own[same], self._republished(own[same], own[~same])])
            model = int(self.folds.source_fold[spectra[0]])
        copies = [find_copies(self.library.index, self.library.index.spectra, spectrum) for spectrum in spectra]
        unseen = [not self.folds.seen_by(model, found).any() for found in copies]
        if any(unseen):  # Leave out a spectrum whose copy the molecule's model was trained on.
            spectra, copies = spectra[unseen], [found for found, keep in zip(copies, unseen, strict=True) if keep]
        hidden = np.unique(np.concatenate([hidden, *copies]))
        if novelty_class == 1 and not len(self.library.visible_spectra_of(np.array([structure]), hidden)):
            return None
        blind_models = (fold for fold in (model, *range(N_FOLDS)) if not self.folds.seen_by(fold, hidden).any())
        return {
            "spectra": spectra,
            "model": next(blind_models, NO_MODEL) if novelty_class == 1 else model if any(unseen) else NO_MODEL,
            "hidden_structures": hidden_structures.tolist(),
            "hidden_spectra": hidden.tolist(),
            "hidden_rows": sorted(self._database_rows(structure, "together")) if novelty_class == 3 else [],
        }

    def molecules(
        self, novelty_class: int, reported: bool, targets: list[Target], taken: Array, rng: np.random.Generator
    ) -> Iterator[dict[str, Any]]:
        allowed = self.eligible[novelty_class] & (self.folds.reported == reported)
        unfit = taken.copy()
        among = np.flatnonzero(allowed[self.measurements.structure])
        for unit, target in self.measurements.draw(among, targets, unfit, rng):
            structure = self.measurements.structure[unit]
            unfit[structure] = True
            if held := self._hold_out(structure, self.measurements.pick_spectra(unit, target, rng), novelty_class):
                twins = self.family == self.family[structure]
                taken[twins] = unfit[twins] = True
                yield held | {
                    "smiles": self.smiles[structure],
                    "novelty_class": novelty_class,
                    "fold": int(self.folds.key_fold[structure]),
                    "error_ppm": target.error_ppm if target else np.nan,
                }

    def panel(
        self, quotas: list[int], reported: bool, targets: list[Target], rng: np.random.Generator
    ) -> list[list[dict[str, Any]]]:
        """The molecules of each class, best matched first. A reported key occurs once; a fitted one, once a class.

        Each class has its own random stream, so that a larger quota of fitted molecules only adds to them.
        """
        taken = np.zeros(len(self.smiles), bool)
        classes = list(zip(CLASSES, quotas, rng.spawn(len(CLASSES)), strict=True))
        return [
            list(islice(self.molecules(number, reported, targets, taken if reported else taken.copy(), own), quota))
            for number, quota, own in progress(classes, "Drawing a panel", len(classes))
        ]

    def n_reportable(self) -> int:
        return int(self.folds.reported[np.unique(self.measurements.structure)].sum())


def _raw_spectra(files: list[Path], library: Library, molecules: list[dict[str, Any]], offsets: MzOffsets) -> pa.Table:
    """The held-out spectra as their files have them, so that they are cleaned as any query is."""
    wanted = pd.DataFrame(
        [
            (row["molecule"], row["molecule_id"], row["error_ppm"], spectrum)
            for row in molecules
            for spectrum in row["spectra"]
        ],
        columns=["molecule", "molecule_id", "error_ppm", "spectrum"],
    ).astype({"molecule": int, "error_ppm": float, "spectrum": int})
    wanted = wanted.join(library.spectra[["file", "place"]], on="spectrum")
    tables, keys = [SPECTRA.empty_table()], []
    for file, path in enumerate(files):
        places = pa.array(wanted.loc[wanted["file"] == file, "place"], pa.int64())
        for table in (
            progress(read_spectra(path, role="library", on_skip=ignore), "Reading held-out spectra")
            if len(places)
            else ()
        ):
            tables.append(table.filter(pc.is_in(table["place"], places)))
            keys += [(file, place) for place in tables[-1]["place"].to_pylist()]
    row_of = {key: row for row, key in enumerate(keys)}
    rows = [row_of[key] for key in zip(wanted["file"], wanted["place"], strict=True)]
    table = pa.concat_tables(tables).take(pa.array(rows, pa.int64()))
    # Library precursors are mostly computed, not measured. Lend them the errors of `tune_like`.
    lent_mz = library.index.spectra.precursor_mz[wanted["spectrum"]] * (1 + 1e-6 * wanted["error_ppm"].to_numpy())
    shifts = source_offsets_da(table, offsets)
    changed = {
        "molecule_id": wanted["molecule_id"].tolist(),
        "spectrum_id": [f"s{number:06}" for number in range(len(table))],
        "name": [None] * len(table),
        "smiles": [None] * len(table),
        "precursor_mz": np.where(np.isnan(lent_mz), table["precursor_mz"].to_numpy(), lent_mz),
        "mzs": [np.add(mzs, shift) for mzs, shift in zip(table["mzs"].to_pylist(), shifts, strict=True)],
    }
    table = pa.table({name: changed.get(name, table[name]) for name in SPECTRA.names}, SPECTRA)
    return table.append_column("molecule", pa.array(wanted["molecule"], pa.int64()))


def build_panels(
    out: Path,
    *,
    library: list[Path],
    catalog: Path,
    index: Path,
    database: list[Path],
    folds: Path,
    like: Path | None,
    panel: Panel,
    pool: Pool,
    peaks: Peaks,
    mz_offsets: MzOffsets,
    identity: Identity,
    seed: int,
    train: bool = True,
) -> None:
    """Write a query set, its `answers.parquet`, and `notes.json` with warnings and the mismatch that remains."""
    prepared, structures = Library(catalog, index), Database(database)
    builder = _Builder(prepared, structures, Folds(folds, prepared), identity, max(pool.tolerances_ppm))
    rngs = np.random.default_rng(seed).spawn(5)
    template = QuerySet.load(like) if like and panel.match else None
    targets = targets_like(template, prepared, structures, pool, peaks, rngs[0]) if template else []

    # A small library must not spend all its keys on the first classes.
    quotas = _quotas(min(panel.size, builder.n_reportable()), panel.mix)
    tuning = _quotas(min(panel.fit_size, _TUNING_PANELS * panel.size), panel.mix)
    # Class 3 teaches the ranker nothing, so only the tuning panel has it.
    training = [*_quotas(panel.fit_size, panel.mix)[:2], 0] if train else tuning
    fitted = builder.panel(list(map(max, tuning, training)), False, targets, rngs[2])
    drawn = {
        "report": builder.panel(quotas, True, targets, rngs[1]),
        "tune": [molecules[:quota] for molecules, quota in zip(fitted, tuning, strict=True)],
        "unmatched": builder.panel(quotas, True, [], rngs[3]) if targets else [],
        # Last, so that the others have the same numbers and ids with and without it.
        "train": [molecules[quota:] for molecules, quota in zip(fitted, tuning, strict=True)],
    }

    molecules: list[dict[str, Any]] = []
    for purpose, classes in drawn.items():
        own = [molecule for members in classes for molecule in members]
        for place, number in enumerate(rngs[4].permutation(len(own))):  # An id must not tell the class.
            molecules.append(
                own[number] | {"molecule": len(molecules), "molecule_id": f"{purpose}_{place:05}", "purpose": purpose}
            )
    spectra = _raw_spectra(library, prepared, molecules, mz_offsets)
    queries = QuerySet.of(({name: row[name] for name in MOLECULES.names} for row in molecules), spectra)
    queries.save(out)
    write_digest(out, queries.for_purpose("report"))
    pd.DataFrame(molecules, columns=list(_ANSWERS)).astype(_ANSWERS).to_parquet(out / "answers.parquet")

    notes: dict[str, Any] = {"one_source": builder.one_source, "warnings": _warnings(builder, drawn["report"], panel)}
    if template and any(drawn["report"]):
        sets = {
            "target": template,
            "matched": queries.for_purpose("report"),
            "unmatched": queries.for_purpose("unmatched"),
        }
        notes["mismatch"] = mismatch(
            {name: describe_molecules(found, pool) for name, found in sets.items()}, structures
        )
    (out / "notes.json").write_text(json.dumps(notes))


def _warnings(builder: _Builder, reported: list[list[dict[str, Any]]], panel: Panel) -> list[str]:
    warnings = []
    if builder.one_source:
        warnings.append(
            f"Fewer than {_MIN_SHARED_STRUCTURES} library structures were measured by a second source, so class-1 "
            "panel queries are matched against their own source's other spectra. That is far easier than real class 1."
        )
    counts = [len(members) for members in reported]
    if any(
        abs(count - quota) > 0.05 * sum(counts)
        for count, quota in zip(counts, _quotas(sum(counts), panel.mix), strict=True)
    ):
        warnings.append(
            f"The library could not fill the class mix: the reported panel has {counts[0]}, {counts[1]} and "
            f"{counts[2]} molecules of classes 1, 2 and 3. Read its scores by class."
        )
    return warnings
