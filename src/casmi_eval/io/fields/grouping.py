"""Which query spectra belong to one molecule."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from casmi_eval.io.fields.ids import normal_id
from casmi_eval.io.fields.keys import (
    COMPOUND_ID_KEYS,
    NAME_KEYS,
    SPECTRUM_ID_KEYS,
    feature_id_of,
    name_of,
    spectrum_id_of,
)
from casmi_eval.io.fields.one_molecule import NOMINAL_TOLERANCE_DA, Molecule, Sighting
from casmi_eval.io.fields.titles import plain_name
from casmi_eval.io.fields.values import key_of
from casmi_eval.io.spectra.record import Record

_NO_NAME = re.compile(
    r"(unknown|unnamed|untitled|no ?(name|title)|unidentified|unannotated)([ _](compound|feature))?"
    r"|spectrum|compound|feature|ms2|ms/?ms"
    r"|msLevel \d+; retentionTime .*"  # what R's Spectra and MSnbase write for want of a title
    r"|(w/o MS2|no MS2|low score):.*",  # MS-DIAL's suggestions, by mass alone
    re.IGNORECASE,
)
# A name that more molecules share is the title of a sample, whose spectra would fit as adducts by chance.
_MOST_NAMESAKES = 3


def is_compound_name(name: str | None) -> bool:
    return name is not None and not _NO_NAME.fullmatch(name)


class Origin(NamedTuple):
    """The file that records come from."""

    name: str  # as messages show it
    stem: str
    prefix: str = ""  # keeps apart the feature and scan numbers of different files
    unit: str = "line"  # what a record's `line` counts


class Grouping:
    """Gives each spectrum its molecule's id.

    The user gives it in the field `group_by`, by default the molecule id. Otherwise it is our guess: the feature id,
    else the name and the compound id, among spectra that can be one molecule's. A spectrum with none of them is a
    molecule of its own. The scans of one chromatographic peak all get the id of the first.
    """

    def __init__(self, group_by: str | None) -> None:
        self._key = None if group_by is None else key_of(group_by)
        self._namesakes: dict[tuple[str, str | None], _Namesakes] = {}  # by name and compound id
        self._n_named: Counter[str] = Counter()
        self._taken: set[str] = set()
        self._last_compound: tuple[str, int | None] | None = None
        self._last_own_id = ""
        self._ids_of_peaks: dict[tuple[str, int], str] = {}  # by file and first scan

    def given_id(self, record: Record, origin: Origin) -> str | None:
        if self._key == "file":
            return normal_id(origin.stem) or origin.stem
        key = self._key or "moleculeid"
        aliases = {"name": NAME_KEYS, "spectrumid": SPECTRUM_ID_KEYS}.get(key, ())
        texts = (record.fields[each] for each in (key, *aliases) if each in record.fields)
        ids = (normal_id(plain_name(text) if key == "name" else text) for text in texts)
        molecule_id = next(filter(None, ids), None)
        if molecule_id is not None:
            self._taken.add(molecule_id)
        return molecule_id

    def feature_id(self, record: Record, origin: Origin, sighting: Sighting | None) -> str | None:
        feature = feature_id_of(record)
        if feature is None:
            return None
        return self._among_namesakes(origin.prefix + feature, None, sighting, may_be_nominal=True)

    def derived_id(self, record: Record, origin: Origin, number: int, sighting: Sighting | None) -> str:
        """An id for a spectrum that has neither a given one nor a feature's."""
        if record.scan is None:
            return self._own_id(record, origin, number, sighting)
        peak = (origin.name, record.scan.first_of_peak)
        if peak not in self._ids_of_peaks:
            self._ids_of_peaks[peak] = self._own_id(record, origin, number, sighting)
        return self._ids_of_peaks[peak]

    def _own_id(self, record: Record, origin: Origin, number: int, sighting: Sighting | None) -> str:
        name, compound_id = normal_id(name_of(record)), normal_id(record.get(COMPOUND_ID_KEYS))
        if name is not None and is_compound_name(name):
            return self._among_namesakes(name, compound_id, sighting, may_be_nominal=False)
        if compound_id is not None:
            return self._among_namesakes(origin.prefix + compound_id, compound_id, sighting, may_be_nominal=True)
        compound = (origin.name, record.compound_line)
        if record.compound_line is None or compound != self._last_compound:
            own = origin.prefix + (normal_id(spectrum_id_of(record)) or f"spectrum_{number}")
            self._last_compound, self._last_own_id = compound, self._unused(own, number)
        return self._last_own_id

    def _among_namesakes(
        self, name: str, compound_id: str | None, sighting: Sighting | None, *, may_be_nominal: bool
    ) -> str:
        if (name, compound_id) not in self._namesakes:
            self._n_named[name] += 1
            self._namesakes[name, compound_id] = _Namesakes(self._unused(name, max(2, self._n_named[name])))
        namesakes = self._namesakes[name, compound_id]
        if sighting is None:
            return namesakes.first_id
        for molecule in namesakes.near(sighting):
            if molecule.take(sighting, may_guess_adducts=namesakes.are_few, may_be_nominal=may_be_nominal):
                return molecule.molecule_id
        count = len(namesakes.molecules)
        molecule_id = self._unused(name, count + 1) if count else namesakes.first_id
        namesakes.add(Molecule(molecule_id, sighting))
        return molecule_id

    def _unused(self, name: str, number: int) -> str:
        """`name`, or if that is taken, the first free `name#number` from `number` on."""
        molecule_id = name
        while molecule_id in self._taken:
            molecule_id = f"{name}#{number}"
            number += 1
        self._taken.add(molecule_id)
        return molecule_id


class _Namesakes:
    """The molecules that share a name or feature id, found by mass because one title may stand on a whole run."""

    def __init__(self, first_id: str) -> None:
        self.first_id = first_id
        self.molecules: list[Molecule] = []
        self._by_step: defaultdict[int, list[int]] = defaultdict(list)

    @property
    def are_few(self) -> bool:
        return len(self.molecules) <= _MOST_NAMESAKES

    def add(self, molecule: Molecule) -> None:
        for step in _steps(molecule.first):
            self._by_step[step].append(len(self.molecules))
        self.molecules.append(molecule)

    def near(self, sighting: Sighting) -> list[Molecule]:
        """Those that the spectrum may belong to, with the nearest precursor first."""
        molecules = self.molecules
        if not self.are_few:
            steps = {step + offset for step in _steps(sighting) for offset in (-1, 0, 1)}
            positions = {position for step in steps for position in self._by_step.get(step, ())}
            molecules = [molecules[position] for position in sorted(positions)]
        return sorted(molecules, key=lambda molecule: abs(molecule.first.precursor_mz - sighting.precursor_mz))


def _steps(sighting: Sighting) -> set[int]:
    masses_da = sighting.masses_da if sighting.adduct else []
    return {int(value // NOMINAL_TOLERANCE_DA) for value in (sighting.precursor_mz, *masses_da)}
