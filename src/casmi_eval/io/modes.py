"""Adduct, polarity and collision energy, settled from whatever a record says of them."""

import re
from functools import lru_cache
from typing import NamedTuple

from casmi_eval.chem.adducts import AdductError, parse_adduct
from casmi_eval.io.schema import NO_POLARITY, POLARITY_CONFLICT, BadRecordError
from casmi_eval.io.values import quoted, stated

_POSITIVE = re.compile(r"\bpos|^p$|^\+?1$|^(esi|apci|appi|maldi)?\W*\+\)?$")
_NEGATIVE = re.compile(r"\bneg|^n$|^-1$|^(esi|apci|appi|maldi)?\W*-\)?$")
_OPEN_ADDUCT = re.compile(r"\[?M\s*[+-]\s*\?\]?\d?[+-]?|unk(nown)?\b.*|\[\]|0", re.IGNORECASE)  # SIRIUS: [M+?]+
_ENERGY = r"\d{1,6}(?:\.\d+)?"
_NCE_REFERENCE_MZ = 500.0

MODE_NAMES = {1: "positive", -1: "negative"}


class Ion(NamedTuple):
    adduct: str | None
    polarity: int
    doubt: str | None  # why a stated adduct or charge could not be used


@lru_cache(maxsize=4096)
def settle_ion(adduct_text: str | None, mode_text: str | None, charge_text: str | None = None) -> Ion:
    """Raises `BadRecordError` if the three give no polarity, or contradict each other."""
    mode = _mode_sign(mode_text or "")
    charge = _charge_sign(charge_text or "")
    written = stated(adduct_text or "")
    name = doubt = None
    adduct_sign = 0
    if written is not None:
        try:
            adduct = parse_adduct(written, mode or charge or None)
            name, adduct_sign = adduct.name, 1 if adduct.charge > 0 else -1
        except AdductError as error:
            adduct_sign = _charge_sign(written.rpartition("]")[2]) if "]" in written else 0
            doubt = None if _OPEN_ADDUCT.fullmatch(written) else str(error)
    votes = {f"adduct {written}": adduct_sign, f"IONMODE={mode_text}": mode}
    if not (adduct_sign and mode):  # Many writers put 1+ on every spectrum, so it yields to the two others.
        votes[f"CHARGE={charge_text}"] = charge
    signs = {sign: words for words, sign in votes.items() if sign}
    if len(signs) > 1:
        raise BadRecordError(POLARITY_CONFLICT, " contradicts ".join(signs.values()) + "; correct one of them")
    if not signs:
        found = [
            f"CHARGE={charge_text}" if charge_text else "no charge",
            f"adduct {quoted(written)}" if written else "no adduct",
            f"IONMODE={mode_text}" if mode_text else "no IONMODE",
        ]
        raise BadRecordError(NO_POLARITY, f"{', '.join(found)}; state the ion mode as positive or negative")
    if name is None and doubt is None and re.fullmatch(r"[+-]?[2-9](\.0)?[+-]?", charge_text or ""):
        doubt = f"CHARGE={charge_text} without an adduct is searched as singly charged; state one, such as [M+2H]2+"
    return Ion(name, next(iter(signs)), doubt)


def _mode_sign(text: str) -> int:
    text = text.strip().lower().replace("_", " ")
    return bool(_POSITIVE.search(text)) - bool(_NEGATIVE.search(text))


def _charge_sign(text: str) -> int:
    """An unsigned charge tells nothing: tools write 1 in either mode."""
    text = text.replace("\u2212", "-")
    if not re.search(r"\d", text):
        return _mode_sign(text.strip("*. ")[-8:])
    if re.fullmatch(r"-\d+\+", text):  # A negative number, with the sign that a writer puts after every charge.
        return -1
    return ("+" in text) - ("-" in text)


def adduct_in_name(name: str) -> str | None:
    """The adduct that GNPS and others append to a compound's name."""
    words = re.split(r"[\s_;|]+", name[-200:].strip())
    for position, word in reversed(list(enumerate(words, 1))):
        # Without brackets only the last word counts, and not a metabolite's number such as M-II.
        if re.match(r"\[\d?M[+\]-]", word) or (position == len(words) and re.match(r"\d?M(\+|-\d?H|-e$|-$)", word)):
            return word.rstrip(",")
    return None


def energies_ev(text: str | None, precursor_mz: float | None) -> list[float] | None:
    """The steps, or the ends of a ramp. A normalised energy becomes eV as NCE x precursor m/z / 500."""
    values, is_normalised = _read_energies(text or "")
    if is_normalised:
        return [round(value * precursor_mz / _NCE_REFERENCE_MZ, 2) for value in values] if precursor_mz else None
    return list(values) or None


@lru_cache(maxsize=4096)
def _read_energies(text: str) -> tuple[tuple[float, ...], bool]:
    text = re.sub(r"^(\d+),(\d)(?!\d|,)", r"\1.\2", text[:200].lower())  # 20,5 is one energy, and 20,50 two.
    is_normalised = bool(re.search(r"%|\bnce|nce\b|hcd|nominal|normali[sz]ed", text))
    in_volts = re.findall(rf"({_ENERGY})\s*e?v\b", text)
    if is_normalised and in_volts:  # NIST gives both: NCE=35% 25eV
        return tuple(map(float, in_volts)), False
    scale = 1000 if re.search(r"\d\s*ke?v\b", text) else 1
    return tuple(float(number) * scale for number in re.findall(_ENERGY, text)), is_normalised
