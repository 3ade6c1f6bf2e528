"""Read query files, and refuse those that no run could use."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.io.fields.one_molecule import GivenMolecules, Sighting
from casmi_eval.io.schema import KEPT, LEFT_OUT, UNEQUAL_ARRAYS, Skipped, describe
from casmi_eval.io.spectra.reading import place_unit, read_spectra
from casmi_eval.support.errors import InputError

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


def read_queries(
    files: list[Path], group_by: str | None, *, strict: bool = True
) -> tuple[list[pa.Table], list[Skipped]]:
    """Unless `strict`, a faulty spectrum is only skipped: a hidden test set cannot be mended."""
    tables: list[pa.Table] = []
    skipped: list[Skipped] = []
    owners: dict[str, Path] = {}
    molecules = GivenMolecules()
    for path in files:
        own = list(read_spectra(path, role="queries", on_skip=skipped.append, group_by=group_by))
        tables += own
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
    return tables, skipped
