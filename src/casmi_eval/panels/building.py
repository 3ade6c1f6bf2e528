"""The step that draws the panels, and writes them as a query set with its answers and notes."""

import json
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.chem.identity.keys import Identity
from casmi_eval.io.schema import SPECTRA
from casmi_eval.io.spectra.reading import read_spectra
from casmi_eval.library.folds import Folds
from casmi_eval.library.library import Library
from casmi_eval.library.peaks import source_offsets_da
from casmi_eval.library.skipped import ignore
from casmi_eval.panels.distance import Withholding, nearest_analogs
from casmi_eval.panels.drawing import (
    ByClass,
    Drawn,
    PanelDrawer,
    class_quotas,
    draw_panels,
    draw_sealed_panel,
    with_rare_adducts,
)
from casmi_eval.panels.holding_out import MIN_SHARED_STRUCTURES
from casmi_eval.panels.profiles import Profile, describe_molecules, mismatch
from casmi_eval.panels.resemblance import targets_like
from casmi_eval.panels.suffering import (
    DEFAULT_ADDUCTS,
    UNHARMED,
    Label,
    Suffering,
    for_calibrating,
    generator_of,
    with_suffering,
)
from casmi_eval.panels.tables import ANSWERS_FILE, NOTES_FILE, PanelNotes
from casmi_eval.queries.query_files import write_digest
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.search.masked import SourceFolders
from casmi_eval.settings import MzOffsets, Panel, Peaks, Pool
from casmi_eval.support.arrays import Array
from casmi_eval.support.draws import Draws, paired
from casmi_eval.support.parallel import progress
from casmi_eval.support.steps import Record, Resources, step

_ANSWERS = {"molecule": int, "molecule_id": str, "purpose": str, "smiles": str, "novelty_class": int, "fold": int}
_ID_DIGITS = 12


@dataclass(frozen=True)
class _Member:
    molecule: int
    molecule_id: str
    purpose: str
    drawn: Drawn


def _numbered(drawn: dict[str, ByClass], library: Library, draws: Draws) -> list[_Member]:
    """A molecule's id is a hash, so it stays when other molecules change, and does not tell the class."""
    members: list[_Member] = []
    for purpose, classes in drawn.items():
        own = [molecule for molecules in classes for molecule in molecules]
        structures = np.array([molecule.structure for molecule in own], np.int64)
        things = paired(library.structure_hashes[structures], [molecule.novelty_class for molecule in own])
        hashes = draws.about(purpose).hashes(things)
        for number in np.argsort(hashes):
            digits = f"{hashes[number]:016x}"[:_ID_DIGITS]
            members.append(_Member(len(members), f"{purpose}_{digits}", purpose, own[number]))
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


def _records(files: list[Path], wanted: pd.DataFrame) -> pa.Table:
    """Read the spectra at each `file` and `place` of `wanted`, in its order."""
    tables, keys = [SPECTRA.empty_table()], []
    for file, rows in wanted.groupby("file"):
        places = pa.array(rows["place"], pa.int64())
        for table in progress(read_spectra(files[file], role="library", on_skip=ignore), "Reading held-out spectra"):
            tables.append(table.filter(pc.is_in(table["place"], places)))
            keys += [(file, place) for place in tables[-1]["place"].to_pylist()]
    row_of = {key: row for row, key in enumerate(keys)}
    order = [row_of[key] for key in zip(wanted["file"], wanted["place"], strict=True)]
    return pa.concat_tables(tables).take(pa.array(order, pa.int64()))


def _raw_spectra(files: list[Path], library: Library, members: list[_Member], offsets: MzOffsets) -> pa.Table:
    """Read the members' spectra as their files have them, so that they are cleaned as any query's are."""
    owners = [member for member in members for _ in member.drawn.held.spectra]
    numbers = np.array([spectrum for member in members for spectrum in member.drawn.held.spectra], np.int64)
    table = _records(files, library.spectra[["file", "place"]].iloc[numbers])
    # Library precursors are mostly computed, not measured. Lend them the errors of `tune_like`.
    errors_ppm = np.array([member.drawn.error_ppm for member in owners], float)
    lent_mz = library.index.spectra.precursor_mz[numbers] * (1 + 1e-6 * errors_ppm)
    shifts = source_offsets_da(table, offsets)
    changed = {
        "molecule_id": [member.molecule_id for member in owners],
        "spectrum_id": [
            f"{own.molecule_id}_{place}" for own in members for place in range(len(own.drawn.held.spectra))
        ],
        "name": [None] * len(table),
        "smiles": [None] * len(table),
        "precursor_mz": np.where(np.isnan(lent_mz), table["precursor_mz"].to_numpy(), lent_mz),
        "mzs": [np.add(mzs, shift) for mzs, shift in zip(table["mzs"].to_pylist(), shifts, strict=True)],
    }
    table = pa.table({name: changed.get(name, table[name]) for name in SPECTRA.names}, SPECTRA)
    return table.append_column("molecule", pa.array([member.molecule for member in owners], pa.int64()))


def _suffering(member: _Member, draws: Draws) -> Suffering:
    """A molecule suffers what its query does. One that calibrates has its own lot, and one that trains has noise."""
    drawn = member.drawn
    if member.purpose == "calibrate":
        rng = generator_of(member.molecule_id, draws)
        return for_calibrating(drawn.novelty_class, rng, is_rare=drawn.has_rare_adduct)
    if member.purpose == "train":
        return replace(drawn.suffering, label=Label.RIGHT, is_foreign=False)
    return drawn.suffering


def _answers(members: list[_Member]) -> pd.DataFrame:
    facts = [vars(member) | vars(member.drawn) for member in members]
    return pd.DataFrame({name: [own[name] for own in facts] for name in _ANSWERS}).astype(_ANSWERS)


def _with_neighbours_withheld(
    queries: QuerySet, members: list[_Member], withholding: Withholding, draws: Draws
) -> QuerySet:
    tables = [queries.molecules[:0]]
    for purpose, group in groupby(members, key=lambda member: member.purpose):
        structures, classes = np.array([(member.drawn.structure, member.drawn.novelty_class) for member in group]).T
        tables.append(withholding.apply(queries.for_purpose(purpose), structures, classes, draws))
    return QuerySet(pa.concat_tables(tables), queries.spectra)


def _warnings(reported: ByClass, panel: Panel, *, one_source: bool) -> list[str]:
    warnings = []
    if one_source:
        warnings.append(
            f"Fewer than {MIN_SHARED_STRUCTURES} library structures were measured by a second source, so class-1 "
            "panel queries are matched against their own source's other spectra. That is far easier than real class 1."
        )
    counts = [len(members) for members in reported]
    shortfalls = np.abs(np.subtract(counts, class_quotas(sum(counts), panel.shares)))
    if shortfalls.max() > 0.05 * sum(counts):
        warnings.append(
            f"The library could not fill the class mix: the reported panel has {counts[0]}, {counts[1]} and "
            f"{counts[2]} molecules of classes 1, 2 and 3. Read its scores by class."
        )
    return warnings


class PanelSettings(Record):
    """The settings of the config's top level, not a method's, so that every method meets the same molecules."""

    panel: Panel
    pool: Pool
    peaks: Peaks
    mz_offsets: MzOffsets
    identity: Identity
    seed: int
    train: bool = True
    sealed: bool = False  # Draw only `report`, and from the sealed keys.


def _profile(panel: QuerySet, chemistry: Array, library: Library, settings: PanelSettings) -> Profile:
    nearest = nearest_analogs(panel, library, settings.peaks)
    return Profile(describe_molecules(panel, settings.pool), list(zip(nearest, chemistry, strict=True)))


@step("panels", Resources(1500, per_library_mb=0.7))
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
    indexed, database, pool, peaks = sources.open_library(), sources.open_database(), settings.pool, settings.peaks
    drawer = PanelDrawer(indexed, database, Folds(folds, indexed), settings.identity, max(pool.tolerances_ppm))
    draws = Draws(settings.seed)
    for_targets = draws.about("targets")
    template = QuerySet.load(like) if like and settings.panel.match else None
    targets = targets_like(template, indexed, drawer.chemistry, database, pool, peaks, for_targets) if template else []
    if settings.sealed:
        drawn = draw_sealed_panel(drawer, targets, settings.panel, draws)
    else:
        drawn = draw_panels(drawer, targets, settings.panel, draws, train=settings.train)
        rare = [adduct for adduct in pool.adducts if adduct not in DEFAULT_ADDUCTS.values()]
        drawn["calibrate"] = with_rare_adducts(
            drawer, drawn["calibrate"], rare, settings.panel.fit_size, draws.about("rare adducts")
        )
    members = _numbered(drawn, indexed, draws.about("ids"))

    queries = QuerySet.of(map(_query_row, members), _raw_spectra(library, indexed, members, settings.mz_offsets))
    sufferings = {member.molecule: _suffering(member, draws.about("suffering")) for member in members}
    queries, changed = with_suffering(queries, sufferings, indexed, peaks, draws.about("suffered peaks"))
    withholding = Withholding(indexed, peaks, np.array([target.nearest_analog for target in targets]))
    queries = _with_neighbours_withheld(queries, members, withholding, draws.about("withholding"))
    queries.save(out)
    write_digest(out, queries.for_purpose("report"))
    suffered = [own if molecule in changed else UNHARMED for molecule, own in sufferings.items()]
    is_foreign = np.array([own.is_foreign for own in suffered], bool)
    has_added_peaks = is_foreign | np.array([own.n_noise_peaks > 0 for own in suffered], bool)
    _answers(members).assign(is_foreign=is_foreign, has_added_peaks=has_added_peaks).to_parquet(out / ANSWERS_FILE)

    one_source = drawer.hold_out.one_source
    warnings = _warnings(drawn["report"], settings.panel, one_source=one_source)
    notes: PanelNotes = {"one_source": one_source, "warnings": warnings}
    if template and any(drawn["report"]) and not settings.sealed:  # The mismatch is shown beside the unmatched panel's.
        # Chemistry is known for a panel. For `tune_like` it is guessed, on a sample.
        known = drawer.chemistry.known
        placed = [(target.nearest_analog, target.chemistry) for target in targets]
        profiles = {"target": Profile(describe_molecules(template, pool), placed)}
        for name, purpose in (("matched", "report"), ("unmatched", "unmatched")):
            structures = [member.drawn.structure for member in members if member.purpose == purpose]
            profiles[name] = _profile(queries.for_purpose(purpose), known[structures], indexed, settings)
        notes["mismatch"] = mismatch(profiles, database, known)
    (out / NOTES_FILE).write_text(json.dumps(notes), encoding="utf-8")
