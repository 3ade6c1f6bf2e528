"""MassSpecGym-style benchmarks, imported as contest folders."""
