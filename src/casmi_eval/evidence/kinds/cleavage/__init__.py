"""The cleavage evidence, and its network of ion intensities."""
