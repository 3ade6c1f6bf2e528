"""What no single record can tell: a file's unit of time, and which of its blocks without a level are MS1."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from casmi_eval.io.fields import keys
from casmi_eval.io.fields.levels import TANDEM_LEVEL, level_of, looks_like_survey_scan
from casmi_eval.io.fields.units import BareTimes, WrittenTime
from casmi_eval.io.schema import BadRecordError
from casmi_eval.io.spectra.record import Record
from casmi_eval.support.errors import InputError

Files = Iterable[tuple[str, Iterable[Record]]]  # each file's name and records
_Ion = tuple[str, str, float]  # the kind of an id, the id, and the rounded precursor m/z


@dataclass
class _FileFacts:
    times: BareTimes = field(default_factory=BareTimes)
    tandem_ions: set[_Ion] = field(default_factory=set)  # of the records that state level 2


class Survey:
    """Reads the input a second time, without its peaks, but only once a record needs it. So files still stream."""

    def __init__(self, read_again: Callable[[], Files]) -> None:
        self._read_again = read_again

    @cached_property
    def _facts(self) -> dict[str, _FileFacts]:
        facts: defaultdict[str, _FileFacts] = defaultdict(_FileFacts)
        with suppress(InputError):  # The first reading raises it, after the records that are sound.
            for name, records in self._read_again():
                for record in records:
                    _add(record, facts[name])
        # A folder may have a file for each feature. Their times then settle one unit together.
        pooled = BareTimes()
        for file in facts.values():
            if file.times.shortest == file.times.longest:
                pooled.add(WrittenTime(file.times.longest, None), is_usually_minutes=file.times.are_usually_minutes)
                file.times = pooled
        return facts

    def bare_times(self, file: str) -> BareTimes:
        return self._facts[file].times

    def is_ms1_block(self, record: Record, file: str, *, goes_by_name: bool) -> bool:
        """For a record without a level: whether it is a survey scan, beside the MS2 block of the same ion."""
        ions = _ions_of(record, goes_by_name=goes_by_name)
        if not ions or self._facts[file].tandem_ions.isdisjoint(ions):
            return False
        _, _, precursor_mz = ions[0]
        return looks_like_survey_scan(*record.peaks(), precursor_mz)


def _add(record: Record, facts: _FileFacts) -> None:
    with suppress(BadRecordError):
        facts.times.add(keys.retention_time_of(record), is_usually_minutes=record.time_is_usually_minutes)
    if level_of(record) == TANDEM_LEVEL:
        facts.tandem_ions.update(_ions_of(record, goes_by_name=True))


def _ions_of(record: Record, *, goes_by_name: bool) -> list[_Ion]:
    """The record's ion under its feature's or molecule's id, or else under its scan and its name."""
    if feature_id := keys.feature_id_of(record) or record.get(("moleculeid",)):
        ids: dict[str, str | None] = {"feature": feature_id}
    else:
        ids = {"scan": record.get(("scans",)), "name": keys.name_of(record) if goes_by_name else None}
    if not any(ids.values()):
        return []
    try:
        precursor_mz = keys.precursor_mz_of(record)
    except BadRecordError:
        return []
    return [(kind, text, round(precursor_mz, 2)) for kind, text in ids.items() if text and precursor_mz]
