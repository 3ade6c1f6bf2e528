"""Evidence for candidates, its fusion, and routing."""
