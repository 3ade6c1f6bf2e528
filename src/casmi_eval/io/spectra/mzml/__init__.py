"""The mzML format."""
