"""What frozen models need up to format 2."""
