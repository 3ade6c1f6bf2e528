"""Writes the built-in example: real structures with simulated spectra, in the contest's file formats."""

import csv
import gzip
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from rdkit import Chem

from casmi_eval.example.fragmentation import Fragmenter
from casmi_eval.example.measurement import ORBITRAP, QTOF, Laboratory, Sample, Spectrum
from casmi_eval.example.molecules import TWINS, UNPARSEABLE_SMILES, Molecule, load_molecules
from casmi_eval.support.atomic import replacing
from casmi_eval.support.steps import Resources, step

_LIBRARY_SOURCES = (
    Laboratory("simulated_qtof_a", QTOF, (10, 20, 40), 1.0),
    Laboratory("simulated_qtof_b", QTOF, (15, 30, 45), 0.8),
    Laboratory("simulated_orbitrap_a", ORBITRAP, (15, 30, 50), 1.1),
    Laboratory("simulated_orbitrap_b", ORBITRAP, (20, 35, 60), 0.75),
)
_QUERY_SOURCE = Laboratory("simulated_contest", QTOF, (12, 22, 32, 45), 1.0)
_QUERIES_BY_CLASS = {1: 18, 2: 33, 3: 9}
_LIBRARY_STRUCTURES = 260
_ONLY_IN_LIBRARY = 15
_SHARE_BY_SOURCE_COUNT = {1: 0.6, 2: 0.3, 3: 0.1}
_ROWS_PER_GROUP = 400

_ACID = Chem.MolFromSmarts("[$([OH]c),$([OH]C=O),$([NH]S=O)]")
_ALCOHOL = Chem.MolFromSmarts("[OH][CX4]")

_Row = dict[str, Any]


class _Cast(NamedTuple):
    """The part that each molecule plays."""

    queries: dict[Molecule, int]  # with the novelty class
    library: list[Molecule]
    database: list[Molecule]


@step("example", Resources(500))
def write_example(out: Path, *, seed: int = 0) -> None:
    """Write train.parquet, test.parquet, solution.csv and structures.csv.gz into `out`. One seed gives one result."""
    rng = np.random.default_rng(seed)
    cast = cast_of(load_molecules(), rng)
    ids = _molecule_ids(cast.queries, rng)
    answers = sorted((ids[molecule], molecule.smiles, novelty) for molecule, novelty in cast.queries.items())

    _write_parquet(out / "train.parquet", _library_rows(cast.library, rng))
    _write_parquet(out / "test.parquet", _query_rows(cast.queries, ids, rng))
    with replacing(out / "solution.csv") as draft:
        draft.write_bytes(_csv(("molecule_id", "smiles", "novelty_class"), answers))
    with replacing(out / "structures.csv.gz") as draft:
        table = _csv(("identifier", "name", "canonical_smiles", "citations"), _database_rows(cast, rng))
        draft.write_bytes(gzip.compress(table, mtime=0))


def cast_of(molecules: list[Molecule], rng: np.random.Generator) -> _Cast:
    # A twin would bring its parent back into the database, so those parents are always in it.
    parents = {twin.parent for twin in TWINS}
    free = [molecules[index] for index in rng.permutation(len(molecules)) if molecules[index].name not in parents]
    classes = [novelty for novelty, count in _QUERIES_BY_CLASS.items() for _ in range(count)]
    queries = dict(zip(free, classes, strict=False))
    others = free[len(queries) :]
    library = [molecule for molecule in molecules if queries.get(molecule) == 1 or molecule.name in parents]
    library += others[: _LIBRARY_STRUCTURES - len(library)]
    unlisted = set(others[:_ONLY_IN_LIBRARY])
    database = [molecule for molecule in molecules if queries.get(molecule) != 3 and molecule not in unlisted]
    return _Cast(queries, sorted(library), database)


def _molecule_ids(queries: dict[Molecule, int], rng: np.random.Generator) -> dict[Molecule, str]:
    """Ids that say nothing of the class. Two are ones that a careless reader turns into 7 and a null."""
    ids = ["007", "NA", *(f"m_{number:03d}" for number in range(3, len(queries) + 1))]
    return {molecule: ids[index] for molecule, index in zip(queries, rng.permutation(len(ids)), strict=True)}


def _adducts(mol: Chem.Mol, rng: np.random.Generator) -> list[str]:
    """The ions of a molecule that one laboratory happened to record."""
    alcohols = len(mol.GetSubstructMatches(_ALCOHOL))
    acidic = mol.HasSubstructMatch(_ACID)
    chances = {
        "[M+H]+": 0.75,
        "[M-H]-": 0.55 if acidic else 0.0,
        "[M+Na]+": 0.25 if alcohols else 0.05,
        "[M+NH4]+": 0.1 if alcohols else 0.02,
        "[M+CH2O2-H]-": 0.25 if alcohols > 1 else 0.0,
    }
    return [adduct for adduct, chance in chances.items() if rng.random() < chance] or ["[M+H]+"]


def _library_rows(library: list[Molecule], rng: np.random.Generator) -> list[_Row]:
    rows = []
    for molecule in library:
        mol = Chem.MolFromSmiles(molecule.smiles)
        fragmenter, inchikey = Fragmenter(mol), Chem.MolToInchiKey(mol)
        source_count = rng.choice(list(_SHARE_BY_SOURCE_COUNT), p=list(_SHARE_BY_SOURCE_COUNT.values()))
        for index in rng.permutation(len(_LIBRARY_SOURCES))[:source_count]:
            source = _LIBRARY_SOURCES[index]
            sample = Sample(mol, fragmenter, source, rng)
            for adduct in _adducts(mol, rng):
                for energy_ev in source.energies_ev:
                    spectrum = sample.measure(adduct, energy_ev)
                    label = {
                        "ingest_lib": source.name,
                        "normalized_smiles": molecule.smiles,
                        "inchikey": inchikey,
                        "inchikey14": inchikey[:14],
                        "molecular_formula": molecule.formula,
                        "adduct_orig": adduct,
                        "precursor_error_ppm": spectrum.precursor_error_ppm,
                        "num_peaks": len(spectrum.mzs),
                    }
                    rows.append(label | _spectrum_columns(spectrum))
    for smiles in UNPARSEABLE_SMILES:
        # A label that cannot be read, for the pipeline to skip and list.
        junk = Spectrum("[M+H]+", 1, QTOF.name, 20, 163.039, 0.0, [77.0386, 107.0491], [0.4, 1.0], 1000.0)
        label = dict.fromkeys(rows[0]) | {"ingest_lib": _LIBRARY_SOURCES[0].name, "normalized_smiles": smiles}
        rows.append(label | {"adduct_orig": junk.adduct, "num_peaks": len(junk.mzs)} | _spectrum_columns(junk))
    return sorted(rows, key=lambda row: row["ingest_lib"])


def _query_spectra(molecule: Molecule, flaw: str | None, rng: np.random.Generator) -> list[Spectrum]:
    mol = Chem.MolFromSmiles(molecule.smiles)
    sample = Sample(mol, Fragmenter(mol), _QUERY_SOURCE, rng)
    energies_ev = _QUERY_SOURCE.energies_ev
    if flaw is None:
        settings = [(adduct, energy_ev) for adduct in _adducts(mol, rng) for energy_ev in energies_ev]
        return [sample.measure(*settings[index]) for index in rng.permutation(len(settings))[: rng.integers(1, 5)]]
    if flaw == "no fragments":
        spectrum = sample.measure("[M+H]+", energies_ev[0])
        return [spectrum._replace(mzs=[spectrum.precursor_mz], intensities=[1.0])]
    mislabelled = sample.measure("[M+Na]+", energies_ev[1])._replace(adduct="[M+H]+")
    if flaw == "only adduct wrong":
        return [mislabelled]
    return [mislabelled, *(sample.measure("[M+H]+", energy_ev) for energy_ev in energies_ev[1:3])]


def _query_rows(queries: dict[Molecule, int], ids: dict[Molecule, str], rng: np.random.Generator) -> list[_Row]:
    # The flaws fall on class 2, where nothing else keeps the answer out of the pool.
    class2 = [molecule for molecule, novelty in queries.items() if novelty == 2]
    flaws = dict(zip(class2, ("no fragments", "only adduct wrong", "one adduct wrong"), strict=False))
    rows: list[_Row] = []
    for molecule in sorted(queries, key=ids.__getitem__):
        for spectrum in _query_spectra(molecule, flaws.get(molecule), rng):
            names = {"molecule_id": ids[molecule], "spectrum_id": f"s_{len(rows) + 1:04d}"}
            rows.append(names | _spectrum_columns(spectrum))
    return rows


def _spectrum_columns(spectrum: Spectrum) -> _Row:
    return {
        "ms2_mzs": spectrum.mzs,
        "ms2_normalized_intensities": spectrum.intensities,
        "base_peak_intensity": spectrum.base_peak_counts,
        "adduct": spectrum.adduct,
        "ionization_mode": "positive" if spectrum.polarity > 0 else "negative",
        "instrument_type": spectrum.instrument,
        "precursor_mz": spectrum.precursor_mz,
        "collision_energy_ev": [float(spectrum.energy_ev)],
        "collision_energy_orig": f"{spectrum.energy_ev} eV",
        "collision_energy_orig_units": "eV",
    }


def _database_rows(cast: _Cast, rng: np.random.Generator) -> Iterator[tuple[str, str, str, int]]:
    # Library molecules are the famous ones, as in real data, so a prior looks better on them than it is.
    famous = {molecule.name for molecule in cast.library}
    entries = [(entry.name, entry.smiles) for entry in cast.database]
    entries += [(twin.name, twin.smiles) for twin in TWINS]
    entries += [("unparseable on purpose", smiles) for smiles in UNPARSEABLE_SMILES]
    for number, index in enumerate(rng.permutation(len(entries)), start=1):
        name, smiles = entries[index]
        yield f"EX{number:04d}", name, smiles, int(rng.lognormal(4.5 if name in famous else 3.0, 1.5))


def _write_parquet(path: Path, rows: list[_Row]) -> None:
    with replacing(path) as draft:
        pq.write_table(pa.Table.from_pylist(rows), draft, row_group_size=_ROWS_PER_GROUP)


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue().encode()
