"""The structure database, sorted by mass."""
