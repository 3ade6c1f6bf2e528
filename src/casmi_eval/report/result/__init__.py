"""The report of one method."""
