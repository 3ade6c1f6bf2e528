"""Candidates from a very large database, which a cascade cuts to a shortlist before any is parsed."""
