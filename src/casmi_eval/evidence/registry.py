"""The kinds of evidence, by the name that a config gives them. Each is imported only where it is used."""

KINDS = {
    "library": "casmi_eval.evidence.kinds.library_match:LibraryMatch",
    "analog": "casmi_eval.evidence.kinds.analog:Analog",
    "fragments": "casmi_eval.evidence.kinds.fragment_shares:FragmentShares",
    "formula": "casmi_eval.evidence.kinds.formula:Formula",
    "fingerprint": "casmi_eval.evidence.kinds.fingerprint.kind:Fingerprint",
    "cleavage": "casmi_eval.evidence.kinds.cleavage.kind:Cleavage",
    "placement": "casmi_eval.evidence.kinds.placement:Placement",
}
# Beside these, the others gain nothing that three fits can show.
DEFAULT_KINDS = ["library", "analog", "fragments", "cleavage"]
