"""From a structure or a formula to the peaks that it explains."""
