"""Readers of what other tools ranked or scored."""
