"""Which query spectra belong to one molecule."""

import re

from casmi_eval.io.record import Record
from casmi_eval.io.values import key_of

NAME_KEYS = ("name", "compoundname", "title")
SPECTRUM_ID_KEYS = ("spectrumid", "accession", "db", "nist", "id", "usi", "scans", "scannumber")
_FEATURE_KEYS = ("featureid", "alignmentid")
_NO_NAME = re.compile(r"(unknown|unnamed|untitled|no ?name|unidentified)( (compound|feature))?", re.IGNORECASE)
_MASS_STEP_DA = 0.025


class Grouping:
    """Gives each spectrum its molecule's id.

    That is the field `group_by`. By default it is the molecule id, else the feature id, else the name among spectra
    of one mass. A spectrum with none of them is a molecule of its own.
    """

    def __init__(self, group_by: str | None) -> None:
        self._key = None if group_by is None else key_of(group_by)
        self._ids_by_mass: dict[str, dict[int, str]] = {}
        self._taken: set[str] = set()

    def stated_id(self, record: Record, file_stem: str, prefix: str) -> str | None:
        """The id that a field gives. `prefix` keeps apart the numbers of different files."""
        if self._key is not None:
            aliases = {"name": NAME_KEYS, "spectrumid": SPECTRUM_ID_KEYS}.get(self._key, ())
            return file_stem if self._key == "file" else _as_typed(record, (self._key, *aliases))
        feature = record.get(_FEATURE_KEYS)
        return record.fields.get("moleculeid") or (None if feature in (None, "-1") else f"{prefix}{feature}")

    def derived_id(self, record: Record, number: int, mass: float | None, prefix: str) -> str | None:
        """An id for a spectrum that states none. `mass` is its neutral mass or else its precursor's."""
        if self._key is not None:
            return None
        name = record.get(NAME_KEYS)
        if name is None or _NO_NAME.fullmatch(name):
            own = prefix + (spectrum_id(record) or f"spectrum_{number}")
            own = f"{own}#{number}" if own in self._taken else own
            self._taken.add(own)
            return own
        # A title such as "sample 1" may stand on every spectrum, so a name holds only while the mass agrees.
        if mass is None:
            return name
        ids = self._ids_by_mass.setdefault(name, {})
        step = round(mass / _MASS_STEP_DA)
        known = next((ids[near] for near in (step, step - 1, step + 1) if near in ids), None)
        return known or ids.setdefault(step, f"{name}#{len(ids) + 1}" if ids else name)


def spectrum_id(record: Record) -> str | None:
    found = _as_typed(record, SPECTRUM_ID_KEYS)
    return None if found == "-1" else found


def _as_typed(record: Record, keys: tuple[str, ...]) -> str | None:
    return next((record.fields[key] for key in keys if key in record.fields), None)
