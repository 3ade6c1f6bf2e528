"""The sources of candidates."""

from casmi_eval.candidates.by_mass import ByMass
from casmi_eval.candidates.library_hits import LibraryHits
from casmi_eval.candidates.listed import Listed
from casmi_eval.candidates.outside_scores import OutsideScores
from casmi_eval.candidates.source import Source

SOURCES: dict[str, type[Source]] = {
    "mass": ByMass,
    "library hits": LibraryHits,
    "listed": Listed,
    "outside scores": OutsideScores,
}
