"""The formula of a molecule, found from its spectra alone."""
