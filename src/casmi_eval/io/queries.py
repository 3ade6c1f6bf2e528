"""Read query files, and refuse those that no run could use."""

import os
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.io.fields.keys import FEATURE_ID_KEYS
from casmi_eval.io.fields.one_molecule import GivenMolecules, Sighting
from casmi_eval.io.fields.values import key_of
from casmi_eval.io.files.members import without_packing
from casmi_eval.io.schema import KEPT, LEFT_OUT, OTHER_FILE, SPECTRA, UNEQUAL_ARRAYS, Skipped, describe
from casmi_eval.io.spectra.feature_tables import read_identities, with_identities
from casmi_eval.io.spectra.reading import place_unit, read_spectra
from casmi_eval.io.spectra.run_facts import RunFacts
from casmi_eval.support.errors import InputError

INPUT_KEY = b"input"  # In a table's metadata, the path of the input that it was read from.
_PRECURSOR_ISOTOPES_DA = 1.6


def _has_fragment(table: pa.Table) -> bool:
    precursor_mz = table["precursor_mz"].take(pc.list_parent_indices(table["mzs"])).to_numpy()
    apart = abs(pc.list_flatten(table["mzs"]).to_numpy() - precursor_mz) >= _PRECURSOR_ISOTOPES_DA
    return bool((apart & (pc.list_flatten(table["intensities"]).to_numpy() > 0)).any())


def _mixed_across_files(path: Path, tables: list[pa.Table], molecules: GivenMolecules) -> list[Skipped]:
    """Compares the first spectrum of each molecule in a file with earlier files. Its reader has compared the rest."""
    mixed = []
    seen: set[str] = set()
    for table in tables:
        for row in table.select(["place", "molecule_id", *Sighting._fields]).to_pylist():
            molecule_id = row["molecule_id"]
            if molecule_id not in seen:
                seen.add(molecule_id)
                sighting = Sighting(row["precursor_mz"], row["polarity"], row["adduct"], row["retention_time_s"])
                if doubt := molecules.doubt(molecule_id, sighting):
                    place = f"{place_unit(path)} {row['place']}"
                    mixed.append(Skipped(str(path), place, doubt.cause, doubt.detail, molecule_id))
    return mixed


def _read_with_file_names(
    path: Path, group_by: str | None, skipped: list[Skipped]
) -> tuple[list[pa.Table], list[np.ndarray]]:
    """The tables of an input, and for each the name of every row's file."""
    names: list[str] = []
    starts: list[int] = []

    def on_file(name: str, places_before: int) -> None:
        names.append(name)
        starts.append(places_before)

    facts = RunFacts()
    tables = list(
        read_spectra(path, role="queries", on_skip=skipped.append, group_by=group_by, on_file=on_file, run_facts=facts)
    )
    files = [np.array(names, object)[np.searchsorted(starts, table["place"].to_numpy()) - 1] for table in tables]
    has_other_files = any(record.cause == OTHER_FILE for record in skipped)
    identities = read_identities(path, skipped.append) if has_other_files else {}
    tables = [with_identities(facts.added_to(table), own, identities) for table, own in zip(tables, files, strict=True)]
    return tables, files


def _file_labels(names: Collection[str]) -> dict[str, str]:
    """Each file's name without its suffix or, if two would then be alike, its path within their common folder."""
    stems = {name: without_packing(name).stem for name in names}
    if len(set(stems.values())) == len(stems):
        return stems
    paths = {name: Path(name).absolute() for name in names}
    folder = os.path.commonpath([path.parent for path in paths.values()])
    return {name: path.relative_to(folder).as_posix() for name, path in paths.items()}


def _feature_ids(table: pa.Table, files: np.ndarray) -> list[str | None]:
    """Where a file states none, its scan numbers stand for its features. A contest's Parquet file has no features."""
    rows = zip(files, table["feature_id"].to_pylist(), table["spectrum_id"].to_pylist(), strict=True)
    return [feature or (None if file.lower().endswith(".parquet") else spectrum) for file, feature, spectrum in rows]


def _with_runs(tables: list[pa.Table], file_names: list[np.ndarray], labels: dict[str, str]) -> list[pa.Table]:
    named = []
    for table, files in zip(tables, file_names, strict=True):
        if "run" in table.column_names:
            runs = pa.array([labels[file] for file in files], pa.string())
            table = table.set_column(table.column_names.index("run"), "run", runs)
        named.append(table)
    return named


def _with_files_in_feature_ids(tables: list[pa.Table], file_names: list[np.ndarray]) -> list[pa.Table]:
    """Each run numbers its features anew, so among several files the id 17 becomes `negative:17`.

    Such files also get their names in `run`.
    """
    ids = [_feature_ids(table, files) for table, files in zip(tables, file_names, strict=True)]
    by_file: defaultdict[str, set[str | None]] = defaultdict(set)
    for files, own_ids in zip(file_names, ids, strict=True):
        for file, feature_id in zip(files, own_ids, strict=True):
            by_file[file].add(feature_id)
    distinct_ids = set().union(*by_file.values())
    has_file_for_each_feature = len(distinct_ids) == len(by_file) == sum(map(len, by_file.values()))
    polarities = {sign for table in tables for sign in table["polarity"].unique().to_pylist()}
    if len(by_file) < 2 or (has_file_for_each_feature and len(polarities) == 1):
        # A scan's number is no sign that its file shares a table of features with others.
        is_one_run = len(by_file) < 2 or not any(table["feature_id"].null_count for table in tables)
        return tables if is_one_run else _with_runs(tables, file_names, _file_labels(by_file))
    labels = _file_labels(by_file)
    named = []
    for table, files, own_ids in zip(tables, file_names, ids, strict=True):
        column = [
            feature_id and f"{labels[file]}:{feature_id}" for file, feature_id in zip(files, own_ids, strict=True)
        ]
        named.append(table.set_column(SPECTRA.names.index("feature_id"), "feature_id", pa.array(column, pa.string())))
    return _with_runs(named, file_names, labels)


def read_queries(
    files: list[Path], group_by: str | None, *, strict: bool = True
) -> tuple[list[pa.Table], list[Skipped]]:
    """Unless `strict`, a faulty spectrum is only skipped: a hidden test set cannot be mended."""
    tables: list[pa.Table] = []
    skipped: list[Skipped] = []
    file_names: list[np.ndarray] = []  # of the rows of each table
    owners: dict[str, Path] = {}
    molecules = GivenMolecules()
    for path in files:
        own, names = _read_with_file_names(path, group_by, skipped)
        tables += [table.replace_schema_metadata({INPUT_KEY: os.fsencode(path)}) for table in own]
        file_names += names
        for name in dict.fromkeys(name for table in own for name in table["molecule_id"].to_pylist()):
            if owners.setdefault(name, path) != path and not group_by and path.suffix != ".parquet":
                raise InputError(
                    f"{owners[name]} and {path} both have the molecule {name!r}. If it is one molecule, set "
                    "`group_by` to the field with that id. If not, give a folder of the files, which keeps them apart."
                )
        if len(files) > 1:
            skipped += _mixed_across_files(path, own, molecules)
    if strict and (uneven := next((record for record in skipped if record.cause == UNEQUAL_ARRAYS), None)):
        raise InputError(f"{describe(uneven)}. Give each m/z one intensity, or remove the spectrum.")
    if not (any(map(_has_fragment, tables)) if strict else tables or skipped):
        # A run's survey scans come first, and are no fault.
        faults = [record for record in skipped if record.cause not in LEFT_OUT | KEPT] or skipped
        cause = f" First cause: {describe(faults[0])}." if faults else ""
        raise InputError(
            f"{', '.join(map(str, files))}: no usable query.{cause} A query needs a precursor m/z, a polarity and a "
            "fragment peak; `casmi-eval inspect FILE` shows what was read."
        )
    if group_by is not None and key_of(group_by) in FEATURE_ID_KEYS:  # The files share one table of features.
        return tables, skipped
    return _with_files_in_feature_ids(tables, file_names), skipped
