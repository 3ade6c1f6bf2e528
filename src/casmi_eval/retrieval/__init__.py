"""The spectral index, its search, and candidate pools by mass."""
