"""What each failure category and leak means to the reader."""

# What happened, and what to try.
CATEGORIES = {
    "no_usable_spectrum": (
        "There was nothing to search with.",
        "Look for these queries in skipped.csv, and check their peaks, precursor and polarity.",
    ),
    "not_in_database": (
        "The answer is in no source.",
        "Add a structure database that covers this chemistry, and diff: more candidates also bring more decoys. "
        "Or set `generate: true`: no ranking can reach these molecules.",
    ),
    "no_seed_in_reach": (
        "The answer is in no source, and no seed lay one edit from it.",
        "Add reference spectra or structures of this chemistry. If the answer has a known neighbour, raise "
        "`generate.seeds`.",
    ),
    "edit_not_made": (
        "A seed lay one edit from the answer, but that edit was not made.",
        "List the edit in a table of `generate.edits`, or raise `generate.products`.",
    ),
    "proposal_cut": (
        "The answer was generated, and lost to the limit on proposals or to the mass tolerance.",
        "Raise `generate.keep`, at the cost of time and of more decoys.",
    ),
    "outside_mass_window": (
        "The answer is in a source, but the adduct or tolerance missed it.",
        "Check the stated adducts, try more adducts or a wider tolerance, and look for an m/z offset.",
    ),
    "cut_from_pool": (
        "The answer was retrieved, and lost to the limit on pool size.",
        "Allow larger pools, if the pool-size curves show that MRR gains from them.",
    ),
    "cut_by_formula": (
        "Only the wide database has the answer, and its formula was cut as too unlikely.",
        "Check the precursor's mass and adduct. More peaks, or an isotope pattern, make the formula surer.",
    ),
    "cut_from_wide_pool": (
        "Only the wide database has the answer, and too many of its structures looked likelier.",
        "Add library spectra of related molecules, or allow a longer shortlist in `wide.sizes`.",
    ),
    "displaced_by_wide": (
        "A structure of the wide database took first place from the answer.",
        "Weigh this loss against the recall that the wide database gains. Set `wide: false` to do without it.",
    ),
    "wide_answer_held_back": (
        "Only the wide database has the answer, and a preferred or generated structure is first.",
        "Add the compounds that you expect to `structures`. With a frozen model, fit it with the wide database.",
    ),
    "misrouted_to_library": (
        "Library matching was chosen, but candidate ranking places the answer higher.",
        "Try a higher threshold, or one ranker without routing. A strong library hit is often an isomer.",
    ),
    "misrouted_to_ranking": (
        "Candidate ranking was chosen, but library matching places the answer higher.",
        "Try a lower threshold, or add reference spectra from an instrument like the queries'.",
    ),
    "beyond_cutoff": (
        "The answer is in the pool, past the cut-off.",
        "Narrow the pool with a tighter tolerance or a more specific database, or add evidence.",
    ),
    "outranked_by_isomer": (
        "The first guess has the answer's formula and another structure.",
        "Add evidence that sees connectivity, or library spectra of related molecules. "
        "Open these rows to see which evidence preferred the isomer.",
    ),
    "outranked_by_other": (
        "The first guess has another formula.",
        "Tighten the mass tolerance, check the adduct, and use formula evidence.",
    ),
    "left_out": (
        "The file has no guess for the molecule.",
        "Give every molecule a row. If the file has one, spell its `molecule_id` as the queries do.",
    ),
    "unparseable_first_guess": (
        "The first guess is no valid SMILES, so it can never be right.",
        "Write SMILES, joined by semicolons, and drop those that RDKit cannot read. "
        "`casmi-eval check` lists them in a submission.",
    ),
    "not_in_pool": (
        "The answer is not among the given candidates, and the files do not tell why.",
        "Give the model's whole candidate table, to tell a retrieval miss from a low rank.",
    ),
}

# For a file that was scored without a run, whose page has no evidence to point to.
WITHOUT_SPECTRA = {
    "outranked_by_isomer": (
        CATEGORIES["outranked_by_isomer"][0],
        "Add evidence that sees connectivity. Open these rows to see where the structures differ.",
    ),
}

LEAKS = {
    "query_in_library": "A query spectrum, or a near copy, is in the library",
    "tautomer_twin": "A tautomer of a held-out answer is in the library",
    "same_source_reference": "A class-1 reference comes from the query's own source",
    "candidate_only_because_held_out": "An answer is a candidate only because it was held out",
    "seen_in_training": "An answer is among a model's training structures",
    "generated_from_the_answer": "A class-3 answer was a seed, or edits were mined from it",
}
