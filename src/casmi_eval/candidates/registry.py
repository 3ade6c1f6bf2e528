"""The sources of candidates, in the order in which they are asked."""

SOURCES = {
    "mass": "casmi_eval.candidates.known:ByMass",
    "library hits": "casmi_eval.candidates.known:LibraryHits",
    "listed": "casmi_eval.candidates.lists:Listed",
    "outside scores": "casmi_eval.candidates.lists:OutsideScores",
    "generated": "casmi_eval.candidates.generated:Generated",
}
