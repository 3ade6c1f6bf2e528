"""Free-text instrument names, reduced to the few families whose spectra look alike."""

import re

FAMILIES = ("QTOF", "Orbitrap", "unit resolution", "other", "unstated")
_PATTERNS = {
    "QTOF": r"tof|maxis|impact|synapt|xevo g|compact",
    "Orbitrap": r"orbi|exactive|exploris|lumos|astral|id-?x|fusion|ft|icr|\bqe",
    "unit resolution": r"qq|trap|quad|ltq|lcq|\bq?it\b|\bq\b|\btsq",
}


def instrument_family(name: str | None) -> str:
    if not name:
        return "unstated"
    return next((family for family, pattern in _PATTERNS.items() if re.search(pattern, name.lower())), "other")
