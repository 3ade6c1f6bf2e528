"""The precursor of an mzML scan, from its selected ion and its isolation window."""

from typing import NamedTuple

from casmi_eval.chem.adducts import CARBON_13_SHIFT_DA
from casmi_eval.io.schema import NO_ISOLATION, BadRecordError
from casmi_eval.io.spectra.mzml.terms import Element, Groups, Terms, number_of, terms_in, text_of

THERMO_FILTER = "MS:1000512"
# Data-independent acquisition and its kinds, and "no isolation".
INDEPENDENT_TERMS = frozenset(
    {"MS:1003215", "MS:1003224", "MS:1003225", "MS:1003226", "MS:1003227", "MS:1003228", "MS:1003159"}
)

_SELECTED, _SELECTED_IN_VERSION_1_0 = "MS:1000744", "MS:1000040"
_TARGET, _LOWER_OFFSET, _UPPER_OFFSET = "MS:1000827", "MS:1000828", "MS:1000829"
_LOWER_LIMIT, _UPPER_LIMIT, _WIDTH = "MS:1000794", "MS:1000793", "MS:1000023"
_SCAN_START, _SCAN_END = "MS:1000501", "MS:1000500"
_CHARGE, _PEAK_INTENSITY = "MS:1000041", "MS:1000042"

_SAME_MZ = 0.001
_UNSTATED_REACH_MZ = 1.0
_ISOTOPE_TOLERANCE_MZ = 0.003  # Less than lies between a neutron and a hydrogen atom.
# Instruments isolate a chosen ion in up to some 15 m/z, and fixed windows start at about 5.
_WIDEST_ISOLATION_MZ = 20.0
_WIDE_ISOLATION_MZ = 10.0
_NARROWEST_FIXED_WINDOW_MZ = 5.0


class _Window(NamedTuple):
    target_mz: float  # 0 if unstated
    below_mz: float
    above_mz: float

    @property
    def width_mz(self) -> float:
        return self.below_mz + self.above_mz

    def holds(self, mz: float) -> bool:
        low_mz = self.target_mz - (self.below_mz or _UNSTATED_REACH_MZ)
        high_mz = self.target_mz + (self.above_mz or _UNSTATED_REACH_MZ)
        return low_mz - _SAME_MZ <= mz <= high_mz + _SAME_MZ


def precursor_mz(spectrum: Element, scan_terms: Terms, groups: Groups, *, is_independent_run: bool) -> float | None:
    """Raises `BadRecordError` for a scan that fragments more than one precursor."""
    found = []
    for precursor in list(spectrum.iter("{*}precursor")) or [spectrum]:
        terms = terms_in(precursor, groups)
        window = _window(terms)
        ions = [terms_in(ion, groups) for ion in precursor.iter("{*}selectedIon")] or [terms]
        _check_isolated(window, ions[0], scan_terms, is_independent_run)
        if mz := _isolated_mz(window, ions):
            found.append(mz)
    if found and max(found) - min(found) > _UNSTATED_REACH_MZ:
        listed = ", ".join(f"{mz:g}" for mz in found[:5])
        raise BadRecordError(NO_ISOLATION, f"the scan mixes the fragments of several precursors ({listed})")
    return found[0] if found else None


def _window(terms: Terms) -> _Window:
    target_mz = number_of(terms, _TARGET)
    low_mz, high_mz = number_of(terms, _LOWER_LIMIT), number_of(terms, _UPPER_LIMIT)
    if 0 < low_mz < high_mz:
        target_mz = target_mz or (low_mz + high_mz) / 2
        return _Window(target_mz, target_mz - low_mz, high_mz - target_mz)
    half_width_mz = number_of(terms, _WIDTH) / 2
    below_mz = abs(number_of(terms, _LOWER_OFFSET)) or half_width_mz
    above_mz = abs(number_of(terms, _UPPER_OFFSET)) or half_width_mz
    return _Window(target_mz, below_mz, above_mz)


def _selected_mz(ion: Terms) -> float:
    return number_of(ion, _SELECTED) or number_of(ion, _SELECTED_IN_VERSION_1_0)


def _isolated_mz(window: _Window, ions: list[Terms]) -> float:
    """The selected ion is the more exact, but instruments also put there a lighter ion that they never isolated."""
    for ion in ions:
        mz = _selected_mz(ion)
        if mz > 0 and (window.target_mz <= 0 or window.holds(mz) or _is_monoisotopic_of(ion, window.target_mz)):
            return mz
    return max(window.target_mz, 0.0)


def _is_monoisotopic_of(ion: Terms, target_mz: float) -> bool:
    step_mz = CARBON_13_SHIFT_DA / (abs(number_of(ion, _CHARGE)) or 1)
    return any(abs(_selected_mz(ion) + count * step_mz - target_mz) <= _ISOTOPE_TOLERANCE_MZ for count in (1, 2))


def _check_isolated(window: _Window, ion: Terms, scan_terms: Terms, is_independent_run: bool) -> None:
    middle_mz = window.target_mz or _selected_mz(ion)
    if window.width_mz >= _WIDEST_ISOLATION_MZ or INDEPENDENT_TERMS & scan_terms.keys():
        is_isolated = False
    elif not middle_mz or _was_picked(middle_mz, ion, scan_terms):
        is_isolated = True
    else:
        is_isolated = not (is_independent_run or _is_fixed_window(middle_mz, window.width_mz, scan_terms))
    if not is_isolated:
        width = f"its window is {window.width_mz:g} m/z wide, so " if window.width_mz else ""
        middle = f", and {middle_mz:g} is only the middle of the window" if middle_mz else ""
        raise BadRecordError(
            NO_ISOLATION,
            f"{width}this is all-ion (MSe) or DIA data{middle}; deconvolute it first, as with MS-DIAL or MZmine",
        )


def _was_picked(middle_mz: float, ion: Terms, scan_terms: Terms) -> bool:
    """Whether anything shows that the instrument chose a peak of the survey scan."""
    selected_mz = _selected_mz(ion)
    is_off_centre = selected_mz > 0 and abs(selected_mz - middle_mz) > _SAME_MZ
    is_data_dependent = " d " in text_of(scan_terms, THERMO_FILTER)
    return is_off_centre or is_data_dependent or number_of(ion, _CHARGE) != 0


def _is_fixed_window(middle_mz: float, width_mz: float, scan_terms: Terms) -> bool:
    if not width_mz:  # Converters give an MSe scan the middle of its mass range as a precursor.
        range_middle_mz = (number_of(scan_terms, _SCAN_START) + number_of(scan_terms, _SCAN_END)) / 2
        return abs(middle_mz - range_middle_mz) <= _SAME_MZ
    is_round = abs(middle_mz - round(middle_mz, 1)) < 1e-4
    if is_round or THERMO_FILTER in scan_terms:
        return width_mz >= _NARROWEST_FIXED_WINDOW_MZ
    return width_mz >= _WIDE_ISOLATION_MZ and not number_of(scan_terms, _PEAK_INTENSITY)
