"""What the name or title of a spectrum says of its ion, its level and its feature."""

import re

from casmi_eval.chem.adducts import AdductError, parse_adduct

_MAX_CHARACTERS = 200
_SIGNS = [
    re.compile(pattern)
    for pattern in (
        r"(?:^|[\s,;:])([+-])(?:MS[2-9n]?|MS/MS) ?[(,]",  # Bruker: Cmpd 12, -MS2(193.0506), 25.0eV
        r"(?:^|[\s,;:])([+-])(?:ESI|APCI|APPI|TOF|EPI) (?:Product|Scan|MS|\()",  # Agilent and SCIEX: -ESI Product Ion
        r"\b(?:FT|IT|AST)MS ([+-]) [cp] ",  # Thermo: FTMS - p ESI d Full ms2
        r"\bMSMS [\d.]+ ?(?:ES|AP)([+-])",  # Waters: TOF MSMS 193.05ES-
        r"^([+-])ve in-silico ",  # CFM-ID
    )
]
_BRUKER_ENERGY = re.compile(r"[+-]MS[2n]\([^)]*\), ?([\d.]+(?:[-/][\d.]+)? ?eV)")
_BRACKETED_ADDUCT = re.compile(r"\[\d?M ?(?:[+-][^\]]*)?\](?:\d?[+-]+\d?(?![\w.])|[+-](?![A-Z]))?")
_LOSSES_AFTER = re.compile(r"\s*(\[?\s*-\s*\d?[A-Z][A-Za-z\d]*\]?\s*)+")  # [M+H]+ -H2O
_LAST_WORD_ADDUCT = re.compile(r"(?:^|[\s_;|(])(?P<adduct>\[?\d?M[+-][^\s_;|]*?(?: -\d?[A-Z]\w*)*)(?P<end>[,)]*)$")
_PLAIN_ADDUCT = re.compile(r"\[|\d?M(\+|-\d?H|-e$|-$)")
_ACRONYM = re.compile(r"-\s*(HCD|CID|POS|[CNP]I)(?![A-Za-z])")  # Each would pass for a formula.
_LONE_LOSSES = ("Cl", "Br", "Na")
# MS-DIAL goes on after a name with `|ID=41|MZ=132.1`, or `|PEAKID=41`. Our own MGF titles go on with `|INDEX=0`.
_AFTER_NAME = re.compile(r"\|+(?:ID|PEAKID|INDEX)=.*")
_FEATURE = re.compile(r"(?:^|\|)PEAKID=([^|\s]+)|\|ID=([^|\s]+)\|MZ=")
_LEVELS = re.compile(
    r"^msLevel (\d);"  # R's Spectra and MSnbase
    r"|; (?:LC|GC|CE)?-?(?:ESI|EI|CI|APCI|APPI|FAB|FI|FD|MALDI)-\w+; MS(\d?)(?:;|$)"  # MassBank
    r"|\b(?:FT|IT|AST)MS [+-] [cp] .*\b(?:Full|SIM) (?:lock )?ms(\d?) "  # Thermo
    r"|^Cmpd \d+, [+-]MS(\d?)[,(]"  # Bruker
)


def plain_name(name: str) -> str:
    return _AFTER_NAME.sub("", name) if "|" in name else name


def feature_in_title(title: str) -> str | None:
    found = _FEATURE.search(title) if "ID=" in title else None
    return (found[1] or found[2]) if found else None


def level_in_title(title: str) -> int | None:
    found = _LEVELS.search(title, 0, 2 * _MAX_CHARACTERS)
    return int("".join(found.groups("")) or 1) if found else None


def sign_in_title(title: str) -> int:
    """The polarity that an instrument's software wrote into a title, or 0."""
    if "+" in title or "-" in title:
        for pattern in _SIGNS:
            if found := pattern.search(title, 0, _MAX_CHARACTERS):
                return 1 if found[1] == "+" else -1
    return 0


def energy_in_title(title: str) -> str | None:
    found = _BRUKER_ENERGY.search(title, 0, _MAX_CHARACTERS)
    return found[1] if found else None


def adduct_in_name(name: str) -> str | None:
    """The adduct that GNPS and others append to a compound's name."""
    name = name[-_MAX_CHARACTERS:].strip()
    if brackets := list(_BRACKETED_ADDUCT.finditer(name)):
        adduct, rest = brackets[-1][0], name[brackets[-1].end() :]
        return adduct + rest if _LOSSES_AFTER.fullmatch(rest) and _has_formula(f"M{rest.strip(' []')}") else adduct
    # Without brackets only the last word counts.
    found = _LAST_WORD_ADDUCT.search(name)
    if found is None:
        return None
    adduct = found["adduct"]
    if adduct.count("(") > adduct.count(")"):
        adduct += ")"
    return adduct if _PLAIN_ADDUCT.match(adduct) or _has_formula(adduct) else None


def _has_formula(text: str) -> bool:
    """Whether it names a loss, as M-CH3 does, and is not a metabolite's number such as M-II or M-B1."""
    if _ACRONYM.search(text):
        return False
    try:
        elements = [element for element, _ in parse_adduct(text, 1).atoms]
    except AdductError:
        return False
    return len(elements) > 1 or any(element in _LONE_LOSSES for element in elements)
