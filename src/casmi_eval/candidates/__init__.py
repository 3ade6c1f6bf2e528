"""Each molecule's pool: a file for each source of candidates, and their merging."""
