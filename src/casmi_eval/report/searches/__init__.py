"""The page that compares search settings."""
