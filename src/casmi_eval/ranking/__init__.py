"""From evidence to a ranking: the ranker, routing and confidence. Nothing here reads an answer."""
