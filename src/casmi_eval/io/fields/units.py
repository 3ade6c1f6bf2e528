"""Collision energies and retention times, as people and tools write them, with or without a unit."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from casmi_eval.io.fields.values import quoted, stated
from casmi_eval.io.schema import BAD_RETENTION_TIME, UNSURE_TIME_UNIT, BadRecordError, Note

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
    **dict.fromkeys(("rtinseconds", "retentiontimes", "retentiontimesec", "rts", "rtsec", "rtime", "rtseconds"), 1.0),
    **dict.fromkeys(("rtinminutes", "retentiontimemin", "rtmin", "averagertmin", "rtminutes"), 60.0),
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


class WrittenTime(NamedTuple):
    value: float  # above 0
    seconds_per_unit: float | None  # None where neither key nor value states a unit

    def in_seconds(self, seconds_per_bare_unit: float | None) -> float | None:
        factor = self.seconds_per_unit or seconds_per_bare_unit
        return None if factor is None else round(self.value * factor, 6)


def written_time(key: str, text: str) -> WrittenTime | None:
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
    return WrittenTime(value, _SECONDS_PER_WRITTEN_UNIT.get(found["unit"]) or SECONDS_PER_UNIT[key])


@dataclass
class BareTimes:
    """The range of a file's retention times that state no unit. It settles one unit for all of them."""

    shortest: float = math.inf
    longest: float = 0.0
    are_usually_minutes: bool = False  # by the custom of their format

    def add(self, time: WrittenTime | None, *, is_usually_minutes: bool = False) -> None:
        if time is not None and time.seconds_per_unit is None:
            self.shortest, self.longest = min(self.shortest, time.value), max(self.longest, time.value)
            self.are_usually_minutes |= is_usually_minutes

    @property
    def seconds_per_unit(self) -> float:
        if self.longest > _LONGEST_RUN_MINUTES:
            return 1.0
        return 60.0 if self.are_usually_minutes or self.shortest <= _MOST_BARE_MINUTES else 1.0

    @property
    def doubt(self) -> Note | None:
        """Where a long run in minutes and a short one in seconds would both have such times."""
        if self.are_usually_minutes or not _MOST_BARE_MINUTES < self.longest <= _LONGEST_RUN_MINUTES:
            return None
        unit = "seconds" if self.seconds_per_unit == 1 else "minutes"
        detail = f"{self.shortest:g} to {self.longest:g} were read as {unit}; name the field RTINSECONDS or RTINMINUTES"
        return Note(UNSURE_TIME_UNIT, detail)
