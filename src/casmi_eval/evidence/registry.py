"""The kinds of evidence, by the name that a config gives them. Each is imported only where it is used."""

KINDS = {
    "library": "casmi_eval.evidence.library_match:LibraryMatch",
    "analog": "casmi_eval.evidence.analog:Analog",
    "fragments": "casmi_eval.evidence.fragment_shares:FragmentShares",
    "formula": "casmi_eval.evidence.formula:Formula",
    "fingerprint": "casmi_eval.evidence.fingerprint:Fingerprint",
    "cleavage": "casmi_eval.evidence.cleavage:Cleavage",
    "placement": "casmi_eval.evidence.placement:Placement",
}
# On panels, `placement` adds nothing to the others.
DEFAULT_KINDS = [name for name in KINDS if name != "placement"]
