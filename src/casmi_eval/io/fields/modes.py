"""Adduct and polarity, settled from whatever a record says of them, and made to agree with its label."""

import re
from functools import lru_cache
from typing import NamedTuple

from casmi_eval.chem.adducts import AdductError, listed_adducts, parse_adduct
from casmi_eval.io import schema
from casmi_eval.io.fields.values import quoted, stated
from casmi_eval.io.schema import BadRecordError, Note, Role

_POSITIVE = re.compile(r"\bpos|^p$|^\+?1(\.0)?$|^(esi|apci|appi|maldi)?\W*\+(ve)?\)?$")
_NEGATIVE = re.compile(r"\bneg|^n$|^-1(\.0)?$|^(esi|apci|appi|maldi)?\W*-(ve)?\)?$")
_OPEN_ADDUCT = re.compile(r"\[?M\s*[+-]\s*\?\]?\d?[+-]?|unk(nown)?\b.*|\[\]|0", re.IGNORECASE)  # SIRIUS: [M+?]+
_SIGNED_ADDUCT = re.compile(r"[+\u2212-]\d?[\s*.]*(\([\d.,+-]+\))?$")

MODE_NAMES = {1: "positive", -1: "negative"}


class Ion(NamedTuple):
    adducts: tuple[str, ...]  # more than one where a record lists them, as A/B
    polarity: int
    doubt: Note | None  # why the stated adduct or charge may not be the one used

    @property
    def adduct(self) -> str | None:
        return self.adducts[0] if self.adducts else None


@lru_cache(maxsize=4096)
def settle_ion(adduct_text: str | None, mode_text: str | None, charge_text: str | None = None, hint: int = 0) -> Ion:
    """Raises `BadRecordError` if nothing gives a polarity, or if adduct, mode and charge contradict each other.

    `hint` is a sign from a lesser place, such as the title or the top of the file. It beats only a `+` charge.
    """
    mode = mode_sign(mode_text or "")
    charge = charge_sign(charge_text or "")
    written = stated(adduct_text or "") or ""
    likely_sign = mode or min(charge, 0) or hint or charge
    adducts, adduct_sign, doubt = _read_adducts(written, likely_sign)
    votes = {f"adduct {written}": adduct_sign, f"IONMODE={mode_text}": mode}
    if adduct_sign and mode:
        charge_yields = True
    elif charge > 0:  # Several exporters write 1+ in both modes.
        is_mode_sure = mode != 0 and mode_text != "-1"  # In R, -1 means unknown.
        is_adduct_sure = adduct_sign != 0 and bool(_SIGNED_ADDUCT.search(written))
        charge_yields = is_mode_sure or is_adduct_sure or hint < 0
    else:
        charge_yields = False
    if not charge_yields:
        votes[f"CHARGE={charge_text}"] = charge
    signs = {sign: words for words, sign in votes.items() if sign}
    if len(signs) > 1:
        raise BadRecordError(schema.POLARITY_CONFLICT, " contradicts ".join(signs.values()) + "; correct one of them")
    polarity = next(iter(signs), hint)
    if not polarity:
        found = [
            f"CHARGE={charge_text}" if charge_text else "no charge",
            f"adduct {quoted(written)}" if written else "no adduct",
            f"IONMODE={mode_text}" if mode_text else "no IONMODE",
        ]
        raise BadRecordError(schema.NO_POLARITY, f"{', '.join(found)}; state the ion mode as positive or negative")
    if not adducts and doubt is None and _is_multiple(charge_text or ""):
        detail = f"CHARGE={charge_text} without an adduct is searched as singly charged; state one, such as [M+2H]2+"
        doubt = Note(schema.MULTIPLE_CHARGE, detail)
    return Ion(adducts, polarity, doubt)


def _read_adducts(written: str, likely_sign: int) -> tuple[tuple[str, ...], int, Note | None]:
    """The names of the adducts in a field, their sign, and what is in doubt."""
    if not written:
        return (), 0, None
    adducts, faults = [], []
    for text in listed_adducts(written):
        try:
            adducts.append(parse_adduct(text, likely_sign or None))
        except AdductError as error:
            faults.append(str(error))
    if not adducts:
        sign = charge_sign(written.rpartition("]")[2]) if "]" in written else 0
        return (), sign, None if _OPEN_ADDUCT.fullmatch(written) else Note(schema.UNKNOWN_ADDUCT, faults[0])
    signs = [1 if adduct.charge > 0 else -1 for adduct in adducts]
    sign = likely_sign if likely_sign in signs else signs[0]
    names = tuple(dict.fromkeys(adduct.name for adduct in adducts if adduct.charge * sign > 0))
    if len(names) == 1 and not faults:
        return names, sign, None
    return names, sign, Note(schema.SEVERAL_ADDUCTS, f"{quoted(written)} is read as {names[0]}; state only one")


def mode_sign(text: str) -> int:
    text = text.strip().lower().replace("_", " ")
    return bool(_POSITIVE.search(text)) - bool(_NEGATIVE.search(text))


def sign_in_polarity_field(text: str) -> int:
    """The sign of values that only a field named `polarity` gives a meaning: R writes 0 for negative, and mzXML `-`."""
    return -1 if text.strip() in ("0", "0.0", "-") else 0


def charge_sign(text: str) -> int:
    """An unsigned charge tells nothing: tools write 1 in either mode."""
    text = text.replace("\u2212", "-")
    if not re.search(r"\d", text):
        return mode_sign(text.strip("*. ")[-8:])
    if re.fullmatch(r"-\d+\+", text):  # A negative number, with the sign that a writer puts after every charge.
        return -1
    return ("+" in text) - ("-" in text)


def _is_multiple(charge_text: str) -> bool:
    """Whether every charge in a text such as `2+` or `2+ and 3+` is above one."""
    sizes = [float(size) for size in re.findall(r"\d+(?:\.\d+)?", charge_text)]
    return bool(sizes) and min(sizes) > 1


def fit_to_precursor(smiles: str, precursor_mz: float, ion: Ion, role: Role) -> tuple[str, Ion]:
    """The part of a salt that was measured, and of several adducts the one that fits. Without a fit, both stay."""
    # The label of a query is its answer, which must not steer the search.
    is_adduct_open = len(ion.adducts) > 1 and role != "queries"
    if "." not in smiles and not is_adduct_open:
        return smiles, ion
    from casmi_eval.chem.measured import measured_part  # RDKit is slow to import, and most files never need it.

    measured = measured_part(smiles, precursor_mz, ion.adducts, ion.polarity)
    if measured is None:
        return smiles, ion
    if is_adduct_open and measured.adduct is not None:
        ion = Ion((measured.adduct,), ion.polarity, None)
    return measured.smiles, ion
