"""Retention times, with or without a unit."""

import re

from casmi_eval.io.fields.values import quoted, stated
from casmi_eval.io.schema import BAD_RETENTION_TIME, BadRecordError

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
