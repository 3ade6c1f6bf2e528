"""Ranking measures and significance tests. Nothing here knows of chemistry."""
