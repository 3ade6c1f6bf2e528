"""Propose structures that no source has, by editing known ones."""
