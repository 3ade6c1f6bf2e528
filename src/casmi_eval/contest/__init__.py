"""The contest's rules: the scorer and the checker."""
