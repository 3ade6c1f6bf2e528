"""Models and bundles of format 1, which must rank as they did."""
