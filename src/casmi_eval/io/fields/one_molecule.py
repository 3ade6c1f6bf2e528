"""Whether spectra can be of one molecule, by their precursors and retention times."""

from dataclasses import dataclass, field
from typing import NamedTuple

from casmi_eval.chem.adducts import USUAL_ADDUCTS, parse_adduct
from casmi_eval.io.fields.values import quoted
from casmi_eval.io.schema import MIXED_MOLECULE, Note

MASS_TOLERANCE_DA = 0.03
NOMINAL_TOLERANCE_DA = 0.5
_GUESSED_ADDUCT_TOLERANCE_DA = 0.01  # Among many adducts, some pair would fit a wider one by chance.
RETENTION_TOLERANCE_S = 90.0  # Wider than a peak, and than its drift between runs.


class Sighting(NamedTuple):
    """What one spectrum shows of its molecule."""

    precursor_mz: float
    polarity: int
    adduct: str | None
    retention_time_s: float | None = None

    @property
    def masses_da(self) -> list[float]:
        """The neutral mass, or without an adduct one for each usual adduct."""
        adducts = [self.adduct] if self.adduct else USUAL_ADDUCTS[self.polarity]
        return [parse_adduct(name).neutral_mass_da(self.precursor_mz) for name in adducts]

    @property
    def is_rounded(self) -> bool:
        return round(self.precursor_mz, 2) == self.precursor_mz

    @property
    def has_sure_adduct(self) -> bool:
        """A permanent ion is [M]+ in one record and [M+H]+ in the next."""
        return self.adduct not in (None, "[M]+", "[M]-")

    def __str__(self) -> str:
        adduct = f" as {self.adduct}" if self.adduct else ""
        time = f" at {self.retention_time_s / 60:.1f} min" if self.retention_time_s else ""
        return f"m/z {self.precursor_mz:.4f}{adduct}{time}"


@dataclass
class Molecule:
    """The spectra that are so far taken for one molecule."""

    molecule_id: str
    first: Sighting
    masses_da: list[float] = field(init=False)  # those that all its spectra allow
    retention_time_s: float | None = field(init=False)

    def __post_init__(self) -> None:
        self.masses_da = self.first.masses_da
        self.retention_time_s = self.first.retention_time_s

    def take(self, sighting: Sighting, *, may_guess_adducts: bool = True, may_be_nominal: bool = True) -> bool:
        """Add a spectrum if it can be this molecule's, and say whether it was."""
        own_time_s, time_s = self.retention_time_s, sighting.retention_time_s
        if own_time_s and time_s and abs(own_time_s - time_s) > RETENTION_TOLERANCE_S:
            return False
        is_nominal = may_be_nominal and (sighting.is_rounded or self.first.is_rounded)
        tolerance_da = NOMINAL_TOLERANCE_DA if is_nominal else MASS_TOLERANCE_DA
        is_same_ion = self._is_same_ion(sighting, tolerance_da)
        if sighting.adduct is None or self.first.adduct is None:
            if not (may_guess_adducts or is_same_ion):
                return False
            tolerance_da = tolerance_da if is_nominal else _GUESSED_ADDUCT_TOLERANCE_DA
        offered_da = sighting.masses_da
        shared_da = [own for own in self.masses_da if any(abs(own - mass) <= tolerance_da for mass in offered_da)]
        if not (shared_da or is_same_ion):
            return False
        self.masses_da = shared_da or self.masses_da
        self.retention_time_s = own_time_s or time_s
        return True

    def _is_same_ion(self, sighting: Sighting, tolerance_da: float) -> bool:
        """Whether it has the first precursor, with no two adducts to say otherwise."""
        if sighting.polarity != self.first.polarity or (sighting.has_sure_adduct and self.first.has_sure_adduct):
            return False
        return abs(sighting.precursor_mz - self.first.precursor_mz) <= tolerance_da


class GivenMolecules:
    """The molecules into which the user grouped spectra. They are checked, and never changed."""

    def __init__(self) -> None:
        self._molecules: dict[str, Molecule] = {}

    def doubt(self, molecule_id: str, sighting: Sighting) -> Note | None:
        molecule = self._molecules.get(molecule_id)
        if molecule is None:
            self._molecules[molecule_id] = Molecule(molecule_id, sighting)
        elif not molecule.take(sighting):
            both = f"{molecule.first} and {sighting}"
            return Note(MIXED_MOLECULE, f"{quoted(molecule_id)} has {both}; check the adducts, or give each an id")
        return None
