"""The fingerprint evidence, and its network."""
