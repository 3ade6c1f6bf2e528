"""Holds only `locations`, which other workflows import."""
