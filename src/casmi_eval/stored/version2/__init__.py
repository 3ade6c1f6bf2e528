"""What frozen models need up to format 2, and the `details/` of the same release."""
