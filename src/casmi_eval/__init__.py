"""Identify molecules from MS/MS spectra, and measure how good a method is and why it fails."""
