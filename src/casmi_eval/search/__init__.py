"""Search the library and the database as one query may see them."""
