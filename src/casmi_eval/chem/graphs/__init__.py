"""Structures as graphs, for kernels that RDKit would be too slow for."""
