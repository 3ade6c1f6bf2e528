"""Which scans of a run repeat one precursor within one chromatographic peak."""

from dataclasses import dataclass

import numpy as np

from casmi_eval.io.fields.isotopes import mz_tolerance
from casmi_eval.io.fields.one_molecule import RETENTION_TOLERANCE_S
from casmi_eval.io.spectra.record import Peaks

_LONGEST_UNSEEN_S = 15.0  # of a precursor, in scans of either level
_VALLEY_SHARE = 0.5  # Two peaks are apart if the trace between them falls below this share of both.


@dataclass
class _Trace:
    """A fragmented precursor, followed through the survey scans."""

    first_scan: int
    kind: str
    mz: float
    start_s: float
    last_seen_s: float
    height: float  # in the last survey scan
    apex: float
    valley: float = np.inf  # the lowest since the apex

    def add(self, height: float, time_s: float) -> None:
        # It takes two low scans to make a valley, since a spray may falter for one.
        self.valley = min(self.valley, max(height, self.height))
        self.height = height
        if height:
            self.last_seen_s = time_s
        if height > self.apex and not self.has_risen_again:
            self.apex, self.valley = height, np.inf

    @property
    def has_risen_again(self) -> bool:
        return self.valley < _VALLEY_SHARE * min(self.apex, self.height)

    def is_open_at(self, time_s: float) -> bool:
        is_recent = abs(time_s - self.last_seen_s) <= _LONGEST_UNSEEN_S
        return is_recent and abs(time_s - self.start_s) <= RETENTION_TOLERANCE_S and not self.has_risen_again


class Repeats:
    """Follows the scans of one polarity, in the order of their file."""

    def __init__(self) -> None:
        self.survey: Peaks = (np.empty(0), np.empty(0))  # the last one, by m/z
        self._traces: list[_Trace] = []

    def add_survey(self, peaks: Peaks, time_s: float) -> None:
        mzs, intensities = peaks
        order = np.argsort(mzs, kind="stable")
        self.survey = mzs[order], intensities[order]
        self._close(time_s)
        for trace, height in zip(self._traces, self._heights([trace.mz for trace in self._traces]), strict=True):
            trace.add(height, time_s)

    def first_scan(self, number: int, precursor_mz: float, time_s: float, kind: str) -> int:
        """The number of the first scan of this peak, which may be this one. Scans of another `kind` stay apart."""
        tolerance = mz_tolerance(precursor_mz)
        for trace in self._traces:
            if abs(trace.mz - precursor_mz) <= tolerance and trace.kind == kind and trace.is_open_at(time_s):
                trace.last_seen_s = time_s
                return trace.first_scan
        if not len(self.survey[0]):
            self._close(time_s)
        (height,) = self._heights([precursor_mz])
        self._traces.append(_Trace(number, kind, precursor_mz, time_s, time_s, height, apex=height))
        return number

    def _close(self, time_s: float) -> None:
        self._traces = [trace for trace in self._traces if trace.is_open_at(time_s)]

    def _heights(self, wanted_mzs: list[float]) -> list[float]:
        mzs, intensities = self.survey
        tolerances = np.array([mz_tolerance(mz) for mz in wanted_mzs])
        summed = np.concatenate([[0.0], np.cumsum(intensities)])
        starts, stops = mzs.searchsorted(wanted_mzs - tolerances), mzs.searchsorted(wanted_mzs + tolerances)
        return list((summed[stops] - summed[starts]).tolist())
