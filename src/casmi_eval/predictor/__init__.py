"""Prediction within a Python program, without Snakemake."""
