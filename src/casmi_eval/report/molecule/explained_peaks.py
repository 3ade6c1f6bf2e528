"""The fragment and formula that a candidate offers for each peak."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from rdkit import Chem, rdBase

from casmi_eval.chem.adducts import ELECTRON_DA
from casmi_eval.chem.descriptors import ELEMENTS
from casmi_eval.chem.graphs.reading import ELEMENT, HYDROGENS
from casmi_eval.fragments import fragmenter
from casmi_eval.fragments.annotation import N_ELEMENTS, annotate
from casmi_eval.fragments.ions import COMMON_MODES, ELEMENT_DA, MODES, metal_shift_da, needs_by_ion_type
from casmi_eval.library.peaks import Spectra
from casmi_eval.support import limits
from casmi_eval.support.arrays import Array, expand_ranges

_SYMBOLS = (*ELEMENTS, "Li")
_NUMBERS = np.array([Chem.GetPeriodicTable().GetAtomicNumber(symbol) for symbol in _SYMBOLS])
_SYMBOL_DA = ELEMENT_DA[_NUMBERS]
_HYDROGEN = _SYMBOLS.index("H")
_HILL_ORDER = [0, 1, *sorted(range(2, len(_SYMBOLS)), key=_SYMBOLS.__getitem__)]
# By mode: the atoms that a fragment gains, what it loses in words, and how far-fetched that is.
_GAINS = np.zeros((COMMON_MODES, len(_SYMBOLS)), np.int64)
_GAINS[:, :4] = -MODES[:COMMON_MODES, 1:]
_GAINS[:, _HYDROGEN] += MODES[:COMMON_MODES, 0]
_MODE_COSTS = 0.3 * np.abs(MODES[:COMMON_MODES, 0]) + 1.2 * MODES[:COMMON_MODES, 1:].any(axis=1)


class PeakTolerance(NamedTuple):
    """A peak is explained within `ppm`, but always within `least_da` and never beyond `most_da`."""

    ppm: float
    least_da: float
    most_da: float

    def da_at(self, mz: Array) -> Array:
        return np.clip(1e-6 * self.ppm * mz, self.least_da, self.most_da)


# Each keeps about 93% of the strong peaks that a part of the true formula fits within 0.01 Da, in public spectra.
_ORBITRAP_PPM, _OTHER_PPM = 10.0, 25.0
_LIGHTEST_MZ = 100.0  # A lighter peak may be as many daltons off as one of this m/z.
_COARSE_SEARCH_DA = 0.05  # So wide a search says that spectra of an unknown instrument are not accurate.


def peak_tolerance(instrument: str | None, search_tolerance_da: float) -> PeakTolerance:
    """For one of `conditions.FAMILIES`. The search's tolerance alone would be 100 ppm at m/z 100."""
    is_known_to_be_accurate = instrument in ("Orbitrap", "QTOF")
    if instrument == "unit resolution" or (search_tolerance_da >= _COARSE_SEARCH_DA and not is_known_to_be_accurate):
        return PeakTolerance(0.0, search_tolerance_da, search_tolerance_da)
    ppm = _ORBITRAP_PPM if instrument == "Orbitrap" else _OTHER_PPM
    return PeakTolerance(ppm, min(ppm * _LIGHTEST_MZ / 1e6, search_tolerance_da), search_tolerance_da)


class ExplainedPeak(NamedTuple):
    peak: int  # its place in the spectrum
    formula: str  # of the ion, without its sign
    error_ppm: float
    atoms: str = ""  # the fragment, as hexadecimal digits whose bits are the atoms; empty if only a formula fits
    cuts: int = 0
    loss: str = ""  # what the fragment goes on to lose


@lru_cache(maxsize=100_000)
def _formula(counts: tuple[int, ...]) -> str:
    present = [(_SYMBOLS[place], counts[place]) for place in _HILL_ORDER if counts[place]]
    return "".join(f"{symbol}{count if count > 1 else ''}" for symbol, count in present)


_LOSSES = [_formula((*loss, *[0] * (len(_SYMBOLS) - 4))) for loss in MODES[:COMMON_MODES, 1:].tolist()]


@lru_cache(maxsize=16)  # A molecule's few candidates meet each of its spectra.
def _graph(smiles: str) -> tuple[Array, Array, Array] | None:
    """The atoms, the bonds, and each atom's counts of `_SYMBOLS`. Atoms are numbered as in a drawing."""
    if "." in smiles or len(smiles) > limits.MAX_SMILES_CHARACTERS:
        return None
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(smiles, sanitize=False)
    if mol is None or not 1 < mol.GetNumAtoms() <= limits.MAX_HEAVY_ATOMS:
        return None
    mol.UpdatePropertyCache(strict=False)
    atoms = np.zeros((mol.GetNumAtoms(), 3), np.uint8)  # The fragmenter finds the rings itself.
    atoms[:, :2] = [(atom.GetAtomicNum(), atom.GetTotalNumHs()) for atom in map(mol.GetAtomWithIdx, range(len(atoms)))]
    counts = (atoms[:, ELEMENT, None] == _NUMBERS).astype(np.int64)
    if not counts.any(axis=1).all():
        return None
    counts[:, _HYDROGEN] += atoms[:, HYDROGENS]
    ends = np.argwhere(np.triu(Chem.GetAdjacencyMatrix(mol)))
    bonds = np.zeros((len(ends), 3), np.int16)  # The fragmenter does not look at their orders.
    bonds[:, :2] = ends
    return atoms, bonds, counts


class PeakExplainer:
    """For one spectrum. A peak's fragment is the one that needs the fewest cuts, losses and moved hydrogens."""

    def __init__(self, mz: Array, precursor_mz: float, polarity: int, adduct: str, tolerance: PeakTolerance) -> None:
        self._mz, self._polarity = mz.astype(float), polarity
        self._tolerances_da = tolerance.da_at(self._mz)
        self._widest_da = float(self._tolerances_da.max())
        ones, offsets = np.ones(len(mz), np.float32), np.array([0, len(mz)])
        self._spectra = Spectra(
            offsets, mz.astype(np.float32), ones, ones, np.array([precursor_mz]), np.array([polarity], np.int8)
        )
        self._rows, self._metal_da = np.zeros(1, np.int64), metal_shift_da(adduct)
        (self._needs,) = needs_by_ion_type(
            self._spectra, self._rows, np.array([adduct], object), self._widest_da, COMMON_MODES
        )
        self._by_formula: dict[bytes, dict[int, ExplainedPeak]] = {}

    def _ions(self, peaks: Array, neutral: Array) -> tuple[list[str], list[float]]:
        """The formulas and errors of neutral parts, once charged by a proton or by the adduct's metal."""
        ions = neutral.copy()
        ions[:, _HYDROGEN] += self._polarity
        if self._metal_da:
            holds_metal = self._mz[peaks] - ions @ _SYMBOL_DA > self._metal_da / 2
            ions[holds_metal, np.abs(_SYMBOL_DA - ELEMENT_DA[1] - self._metal_da).argmin()] += 1
            ions[holds_metal, _HYDROGEN] -= 1
        ion_mz = ions @ _SYMBOL_DA - self._polarity * ELECTRON_DA
        errors_ppm = 1e6 * (self._mz[peaks] - ion_mz) / self._mz[peaks]
        formulas = [_formula(tuple(counts)) if min(counts) >= 0 else "" for counts in ions.tolist()]
        return formulas, errors_ppm.round(1).tolist()

    def _subformulas(self, formula: Array) -> dict[int, ExplainedPeak]:
        key = formula.tobytes()
        if key not in self._by_formula:
            metals_da = np.array([self._metal_da])
            parts, errors_da = annotate(self._spectra, self._rows, formula[None], metals_da, self._widest_da)
            peaks = np.flatnonzero(np.abs(errors_da) <= self._tolerances_da)
            neutral = np.zeros((len(peaks), len(_SYMBOLS)), np.int64)
            neutral[:, :N_ELEMENTS] = parts[peaks]
            found = zip(peaks.tolist(), *self._ions(peaks, neutral), strict=True)
            self._by_formula[key] = {peak: ExplainedPeak(peak, text, ppm) for peak, text, ppm in found if text}
        return self._by_formula[key]

    def _fragments(self, atoms: Array, bonds: Array, counts: Array) -> dict[int, ExplainedPeak]:
        needs, pieces = self._needs, fragmenter.pieces_of(atoms, bonds, fragmenter.FUSED_RINGS)
        mass_da = fragmenter.sum_over(pieces, counts @ _SYMBOL_DA)
        need, piece = expand_ranges(
            needs.mass_da.searchsorted(mass_da - self._widest_da),
            needs.mass_da.searchsorted(mass_da + self._widest_da, "right"),
        )
        error = np.abs(needs.mass_da[need] - mass_da[piece]) / self._tolerances_da[needs.peak[need]]
        need, piece, error = need[error <= 1], piece[error <= 1], error[error <= 1]
        members, mode = fragmenter.members_of(pieces, piece), needs.mode[need]
        neutral = members @ counts + _GAINS[mode]
        cuts = (pieces.table[piece, : fragmenter.MOST_CUTS] != fragmenter.NO_END).sum(axis=1)
        cost = cuts + _MODE_COSTS[mode] + error
        order = cost.argsort(kind="stable")
        order = order[(neutral[order] >= 0).all(axis=1)]
        peaks, firsts = np.unique(needs.peak[need[order]], return_index=True)
        best = order[firsts]
        masks = [bits.tobytes().hex() for bits in np.packbits(members[best], axis=1)]
        losses = [_LOSSES[number] for number in mode[best]]
        found = zip(peaks.tolist(), *self._ions(peaks, neutral[best]), masks, cuts[best].tolist(), losses, strict=True)
        return {each.peak: each for each in map(ExplainedPeak._make, found) if each.formula}

    def explain(self, smiles: str) -> list[ExplainedPeak] | None:
        """None for a structure that cannot be fragmented: unreadable, too large, a salt, or of a rare element."""
        graph = _graph(smiles)
        if graph is None:
            return None
        atoms, bonds, counts = graph
        return sorted((self._subformulas(counts.sum(axis=0)) | self._fragments(atoms, bonds, counts)).values())
