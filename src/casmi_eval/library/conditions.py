"""How each spectrum was measured. Instruments are reduced to the few families whose spectra look alike."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.library.peaks import per_distinct
from casmi_eval.support.arrays import Array

FAMILIES = ("QTOF", "Orbitrap", "unit resolution", "other", "unstated")

# An analyser that is named on its own, as in "LTQ Orbitrap Velos, radial ejection linear ion trap".
_ION_TRAP_TERM = re.compile(r"((axial|radial) ejection )?(linear |quadrupole )?ion ?trap|it-?ms")
_FOURIER_TERM = re.compile(r"orbitrap|fourier transform.*|ft-?ms")

# The first that fits holds. A short word is bounded, since "micro" holds "icr", and "infusion" "fusion".
_PATTERNS = (
    ("Orbitrap", r"astral|asymmetric track"),  # A time-of-flight analyser, but behind an Orbitrap's collision cell.
    ("QTOF", r"tof|time.of.flight|maxis|(?<!electron )impact|synapt|xevo.?(g|mrt)|\bcompact\b(?! mass)"),
    ("QTOF", r"qstar|\bvion\b|\btims|select series|cyclic ims|\bx500|\blct\b|lcms-?90[35]0|\bg?65[2-6]\d"),
    ("Orbitrap", r"orbi|exactive|exploris|lumos|eclipse|ascend|excedion|tribrid|\bi[dq]-?x|(?<![a-z])fusion|\bqe"),
    (
        "Orbitrap",
        r"fourier|cyclotron|solarix|scimax|\bapex|(?<![a-z])(q|q?it|lit|ltq|esi)?(ft|icr)(icr)?(ms)?(?![a-z])",
    ),
    (
        "unit resolution",
        r"qq|trap|quad|ltq|lcq|lxq|\b[ql]?it(ms)?\b|\bq\b|\btsq|(\b|xevo)tq|\b(sqd?|qda|isq|dsq|msd)\b",
    ),
    ("Orbitrap", r"\bhcd\b"),  # NIST's name for the type, and GNPS's "HCD; Velos"
    (
        "unit resolution",
        r"quattro|\bapi ?\d{3}|velos|stellar|amazon|esquire|\bhct|evoq|lcms-?(20|80)\d\d|\bg?64[1-9]\d",
    ),
)


def instrument_family(name: str | None) -> str:
    if not name:
        return "unstated"
    text = name.lower().replace("_", " ")
    family = next((family for family, pattern in _PATTERNS if re.search(pattern, text)), "other")
    if family == "Orbitrap" and _is_ion_trap_scan(text):
        return "unit resolution"
    return family


def _is_ion_trap_scan(text: str) -> bool:
    """Whether a hybrid instrument recorded the scan in its ion trap."""
    terms = [term.strip() for term in re.split(r"[,;()]", text)]
    return any(map(_ION_TRAP_TERM.fullmatch, terms)) and not any(map(_FOURIER_TERM.fullmatch, terms[1:]))


class Conditions(NamedTuple):
    """A value for each spectrum."""

    adduct: Array  # "" if unstated
    instrument: Array  # its place in `FAMILIES`
    energy_ev: Array  # NaN if unstated

    def take(self, rows: Array) -> "Conditions":
        return Conditions(self.adduct[rows], self.instrument[rows], self.energy_ev[rows])


def conditions(table: pa.Table) -> pa.Table:
    """`adduct` ("" if unstated), `instrument` (its place in `FAMILIES`) and mean `energy_ev`, from `schema.SPECTRA`."""
    names, codes = per_distinct(table["instrument"])
    families = np.array([FAMILIES.index(instrument_family(name)) for name in names], np.int8)
    energies = table["collision_energy_ev"].combine_chunks()
    owners = pc.list_parent_indices(energies).to_numpy()
    total_ev = np.bincount(owners, np.abs(energies.flatten().to_numpy(zero_copy_only=False)), len(table))
    with np.errstate(invalid="ignore"):
        energy_ev = (total_ev / np.bincount(owners, minlength=len(table))).astype(np.float32)
    return pa.table({"adduct": table["adduct"].fill_null(""), "instrument": families[codes], "energy_ev": energy_ev})
