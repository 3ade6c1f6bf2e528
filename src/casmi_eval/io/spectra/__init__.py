"""A reader for each format of spectra. All give the same table."""
