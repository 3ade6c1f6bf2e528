"""A user's pipeline of matchms filters, for the library and for queries."""
