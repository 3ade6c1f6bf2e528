"""Sets of query molecules, and what is known of each without its answer."""
