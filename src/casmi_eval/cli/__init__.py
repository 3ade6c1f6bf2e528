"""Argument parsing: a module per command."""
