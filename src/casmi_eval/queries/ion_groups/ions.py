"""The ions that one compound may give in an electrospray source."""

from functools import cache
from typing import NamedTuple

from casmi_eval.chem.adducts import Adduct, parse_adduct
from casmi_eval.queries.hypotheses import usual_share

# A group is built around one of these. Their shares are the usual ones.
LEADING_ADDUCTS = ("[M+H]+", "[M-H]-", "[M+Na]+", "[M+CH2O2-H]-", "[M+NH4]+", "[M-H2O+H]+", "[M+Cl]-", "[M+K]+")
# A model-written guess at the share of each among the fragmented ions of its polarity. None was fitted.
_OTHERS_BY_SHARE = {
    0.02: "[2M+H]+ [2M+Na]+ [2M-H]- [M+C2H4O2-H]-",
    0.01: "[M-2H2O+H]+ [M-NH3+H]+ [2M+NH4]+ [2M+Na-2H]- [M+Na-2H]- [M-H2O-H]- [M-CO2-H]- [M+HCOONa-H]- [M+NO3]-",
    0.005: "[M+ACN+H]+ [M+ACN+Na]+ [M+2Na-H]+ [M+2H]2+ [M-C6H10O5+H]+ [M-2H]2- [2M+CH2O2-H]- [M+TFA-H]-",
    0.003: "[M-3H2O+H]+ [2M+K]+ [M-C2H4O2+H]+ [M-CH2O2+H]+ [M-CH4O+H]+ [M+MeOH+H]+ [M-C6H10O5-H]- [M+K-2H]- [2M+Cl]-",
    0.002: "[M+H2O+H]+ [M-C6H10O4+H]+ [M-C6H12O6+H]+ [M+HCOONa+Na]+ [M-H2O+Na]+ [M+NaCl-H]- [M-CH3-H]- [3M-H]-",
    0.001: "[3M+Na]+ [2M-H2O+H]+ [M-C5H8O4+H]+ [M-C6H8O6+H]+ [M-C2H2O+H]+ [M-C4H8+H]+ [M-SO3+H]+ [M-SO3-H]-",
}
_LEAST_SHARE = 0.001
_METALS = ("Na", "K", "Li")


class Ion(NamedTuple):
    adduct: Adduct
    share: float

    @property
    def name(self) -> str:
        return self.adduct.name

    @property
    def polarity(self) -> int:
        return 1 if self.adduct.charge > 0 else -1

    @property
    def metals(self) -> tuple[tuple[str, int], ...]:
        return tuple(atoms for atoms in self.adduct.atoms if atoms[0] in _METALS)

    def can_turn_into(self, other: "Ion") -> bool:
        """Whether the heavier of the two gives the lighter by a neutral loss, which MS/MS would show."""
        is_alike = self.adduct.charge == other.adduct.charge and self.metals == other.metals
        return is_alike and self.adduct.multimer == other.adduct.multimer


@cache
def known_ions() -> dict[str, Ion]:
    """By name. An ion leads a group of those that follow it."""
    leading = [Ion(parse_adduct(name), usual_share(name)) for name in LEADING_ADDUCTS]
    others = [Ion(parse_adduct(name), share) for share, names in _OTHERS_BY_SHARE.items() for name in names.split()]
    return {ion.name: ion for ion in leading + others}


def ion_named(name: str) -> Ion:
    return known_ions().get(name) or Ion(parse_adduct(name), _LEAST_SHARE)
