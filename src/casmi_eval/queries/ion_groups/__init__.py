"""Which features of a run are ions of one compound, and what that says of their adducts."""
