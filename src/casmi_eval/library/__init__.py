"""The spectral library: its structures, its cleaned spectra, the one index and the one fold table."""
