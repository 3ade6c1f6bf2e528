"""Adducts, parsed from their formula."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

ELECTRON_DA = 0.00054857990946

# Monoisotopic masses of what can ride on or leave an ion. RDKit knows them too, but is slow to import.
_ELEMENT_DA = {
    "H": 1.00782503207, "D": 2.0141017778, "Li": 7.01600455, "B": 11.0093054, "C": 12.0, "N": 14.0030740048,
    "O": 15.9949146196, "F": 18.99840322, "Na": 22.9897692809, "Mg": 23.9850417, "Al": 26.98153863,
    "Si": 27.9769265325, "P": 30.97376163, "S": 31.972071, "Cl": 34.96885268, "K": 38.96370668, "Ca": 39.96259098,
    "Mn": 54.9380451, "Fe": 55.9349375, "Co": 58.933195, "Ni": 57.9353429, "Cu": 62.9295975, "Zn": 63.9291422,
    "As": 74.9215965, "Se": 79.9165213, "Br": 78.9183371, "Rb": 84.911789738, "Sr": 87.9056121, "Ag": 106.905097,
    "I": 126.904473, "Cs": 132.905451933, "Ba": 137.9052472,
}  # fmt: skip
# The isotopes by which libraries name an ion, as in [M+37Cl]-. Each differs from the usual one above.
_ISOTOPE_DA = {
    "6Li": 6.015122795, "25Mg": 24.98583692, "26Mg": 25.982592929, "37Cl": 36.96590259, "41K": 40.96182576,
    "44Ca": 43.9554818, "54Fe": 53.9396105, "57Fe": 56.935394, "60Ni": 59.9307864, "65Cu": 64.9277895,
    "66Zn": 65.9260334, "68Zn": 67.9248442, "81Br": 80.9162906, "87Rb": 86.909180527, "109Ag": 108.904752,
}  # fmt: skip
HYDROGEN_DA = _ELEMENT_DA["H"]
PROTON_DA = HYDROGEN_DA - ELECTRON_DA
CARBON_13_SHIFT_DA = 1.00335484
# Heavy atoms within the molecule itself. NIST writes the peak with one 13C as [M+H+i]+.
ISOTOPE_PEAK_SHIFTS_DA = {
    "i": CARBON_13_SHIFT_DA,
    "i37Cl": _ISOTOPE_DA["37Cl"] - _ELEMENT_DA["Cl"],
    "i81Br": _ISOTOPE_DA["81Br"] - _ELEMENT_DA["Br"],
}

_METAL_CHARGE = {
    **dict.fromkeys(("Li", "Na", "K", "Rb", "Cs", "Ag"), 1),
    **dict.fromkeys(("Mg", "Ca", "Sr", "Ba", "Mn", "Fe", "Co", "Ni", "Cu", "Zn"), 2),
    "Al": 3,
}
_ODD_VALENCE = ("H", "D", "B", "N", "F", "P", "Cl", "As", "Br", "I")

# In any letter case. "H20", with a zero, is a common slip in public libraries.
_ABBREVIATIONS = {
    "h": "H", "na": "Na", "k": "K", "li": "Li", "cl": "Cl", "br": "Br", "nh4": "NH4", "nh3": "NH3", "h2o": "H2O",
    "h20": "H2O", "hcoo": "CHO2", "hcooh": "CH2O2", "ch3coo": "C2H3O2", "formate": "CHO2", "hfa": "CH2O2",
    "acetate": "C2H3O2", "oac": "C2H3O2", "aco": "C2H3O2", "hac": "C2H4O2", "hoac": "C2H4O2", "acoh": "C2H4O2",
    "nafa": "CHO2Na", "naoac": "C2H3O2Na", "acn": "C2H3N", "mecn": "C2H3N", "meoh": "CH4O", "etoh": "C2H6O",
    "isoprop": "C3H8O", "ipa": "C3H8O", "iproh": "C3H8O", "dmso": "C2H6OS", "tea": "C6H15N", "hex": "C6H10O5", "e": "",
}  # fmt: skip
# These name the acid in [M+FA-H]- and its anion in [M+FA]-.
_ACIDS = {"fa": "CH2O2", "ac": "C2H4O2", "aa": "C2H4O2", "tfa": "C2HF3O2"}

# Groups that carry the charge themselves, as (sign of the term, formula, charge).
_IONS = ((1, "NH4", 1), (1, "Cl", -1), (1, "Br", -1), (1, "I", -1), (1, "F", -1), (1, "NO3", -1), (-1, "CH3", -1))
_NEUTRALS = ("H2O", "NH3", "CH2O2", "C2H4O2", "C2H3N", "CO2", "HCl", "HF", "C6H10O5")
# These leave an ion as radicals, so that [M-CH3-H]- is not spelt [M-CH4]-.
_RADICALS = ("CH3", "NO2", "Cl", "Br")

# What a spectrum that states no adduct may be, by polarity and commonest first.
USUAL_ADDUCTS = {
    1: ("[M+H]+", "[M+Na]+", "[M+NH4]+", "[M+K]+", "[M-H2O+H]+", "[M-2H2O+H]+", "[2M+H]+", "[2M+Na]+"),
    -1: ("[M-H]-", "[M+CH2O2-H]-", "[M+C2H4O2-H]-", "[M+Cl]-", "[M-H2O-H]-", "[2M-H]-"),
}

_MAX_CHARACTERS = 100
_MAX_CHARGE = 20
_LEAST_MASS_NUMBER = 13  # A lesser number before a group is its count.
_ISOTOPE_REACH = 8  # How far an element's isotopes lie from its usual one.
_NUMBER, _ELEMENT = r"(?P<number>\d{1,3})", r"(?P<element>[A-Z][a-z]?)"
_ISOTOPE_NOTATIONS = [
    re.compile(rf"(?<=[+-]){notation}(?=[]+-]|$)")
    for notation in (
        rf"[\[(]{_NUMBER}{_ELEMENT}[\])]",
        rf"[\[(]{_NUMBER}[\])]{_ELEMENT}",
        rf"{_ELEMENT}[\[(]{_NUMBER}[\])]",
        rf"{_ELEMENT}{_NUMBER}",
    )
]
_ISOTOPE_TERM = re.compile(r"([+-])(\d+)([A-Z][a-z]?)(?=[+-]|$)")
_ISOTOPE_PEAK_TERM = re.compile(r"\+([1-9]\d?)?(i(?:37Cl|81Br)?)(?=[+-]|$)")
_MASS_AFTER = re.compile(r"\s*\([+-]?\d+[.,]\d+\)\s*$")  # mzmine 3 writes [M+H]+ (1.0073)
_DASHES = dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2013\u2014\u2212"), "-")
_CHARGE = r"(?P<charge>\++|-+|\d+[+-]|[+-]\d+)?"
_BRACKETED = re.compile(rf"[\[(](?P<body>.*[^+-])[\])]{_CHARGE}")
_BARE = re.compile(r"\[?(?P<body>.*[^+\]-])(?P<charge>\++|-+)?\]?")
_BETWEEN_ADDUCTS = re.compile(r"\s*(?:[/,;|]|\bor\b)\s*(?=[\[(]*\d?M)")
_BODY = re.compile(r"(?P<multimer>[1-9]\d?)?(?:M|m|Cat|Anion)(?P<terms>(?:[+-][^+-]+)*)")


class AdductError(ValueError):
    """Text that names no adduct."""


@dataclass(frozen=True)
class Adduct:
    """An ion: `multimer` molecules, plus or minus `atoms`, with a signed `charge`."""

    name: str
    multimer: int
    charge: int
    atoms: tuple[tuple[str, int], ...]
    isotope_shift_da: float = 0.0  # of the atoms, among `atoms` or in the molecule, that are not the usual isotope

    @cached_property
    def _shift_da(self) -> float:
        atoms_da = sum(_ELEMENT_DA[element] * count for element, count in self.atoms) + self.isotope_shift_da
        return atoms_da - self.charge * ELECTRON_DA

    def neutral_mass_da(self, precursor_mz: float) -> float:
        return (precursor_mz * abs(self.charge) - self._shift_da) / self.multimer

    def precursor_mz(self, neutral_mass_da: float) -> float:
        return (neutral_mass_da * self.multimer + self._shift_da) / abs(self.charge)


def listed_adducts(text: str) -> list[str]:
    """The adducts in a text that may give several, as MassBank's `[M+CH3COO]-/[M-CH3]-` does."""
    return _BETWEEN_ADDUCTS.split(text) if len(text) <= _MAX_CHARACTERS else [text]


@lru_cache(maxsize=4096)
def parse_adduct(text: str, polarity: int | None = None) -> Adduct:
    """Read an adduct in any usual spelling, or the first of several.

    `polarity` gives the sign where neither text nor formula does.
    """
    if len(text) > _MAX_CHARACTERS:
        raise AdductError(f"{text[:30]!r}... is too long for an adduct")
    plain = _plain_spelling(_MASS_AFTER.sub("", listed_adducts(text)[0]))
    whole = _BRACKETED.fullmatch(plain) or _BARE.fullmatch(plain)
    body = _BODY.fullmatch(whole["body"]) if whole else None
    if whole is None or body is None:
        raise AdductError(f"{text!r} is not an adduct; write one like [M+H]+ or [2M-H2O-H]-")
    written = whole["charge"] or ""
    charge = int(written.strip("+-") or len(written)) * (-1 if "-" in written else 1)
    usual_terms, isotopes = _without_isotopes(_ISOTOPE_PEAK_TERM.sub("", body["terms"]))
    terms = _read_terms(usual_terms, charge, text)
    atoms: dict[str, int] = {}
    for term in terms:
        atoms = _add(atoms, term.atoms, term.times)
    if not written:
        charge = _implied_charge(terms, 1 if "Cat" in plain else polarity or 0)
    if not 0 < abs(charge) <= _MAX_CHARGE:
        raise AdductError(f"{text!r} has no usable charge; end it with one, as in [M]+ or [M-2H]2-")
    multimer = int(body["multimer"] or 1)
    name, shift_da = _spell(multimer, atoms, charge), 0.0
    for sign, number, element in isotopes:
        name, count = re.subn(rf"\{sign}{element}(?=[]+-])", f"{sign}{number}{element}", name)
        if count != 1:
            raise AdductError(f"{text!r} has an isotope within a group; only a lone one, as in [M+37Cl]-, is read")
        shift_da += int(f"{sign}1") * (_ISOTOPE_DA[number + element] - _ELEMENT_DA[element])
    heavy_atoms: Counter[str] = Counter()
    for times, kind in _ISOTOPE_PEAK_TERM.findall(body["terms"]):
        heavy_atoms[kind] += int(times or 1)
    for kind, count in sorted(heavy_atoms.items()):
        name = name.replace("]", f"{_term(kind, count)}]")
        shift_da += count * ISOTOPE_PEAK_SHIFTS_DA[kind]
    return Adduct(name, multimer, charge, tuple(sorted(atoms.items())), shift_da)


def isotope_peak_of(adduct: str, kind: str, count: int = 1) -> str:
    """The name of an ion with further heavy atoms. `kind` is among `ISOTOPE_PEAK_SHIFTS_DA`."""
    return parse_adduct(adduct.replace("]", f"{_term(kind, count)}]")).name


def _is_isotope(number: str, element: str) -> bool:
    is_usual = element not in ("H", "D", "C", "N", "O") and int(number) == round(_ELEMENT_DA.get(element, -1))
    return is_usual or number + element in _ISOTOPE_DA


def _with_plain_isotopes(text: str) -> str:
    """`+(37Cl)`, `+[37]Cl` and `+Cl37` become `+37Cl`."""

    def plain(found: re.Match[str]) -> str:
        number, element = found["number"], found["element"]
        return number + element if _is_isotope(number, element) else found[0]

    for notation in _ISOTOPE_NOTATIONS:
        text = notation.sub(plain, text)
    return text


def _without_isotopes(terms: str) -> tuple[str, list[tuple[str, ...]]]:
    """The terms without their mass numbers; and the sign, number and element of each isotope but the usual ones."""
    isotopes = []

    def usual(found: re.Match[str]) -> str:
        sign, number, element = found.groups()
        replaces_protons = element == "Li" and re.search(r"-[5-8]H(?=[+-]|$)", terms)  # [M+6Li-5H]+
        if replaces_protons or not _is_isotope(number, element):
            return found[0]
        if number + element in _ISOTOPE_DA:
            isotopes.append(found.groups())
        return sign + element

    return _ISOTOPE_TERM.sub(usual, terms), isotopes


def _plain_spelling(text: str) -> str:
    plain = re.sub(r"[\s*.\u2022\u00b7\u2219\"']", "", unicodedata.normalize("NFKC", text).translate(_DASHES))
    plain = _with_plain_isotopes(plain.replace("{", "[").replace("}", "]").replace("^", ""))
    plain = re.sub(r"^(\[.*)(\][\d+-]*)\[([+-].*)\]$", r"\1\3\2", plain)  # [M+H]+[-H2O]
    plain = re.sub(r"^(\[.*)(\](?:\d?[+-])??)((?:-\d?[A-Z]\w*)+)$", r"\1\3\2", plain)  # [M+H]+-H2O
    plain = re.sub(r"^(\[?)\((\d?M[^()]*)\)(?=[+-]\d?[A-Za-z])", r"\1\2", plain)  # [(M+NH3)+H]+
    plain = re.sub(r"(?<=[\w)])[+-](?=\]\d?[+-]|[+-]\d?[A-Z])", "", plain)  # [M+HCOO-]-, [M+Na+-2H]-
    return re.sub(r"^(\[?)M(H|Na|K|NH4)(?=\]?\+$)", r"\1M+\2", plain)  # MH+


class _Term(NamedTuple):
    """A gain or a loss, such as `+2Na`."""

    times: int
    atoms: dict[str, int]
    charge: int  # of one group, in solution


def _read_terms(terms: str, charge: int, text: str) -> list[_Term]:
    found = []
    acids_are_anions = charge <= 0 and not re.search(r"[+-]\d*(H\d*|Na|K|Cl|NH4)(?=[+-]|$)", terms)
    for sign, count, word in re.findall(r"([+-])(\d*)([^+-]+)", terms):
        lower = word.strip("()").lower()
        group = _count_atoms(_ACIDS.get(lower) or _ABBREVIATIONS.get(lower, word), text)
        if lower in _ACIDS and acids_are_anions:
            group = _add(group, {"H": 1}, -1)
        if _has_mass_number(count + word):
            raise AdductError(f"{text!r} holds {count + word!r}, an isotope that is not read; write one like [M+37Cl]-")
        found.append(_Term(int(sign + (count or "1")), group, -1 if lower == "e" else _usual_charge(group)))
    return found


def _has_mass_number(term: str) -> bool:
    """Whether the number in a term such as `15NH4` or `C13` is likelier an isotope's than a count."""
    found = re.match(_NUMBER + _ELEMENT, term) or re.fullmatch(_ELEMENT + _NUMBER, term)
    if found is None or found["element"] in ("H", "D") or int(found["number"]) < _LEAST_MASS_NUMBER:
        return False
    return abs(int(found["number"]) - _ELEMENT_DA.get(found["element"], 0)) <= _ISOTOPE_REACH


def _implied_charge(terms: list[_Term], polarity: int) -> int:
    """The charge of an adduct that is written without one."""
    has_proton = any(term.atoms == {"H": 1} for term in terms)
    carried = by_radicals = 0
    for term in terms:
        if _may_be_neutral(term, has_proton):
            by_radicals += term.times * term.charge
        else:
            carried += term.times * term.charge
    if carried:
        return carried
    return by_radicals if by_radicals and by_radicals * polarity >= 0 else polarity


def _may_be_neutral(term: _Term, has_proton: bool) -> bool:
    """Whether a group may move without a charge: methyl leaves as a cation in M-CH3, but as a radical in M-H-CH3."""
    if term.atoms == {"H": 2}:
        return has_proton
    if term.atoms.keys() <= {"H", "D"} or term.atoms.keys() & _METAL_CHARGE.keys():
        return False
    return term.times < 0 or term.atoms == {"O": 1, "H": 1}


def _count_atoms(formula: str, text: str = "") -> dict[str, int]:
    flat = re.sub(r"\(([A-Za-z\d]+)\)(\d?)", lambda group: group[1] * int(group[2] or 1), formula)
    parts = re.findall(r"([A-Z][a-z]?)([1-9]\d{0,2})?", flat)
    if "".join(map("".join, parts)) != flat or any(element not in _ELEMENT_DA for element, _ in parts):
        raise AdductError(f"{text!r} holds {formula!r}, which is neither a formula nor a known abbreviation")
    atoms: Counter[str] = Counter()
    for element, count in parts:
        atoms[element] += int(count or 1)
    return dict(atoms)


def _add(atoms: Mapping[str, int], group: Mapping[str, int], times: int) -> dict[str, int]:
    total = {element: atoms.get(element, 0) + times * group.get(element, 0) for element in {*atoms, *group}}
    return {element: count for element, count in total.items() if count}


def _is_radical(atoms: Mapping[str, int]) -> bool:
    return sum(atoms.get(element, 0) for element in _ODD_VALENCE) % 2 == 1


def _usual_charge(group: Mapping[str, int]) -> int:
    """The charge that a group has in solution: +1 for Na, -1 for HCOO, 0 for H2O and NaCl."""
    if group.keys() <= {"H", "D"}:
        return sum(group.values())
    metals = sum(_METAL_CHARGE.get(element, 0) * count for element, count in group.items())
    if not _is_radical(group):
        return metals
    is_cation = group.keys() <= {"C", "H", "N"} and group.get("H", 0) > 2 * group.get("N", 0)
    return metals + (1 if is_cation else -1)


def _spell(multimer: int, atoms: Mapping[str, int], charge: int) -> str:
    """The one name of an ion: neutral losses, neutral gains, then what carries the charge, hydrogen last."""
    metals = {element: count for element, count in sorted(atoms.items()) if element in _METAL_CHARGE}
    rest = _add(atoms, metals, -1)
    protons = charge - sum(_METAL_CHARGE[element] * count for element, count in metals.items())
    carriers = "".join(_term(element, count) for element, count in metals.items())
    lost_water = max(0, -rest.get("O", 0))
    neutral = _add(rest, {"H": 1}, -protons)
    if rest.keys() <= {"H"}:
        terms = carriers + _term("H", rest.get("H", 0))
    elif ion := _as_ions(rest, protons):
        terms = carriers + ion
    elif ion := _as_ions(_add(rest, _count_atoms("H2O"), lost_water), protons):
        terms = _term("H2O", -lost_water) + carriers + ion
    elif radical := _lost_radical(neutral):
        terms = _term(radical, -1) + carriers + _term("H", protons)
    elif _is_radical(neutral) or _has_mixed_signs(neutral) > _has_mixed_signs(rest):
        terms = _as_neutrals(rest) + carriers
    else:
        terms = _as_neutrals(neutral) + carriers + _term("H", protons)
    size = "" if abs(charge) == 1 else abs(charge)
    return f"[{'' if multimer == 1 else multimer}M{terms}]{size}{'+' if charge > 0 else '-'}"


def _lost_radical(atoms: Mapping[str, int]) -> str | None:
    return next((formula for formula in _RADICALS if not _add(atoms, _count_atoms(formula), 1)), None)


def _has_mixed_signs(atoms: Mapping[str, int]) -> bool:
    return min(atoms.values()) < 0 < max(atoms.values())


def _term(formula: str, count: int) -> str:
    return f"{'+' if count > 0 else '-'}{'' if abs(count) == 1 else abs(count)}{formula}" if count else ""


def _as_ions(atoms: Mapping[str, int], charge: int) -> str:
    for sign, formula, ion_charge in _IONS:
        for count in range(1, charge * ion_charge + 1):
            protons = charge - count * ion_charge
            if _add(atoms, _count_atoms(formula), -sign * count) == ({"H": protons} if protons else {}):
                return _term(formula, sign * count) + _term("H", protons)
    return ""


def _as_neutrals(atoms: Mapping[str, int]) -> str:
    terms = ""
    for sign in (-1, 1):
        side = {element: sign * count for element, count in atoms.items() if sign * count > 0}
        if side:
            formula, count = _as_multiple(side)
            terms += _term(formula, sign * count)
    return terms


def _as_multiple(atoms: Mapping[str, int]) -> tuple[str, int]:
    for formula in _NEUTRALS:
        unit = _count_atoms(formula)
        count = sum(atoms.values()) // sum(unit.values())
        if not _add(atoms, unit, -count):
            return formula, count
    hill_order = sorted(atoms, key=lambda element: (element != "C", element != "H", element))
    return "".join(element + (str(atoms[element]) if atoms[element] > 1 else "") for element in hill_order), 1
