"""How good a ranking is, and why it fails: categories, slices and near misses."""
