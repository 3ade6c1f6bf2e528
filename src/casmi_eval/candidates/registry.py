"""The sources of candidates, in the order in which they are asked."""

SOURCES = {
    "mass": "casmi_eval.candidates.by_mass:ByMass",
    "library hits": "casmi_eval.candidates.library_hits:LibraryHits",
    "listed": "casmi_eval.candidates.lists:Listed",
    "outside scores": "casmi_eval.candidates.lists:OutsideScores",
    "generated": "casmi_eval.candidates.generated:Generated",
}
