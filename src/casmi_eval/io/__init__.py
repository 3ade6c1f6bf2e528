"""A reader per file format, each giving the same tables."""
