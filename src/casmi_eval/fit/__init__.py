"""All that is fitted on panels: the ranker, the threshold, the pool and the calibration. Freezing keeps it."""
