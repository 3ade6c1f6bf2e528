"""Contest scoring, failure categories and diffs."""
