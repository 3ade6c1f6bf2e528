"""A molecule's page, and its row in a report."""
