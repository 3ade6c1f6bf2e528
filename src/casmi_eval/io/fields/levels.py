"""Whether a record is an MS/MS spectrum, by its stated level, its ion source or its peaks."""

import re
from functools import lru_cache

import numpy as np

from casmi_eval.io import schema
from casmi_eval.io.fields import keys
from casmi_eval.io.fields.titles import level_in_title
from casmi_eval.io.schema import BadRecordError
from casmi_eval.io.spectra.record import Record

TANDEM_LEVEL = 2

_LEVEL = re.compile(r"(?:ms ?)?([1-9]\d?)(?:\.0)?")
_NAMED_LEVELS = {
    **dict.fromkeys(("ms", "correlated ms", "correlated_ms", "full scan", "survey"), 1),
    **dict.fromkeys(("ms/ms", "msms"), TANDEM_LEVEL),
}
_ION_SOURCE_KEYS = (
    *keys.INSTRUMENT_KEYS, "ionization", "ionisation", "ionsource", "ionizationtype", "ionizationmethod",
    "ionizationmode", "ionmode", "spectrumtype",
)  # fmt: skip
_ELECTRON_IONISATION = re.compile(r"(?<![a-z\d])EI(MS)?(?![a-z\d])|electron[ _-](impact|ioni[sz]ation)", re.IGNORECASE)
_EI_IN_TITLE = re.compile(r"; (GC-)?EI-\w+; MS")
_TANDEM_ANALYSER = re.compile(r"QQ|Q-?TOF|MS/MS|tandem", re.IGNORECASE)
_GAS_CHROMATOGRAPH = re.compile(r"(?<![A-Za-z])GC")
_RETENTION_INDEX_KEYS = ("retentionindex", "ri", "kovatsrti", "kovatsri", "kovatsindex")
_ABOVE_ZERO = re.compile(r"(?!-).*[1-9]")
_USUAL_EI_ENERGY = re.compile(r"70(\.0+)? ?(ev)?", re.IGNORECASE)
_PRECURSOR_REACH_DA = 0.5
_ABOVE_NOISE_SHARE = 0.03  # of the base peak


def wanted_level(record: Record) -> int | None:
    """2, or None if the record states no level. Raises for a record that is to be left out."""
    if "deprecated" in record.fields:
        raise BadRecordError(schema.DEPRECATED)
    level = level_of(record)
    if _is_electron_ionisation(record, level):
        raise BadRecordError(schema.ELECTRON_IONISATION)
    if level not in (None, TANDEM_LEVEL):
        raise BadRecordError(schema.NOT_MS2, f"MS{level}")
    return level


def level_of(record: Record) -> int | None:
    """As a field states it, or else the title."""
    for key in keys.LEVEL_KEYS:
        if (text := record.fields.get(key)) and (level := _level_in(text)):
            return level
    return level_in_title(record.get(keys.NAME_KEYS) or "")


@lru_cache(maxsize=256)
def _level_in(text: str) -> int | None:
    found = _LEVEL.fullmatch(text.lower())
    return int(found[1]) if found else _NAMED_LEVELS.get(text.lower())


@lru_cache(maxsize=1024)
def names_electron_ionisation(text: str) -> bool:
    return _ELECTRON_IONISATION.search(text) is not None


def names_tandem_analyser(text: str) -> bool:
    return _TANDEM_ANALYSER.search(text) is not None


def _is_electron_ionisation(record: Record, level: int | None) -> bool:
    """Exporters give such spectra a level of 2 and a precursor, so that tools for MS/MS accept them."""
    sources = [record.fields[key] for key in _ION_SOURCE_KEYS if key in record.fields]
    if any(map(names_electron_ionisation, sources)) or _EI_IN_TITLE.search(record.get(keys.NAME_KEYS) or ""):
        return not (level == TANDEM_LEVEL and _has_precursor(record) and any(map(names_tandem_analyser, sources)))
    has_index = _is_above_zero(record.get(_RETENTION_INDEX_KEYS))
    if _is_above_zero(record.get(("quantmass",))):  # MS-DIAL's, in GC-MS projects
        return has_index or "retentionindex" in record.fields or not _has_precursor(record)
    if level is not None or record.get(keys.ADDUCT_KEYS) or _has_precursor(record):
        return False
    has_usual_energy = _USUAL_EI_ENERGY.fullmatch(record.get(keys.ENERGY_KEYS) or "") is not None
    is_esi = any("ESI" in source for source in sources)
    return has_index or any(map(_GAS_CHROMATOGRAPH.search, sources)) or (has_usual_energy and not is_esi)


def _has_precursor(record: Record) -> bool:
    return _is_above_zero(record.get(keys.PRECURSOR_KEYS))


def _is_above_zero(text: str | None) -> bool:
    return text is not None and _ABOVE_ZERO.match(text) is not None


def looks_like_survey_scan(mzs: np.ndarray, intensities: np.ndarray, precursor_mz: float) -> bool:
    """Whether the peaks hold isotopes or other ions above the precursor, or else no fragment."""
    if not len(mzs) or len(mzs) != len(intensities):
        return False
    is_heavier = mzs > precursor_mz + _PRECURSOR_REACH_DA
    is_clear = intensities >= _ABOVE_NOISE_SHARE * intensities.max()
    has_fragment = (mzs < precursor_mz - _PRECURSOR_REACH_DA).any()
    return bool((is_heavier & is_clear).any() or not has_fragment)
