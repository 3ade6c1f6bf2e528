"""A simulated LC-MS/MS run, as a feature finder exports it: several ions of each compound, and background."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rdkit import Chem

from casmi_eval.chem.adducts import CARBON_13_SHIFT_DA, isotope_peak_of, parse_adduct
from casmi_eval.chem.parent import atoms_mass_da
from casmi_eval.example.fragmentation import Fragmenter
from casmi_eval.example.generate import cast_of
from casmi_eval.example.measurement import QTOF, Laboratory, Sample
from casmi_eval.example.molecules import load_molecules
from casmi_eval.support.atomic import replacing
from casmi_eval.support.steps import Resources, step

_LABORATORY = Laboratory("simulated_run", QTOF, (25,), 1.0)
_N_COMPOUNDS, _N_BACKGROUND = 30, 40
_FIRST_S, _LAST_S, _APEX_ERROR_S = 40.0, 340.0, 0.7
_CHANCE_BY_ADDUCT = {"[M+H]+": 0.9, "[M+Na]+": 0.55, "[M+NH4]+": 0.25, "[M+K]+": 0.15, "[2M+H]+": 0.15, "[2M+Na]+": 0.2}
_WATER_LOSS, _CHANCE_OF_WATER_LOSS = "[M-H2O+H]+", 0.5  # for a molecule with a hydroxyl
_CHANCE_OF_ISOTOPE_PEAK = 0.12
_HYDROXYL = Chem.MolFromSmarts("[OH]")
# By element, the abundance of its isotopes that are 1 and 2 Da heavier, over that of the lightest.
_HEAVIER = {"C": (0.0108, 0), "H": (0.00012, 0), "N": (0.0037, 0), "O": (0.0004, 0.00205), "S": (0.0079, 0.0447),
            "Cl": (0, 0.32), "Br": (0, 0.973), "K": (0, 0.072)}  # fmt: skip
_PATTERN_ERROR = 0.05


class SimulatedFeature(NamedTuple):
    mz: float
    time_s: float
    peaks: list[tuple[float, float]]
    isotope_ratios: tuple[float, ...] = ()
    smiles: str = ""  # empty for background
    adduct: str = ""
    novelty_class: int = 0


def _isotope_ratios(mol: Chem.Mol, adduct: str, rng: np.random.Generator) -> tuple[float, ...]:
    ion, pattern = parse_adduct(adduct), np.ones(1)
    elements = [atom.GetSymbol() for atom in Chem.AddHs(mol).GetAtoms()] * ion.multimer
    elements += [element for element, count in ion.atoms for _ in range(count)]
    for element in elements:
        pattern = np.convolve(pattern, [1, *_HEAVIER.get(element, (0, 0))])[:3]
    return tuple((pattern[1:] * rng.lognormal(0, _PATTERN_ERROR, 2)).tolist())


def _peaks(sample: Sample, adduct: str, mass_da: float, loses_water: bool) -> list[tuple[float, float]]:
    """A dimer mostly gives its monomer, and an ion that loses water in the source does so in the cell too."""
    ion = parse_adduct(adduct)
    measured_as = {"[2M+H]+": "[M+H]+", "[2M+Na]+": "[M+Na]+", "[M+K]+": "[M+Na]+", _WATER_LOSS: "[M+H]+"}
    source = measured_as.get(adduct, adduct)
    spectrum = sample.measure(source, _LABORATORY.energies_ev[0])
    peaks = list(zip(spectrum.mzs, spectrum.intensities, strict=True))
    if ion.multimer > 1:
        return [*((mz, 0.1 * height) for mz, height in peaks if mz < mass_da), (spectrum.precursor_mz, 1.0)]
    if adduct == "[M+K]+":
        return [*((mz, 0.2 * height) for mz, height in peaks if mz < mass_da / 2), (ion.precursor_mz(mass_da), 1.0)]
    if adduct == "[M+H]+" and loses_water:
        peaks.append((parse_adduct(_WATER_LOSS).precursor_mz(mass_da), 0.3))
    return [(mz, height) for mz, height in peaks if mz < ion.precursor_mz(mass_da) + 1]


def _compound(smiles: str, novelty_class: int, rng: np.random.Generator) -> Iterator[SimulatedFeature]:
    mol = Chem.MolFromSmiles(smiles)
    sample, mass_da = Sample(mol, Fragmenter(mol), _LABORATORY, rng), atoms_mass_da(mol)
    apex_s = rng.uniform(_FIRST_S, _LAST_S)
    chances = _CHANCE_BY_ADDUCT | {_WATER_LOSS: _CHANCE_OF_WATER_LOSS * mol.HasSubstructMatch(_HYDROXYL)}
    adducts = [adduct for adduct, chance in chances.items() if rng.random() < chance] or ["[M+H]+"]

    def feature(adduct: str, peaks: list[tuple[float, float]], ratios: tuple[float, ...]) -> SimulatedFeature:
        mz = parse_adduct(adduct).precursor_mz(mass_da) * (1 + 1e-6 * rng.normal(0, QTOF.error_ppm))
        return SimulatedFeature(mz, rng.normal(apex_s, _APEX_ERROR_S), peaks, ratios, smiles, adduct, novelty_class)

    for adduct in adducts:
        peaks = _peaks(sample, adduct, mass_da, _WATER_LOSS in adducts)
        yield feature(adduct, peaks, _isotope_ratios(mol, adduct, rng))
        if rng.random() < _CHANCE_OF_ISOTOPE_PEAK:
            # A fragment holds the heavy atom as often as it holds any other.
            shares = [min(mz / parse_adduct(adduct).precursor_mz(mass_da), 1.0) for mz, _ in peaks]
            light = [(mz, height * (1 - share)) for (mz, height), share in zip(peaks, shares, strict=True)]
            heavy = [
                (mz + CARBON_13_SHIFT_DA, height * share) for (mz, height), share in zip(peaks, shares, strict=True)
            ]
            yield feature(isotope_peak_of(adduct, "i"), light + heavy, ())


def _background(rng: np.random.Generator) -> SimulatedFeature:
    mz = rng.integers(120, 700) * rng.normal(1.0004, 0.00015)
    count = rng.integers(3, 15)
    peaks = list(zip(rng.uniform(50, mz - 15, count).tolist(), rng.exponential(0.1, count).tolist(), strict=True))
    return SimulatedFeature(float(mz), rng.uniform(_FIRST_S, _LAST_S), peaks)


def simulated_run(seed: int = 0, n_background: int = _N_BACKGROUND) -> list[SimulatedFeature]:
    """By time. The compounds are some of those that the example of this seed has as queries."""
    queries = cast_of(load_molecules(), np.random.default_rng(seed)).queries
    rng = np.random.default_rng([seed, 1])
    chosen = list(queries)[:: len(queries) // _N_COMPOUNDS]
    features = [feature for molecule in chosen for feature in _compound(molecule.smiles, queries[molecule], rng)]
    features += [_background(rng) for _ in range(n_background)]
    return sorted(features, key=lambda feature: feature.time_s)


def mgf_text(features: list[SimulatedFeature]) -> str:
    """With an MS1 block before the MS/MS of each feature that has an isotope pattern. Feature ids count from 1."""
    lines = []
    for number, feature in enumerate(features, 1):
        heights = enumerate((1.0, *feature.isotope_ratios))
        pattern = [(feature.mz + step * CARBON_13_SHIFT_DA, height) for step, height in heights]
        for level, peaks in [(1, pattern), (2, feature.peaks)] if feature.isotope_ratios else [(2, feature.peaks)]:
            lines += ["BEGIN IONS", f"FEATURE_ID={number}", f"PEPMASS={feature.mz:.4f}", "CHARGE=1+"]
            lines += [f"RTINSECONDS={feature.time_s:.2f}", f"MSLEVEL={level}", f"INSTRUMENT_TYPE={QTOF.name}"]
            lines += [f"{mz:.4f} {height * QTOF.base_peak_counts:.1f}" for mz, height in sorted(peaks)]
            lines += ["END IONS", ""]
    return "\n".join(lines)


@step("example_run", Resources(500))
def write_example_run(out: Path, *, seed: int = 0) -> None:
    """Write run.mgf, and run_solution.csv with the answers to the features that are no background."""
    features = simulated_run(seed)
    with replacing(out / "run.mgf") as draft:
        draft.write_bytes(mgf_text(features).encode())
    with replacing(out / "run_solution.csv") as draft, draft.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["molecule_id", "smiles", "novelty_class", "adduct"])
        for number, feature in enumerate(features, 1):
            if feature.smiles:
                table.writerow([number, feature.smiles, feature.novelty_class, feature.adduct])
