"""Retention times, with or without a unit."""

import re

# By the key of a field or column, best first. None is for those that tools fill with either unit.
SECONDS_PER_UNIT = {
    **dict.fromkeys(("rtinseconds", "retentiontimes", "retentiontimesec", "rts", "rtsec", "rtime"), 1.0),
    **dict.fromkeys(("rtinminutes", "retentiontimemin", "rtmin", "averagertmin"), 60.0),
    **dict.fromkeys(("retentiontime", "rt"), None),
}
# Few runs last longer in minutes, and few compounds elute sooner in seconds.
_MOST_BARE_MINUTES = 30.0
_TIME = re.compile(r"(?:pt)?(?P<value>\d+(?:[.,]\d+)?)(?:\s*-\s*[\d.,]+)?\s*\(?(?P<unit>[ms])?")


def retention_time_s(key: str, text: str) -> float | None:
    """The time in a field, or the start of its range. Tools write 0 and -1 for none."""
    found = _TIME.match(text.strip().lower())
    if found is None:
        return None
    value = float(found["value"].replace(",", "."))
    seconds_per_unit = {"m": 60.0, "s": 1.0}.get(found["unit"]) or SECONDS_PER_UNIT[key]
    if seconds_per_unit is None:
        seconds_per_unit = 60.0 if value <= _MOST_BARE_MINUTES else 1.0
    return value * seconds_per_unit or None
