"""SIRIUS's `.ms` format: `>key value` lines on a compound, and then its spectra."""

import re
from collections.abc import Iterator

from casmi_eval.io.fields.values import key_of
from casmi_eval.io.files.members import Member
from casmi_eval.io.spectra.record import TextRecord

SIGNS = re.compile(r"^[ \t]*>(compound|parentmass)[ \t]+\S|^>(ms2|ms2peaks|collision)\b", re.MULTILINE | re.IGNORECASE)

_OUR_NAMES = {
    "compound": "name",
    "parentmass": "precursor m/z",
    "ionization": "adduct",
    "ionisation": "adduct",
    "instrumentation": "instrument",
    "rt": "rt in seconds",
    "retention": "rt in seconds",
}
_MS1_KEYS = ("ms1", "ms1peaks", "ms1merged")
_MS2_KEYS = ("ms2", "ms2peaks", "ms2merged", "collision", "collisionenergy", "energy")
_OPTION = re.compile(r">\s*(\S*)\s*(.*)")


def read_sirius(member: Member) -> Iterator[TextRecord]:
    compound: _Compound | None = None
    for number, raw in enumerate(member.lines(), 1):
        line = raw.strip()
        if not line or line[0] == "#":
            continue
        option = _OPTION.fullmatch(line)
        key = key_of(option[1]) if option else ""
        if compound is not None and key == "compound":
            yield from compound.records()
            compound = None
        compound = compound or _Compound(number)
        if option:
            compound.add_option(number, key, option[2])
        else:
            compound.add_line(number, line)
    if compound is not None:
        yield from compound.records()


class _Compound:
    def __init__(self, line: int) -> None:
        self._header = TextRecord(line, has_sure_charge=True)
        self._spectra: list[TextRecord] = []

    def add_option(self, number: int, key: str, value: str) -> None:
        if key in _MS1_KEYS:
            self._spectrum_for(number, level="1")
        elif key in _MS2_KEYS:
            self._spectrum_for(number, level="2", energy=value).add("collision energy", value)
        elif key == "charge" and value.isdecimal():  # SIRIUS's own rule: 1 is positive, and -1 negative.
            self._header.add(key, f"{value}+")
        else:
            self._header.add(_OUR_NAMES.get(key, key), value)

    def add_line(self, number: int, line: str) -> None:
        if self._spectra:
            self._spectra[-1].add_other_line(number, line)
        else:
            self._header.fail(
                "unreadable line", f"line {number} is no >field, and stands above >ms1, >ms2 or >collision"
            )

    def _spectrum_for(self, number: int, level: str, energy: str = "") -> TextRecord:
        """A new spectrum, unless the last is still being introduced, as by `>ms2` and then `>collision 20`."""
        last = self._spectra[-1] if self._spectra else None
        if last is not None and not last.peak_lines and last.fields["mslevel"] == level:
            is_second_energy = energy and "collisionenergy" in last.fields
            if not is_second_energy:
                return last
        spectrum = TextRecord(number, compound_line=self._header.line, one_peak_per_line=False, has_sure_charge=True)
        spectrum.add("ms level", level)
        self._spectra.append(spectrum)
        return spectrum

    def records(self) -> Iterator[TextRecord]:
        """A compound without MS2 still gives a record, with no peaks, so that it is not lost."""
        for spectrum in self._spectra:
            for key, value in self._header.fields.items():
                spectrum.add(key, value)
            spectrum.fault = spectrum.fault or self._header.fault
            yield spectrum
        if not any(spectrum.fields["mslevel"] == "2" for spectrum in self._spectra):
            yield self._header
