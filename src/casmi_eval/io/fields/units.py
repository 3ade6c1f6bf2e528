"""Collision energies and retention times, as people and tools write them, with or without a unit."""

import re
from functools import lru_cache

from casmi_eval.io.fields.values import quoted, stated
from casmi_eval.io.schema import BAD_RETENTION_TIME, BadRecordError

_NCE_REFERENCE_MZ = 500.0
_MAX_CHARACTERS = 200
_ENERGY = r"\d{1,6}(?:\.\d+)?(?:e\+0?\d)?"
_NORMALISED = re.compile(r"%|(?<![a-z])nce|hcd|nominal|normali[sz]ed")
# Numbers that are no energy: "scaled 80 (m/z=200)", "35 (MS2)", "20 eV, N2".
_OTHER_NUMBER = re.compile(
    rf"\b(m/?z|z|charge|r|res|resolution)\s*[=:]?\s*{_ENERGY}(\s*-\s*{_ENERGY})?|\b(ms\^?\d|n2|q[0-3])\b"
)
# 20,5 and 35,00 are one energy each, but 20,50 is two, and 0,5,10 three.
_DECIMAL_COMMA = re.compile(r"(?<![\d.])(?<!\d,)(\d+),(\d|0\d+|\d{4,})(?!\d|[.,]\d)")
_RAMP = re.compile(r"ramp\D*\d+([.,]\d+)?\s*(e?v|%)?\s*(-|->|to)\s*\d+([.,]\d+)?\D*")
# 35 +/- 15, which SCIEX writes as CE 35, CES 15.
_SPREAD = re.compile(rf"({_ENERGY})\s*(?:e?v)?\s*(?:\u00b1|\+/?-|[,;(]?\s*ces\s*[=:]?)\s*({_ENERGY})")


def energies_ev(text: str | None, precursor_mz: float | None) -> list[float] | None:
    """The steps, or the ends of a ramp. A normalised energy becomes eV as NCE x precursor m/z / 500."""
    values, is_normalised = _read_energies(text or "")
    if not is_normalised:
        return list(values) or None
    if not precursor_mz:
        return None
    return [round(value * precursor_mz / _NCE_REFERENCE_MZ, 2) for value in values] or None


@lru_cache(maxsize=4096)
def _read_energies(text: str) -> tuple[tuple[float, ...], bool]:
    """The numbers, and whether they are normalised."""
    text = _OTHER_NUMBER.sub(" ", text[:_MAX_CHARACTERS].lower()).strip()
    # A ramp has two ends, so any comma in it is a decimal mark.
    text = text.replace(",", ".") if _RAMP.fullmatch(text) else _DECIMAL_COMMA.sub(r"\1.\2", text)
    is_normalised = bool(_NORMALISED.search(text))
    if spread := _SPREAD.search(text):
        middle, reach = float(spread[1]), float(spread[2])
        return (max(0.0, middle - reach), middle + reach), is_normalised
    in_volts = re.findall(rf"({_ENERGY})\s*e?v\b", text)
    if is_normalised and in_volts:  # NIST gives both: NCE=35% 25eV
        return tuple(map(float, in_volts)), False
    scale = 1000 if re.search(r"\d\s*ke?v\b", text) else 1
    return tuple(float(number) * scale for number in re.findall(_ENERGY, text)), is_normalised


# By the key of a field or column, best first. None is for those that tools fill with either unit.
SECONDS_PER_UNIT = {
    **dict.fromkeys(("rtinseconds", "retentiontimes", "retentiontimesec", "rts", "rtsec", "rtime"), 1.0),
    **dict.fromkeys(("rtinminutes", "retentiontimemin", "rtmin", "averagertmin"), 60.0),
    **dict.fromkeys(("retentiontime", "rt"), None),
}
_SECONDS_PER_WRITTEN_UNIT = {
    **dict.fromkeys(("ms", "millisecond"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hour", "hours"), 3600.0),
}
# Few runs last longer in minutes, and few compounds elute sooner in seconds.
_MOST_BARE_MINUTES = 30.0
_LONGEST_RUN_MINUTES = 120.0
_NUMBER = r"(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[+-]?\d{1,2})?"
_TIME = re.compile(rf"(?:pt)?(?P<value>-?{_NUMBER})(?:\s*-\s*{_NUMBER})?(?![\d.,:])\s*\(?(?P<unit>[a-z]*+)(?!\d)")


def retention_time_s(key: str, text: str) -> float | None:
    """The time in a field, or the start of its range. Tools write 0 and -1 for none. Raises if it is unreadable."""
    plain = stated(text)
    if plain is None or plain.lower().startswith("n/a"):
        return None
    found = _TIME.match(plain.lower())
    if found is None or (found["unit"] and found["unit"] not in _SECONDS_PER_WRITTEN_UNIT):
        raise BadRecordError(BAD_RETENTION_TIME, f"{quoted(text)} is no time such as '2.5 min' or '150 s'")
    value = float(found["value"].replace(",", "."))
    if value <= 0:
        return None
    seconds_per_unit = _SECONDS_PER_WRITTEN_UNIT.get(found["unit"]) or SECONDS_PER_UNIT[key]
    if seconds_per_unit is None:
        seconds_per_unit = 60.0 if value <= _MOST_BARE_MINUTES else 1.0
    return round(value * seconds_per_unit, 6)


def with_minutes(text: str) -> str:
    """The value of a field that is in minutes by convention. A number that no run could reach is left as it is."""
    number = text.strip()
    is_minutes = re.fullmatch(_NUMBER, number) and float(number.replace(",", ".")) <= _LONGEST_RUN_MINUTES
    return f"{number} min" if is_minutes else text
