"""Simulated measurements: what a laboratory's instrument makes of a molecule's pieces."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem

from casmi_eval.chem.adducts import parse_adduct
from casmi_eval.chem.parent import atoms_mass_da
from casmi_eval.example.fragmentation import Fragmenter

_PROTONATED, _DEPROTONATED = "[M+H]+", "[M-H]-"
_LOWEST_MZ = 40.0
_FAINTEST_PEAK = 0.002


class Instrument(NamedTuple):
    name: str
    error_ppm: float
    error_da: float  # dominates at low m/z
    noise_peaks: int
    high_mz_bias: float  # intensities scale with this power of m/z
    base_peak_counts: float


class Laboratory(NamedTuple):
    name: str
    instrument: Instrument
    energies_ev: tuple[int, ...]
    energy_scale: float  # one nominal energy is not equally hard everywhere


QTOF = Instrument("LC-ESI-QTOF", 2.5, 0.0007, 14, 0.4, 2e4)
ORBITRAP = Instrument("LC-ESI-QFT", 1.0, 0.0001, 4, -0.6, 3e6)


class Spectrum(NamedTuple):
    adduct: str
    polarity: int
    instrument: str
    energy_ev: int
    precursor_mz: float
    precursor_error_ppm: float
    mzs: list[float]
    intensities: list[float]  # base peak 1.0
    base_peak_counts: float


class Sample:
    """One molecule in one laboratory. Its spectra share that laboratory's own taste for some of the pieces."""

    def __init__(self, mol: Chem.Mol, fragmenter: Fragmenter, laboratory: Laboratory, rng: np.random.Generator) -> None:
        self._mass_da = atoms_mass_da(mol)
        self._laboratory = laboratory
        self._rng = rng
        self._fragmenter = fragmenter
        self._taste = {polarity: rng.normal(0, 0.6, len(fragmenter.pieces(polarity))) for polarity in (1, -1)}

    def measure(self, adduct: str, energy_ev: int) -> Spectrum:
        rng, instrument = self._rng, self._laboratory.instrument
        polarity = 1 if adduct.endswith("+") else -1
        precursor_mz = parse_adduct(adduct).precursor_mz(self._mass_da)
        hardness = energy_ev * self._laboratory.energy_scale / (14 + self._mass_da / 25) * rng.lognormal(0, 0.15)
        mzs, shares = self._fragment_ions(adduct, polarity, precursor_mz, hardness)

        # Ions isolated along with the precursor. They also keep any two spectra from being near copies.
        foreign = rng.uniform(0.015, 0.05, rng.integers(2, 5))
        noise = rng.exponential(0.008 * shares.max(), rng.poisson(instrument.noise_peaks))
        stray_mzs = rng.uniform(_LOWEST_MZ, precursor_mz - 20, len(foreign) + len(noise))
        surviving = 3 * np.exp(-2.5 * hardness) * rng.lognormal(0, 0.4)
        mzs = np.concatenate([mzs, stray_mzs, [precursor_mz]])
        shares = np.concatenate([shares, foreign, noise, [surviving]])

        mzs += rng.normal(0, np.hypot(mzs * instrument.error_ppm * 1e-6, instrument.error_da))
        shares /= shares.max()
        seen = np.flatnonzero(shares >= _FAINTEST_PEAK)
        seen = seen[np.argsort(mzs[seen], kind="stable")]
        measured_mz = round(precursor_mz * (1 + rng.normal(0, instrument.error_ppm) * 1e-6), 4)
        return Spectrum(
            adduct=adduct,
            polarity=polarity,
            instrument=instrument.name,
            energy_ev=energy_ev,
            precursor_mz=measured_mz,
            precursor_error_ppm=round((measured_mz / precursor_mz - 1) * 1e6, 3),
            mzs=mzs[seen].round(4).tolist(),
            intensities=shares[seen].round(5).tolist(),
            base_peak_counts=float(round(instrument.base_peak_counts * rng.lognormal(0, 1))),
        )

    def _fragment_ions(
        self, adduct: str, polarity: int, precursor_mz: float, hardness: float
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Distinct m/z values, and intensities that sum to 1."""
        masses_da, ease, steps = np.array(
            [(piece.mass_da, piece.ease, piece.steps) for piece in self._fragmenter.pieces(polarity)]
        ).T
        sizes = masses_da / self._mass_da
        # Harder collisions give smaller pieces, by longer and less likely paths.
        log_yields = ease / (0.7 + 0.3 * hardness) + (steps - 1) * (hardness - 1.5) + 2.5 * sizes * (1 - hardness)
        yields = np.exp(log_yields + self._taste[polarity] + self._rng.normal(0, 0.3, len(ease)))
        carrier = parse_adduct(_PROTONATED if polarity > 0 else _DEPROTONATED)
        mzs = masses_da + (carrier.precursor_mz(self._mass_da) - self._mass_da)
        if adduct == "[M+Na]+":
            mzs = np.where(sizes > 0.55, masses_da + (precursor_mz - self._mass_da), mzs)
        elif adduct not in (_PROTONATED, _DEPROTONATED):
            # Ammonia and formic acid leave first.
            mzs = np.append(mzs, carrier.precursor_mz(self._mass_da))
            yields = np.append(yields, yields.sum() * np.exp(-hardness))
        possible = mzs < precursor_mz - 10
        mzs, peak_of_piece = np.unique(mzs[possible].round(5), return_inverse=True)
        yields = np.bincount(peak_of_piece, yields[possible]) * mzs**self._laboratory.instrument.high_mz_bias
        return mzs, yields / yields.sum()
