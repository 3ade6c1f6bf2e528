"""Structure identity, adducts, formulas and fingerprints."""
