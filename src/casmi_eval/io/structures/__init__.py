"""Readers of structure databases."""
