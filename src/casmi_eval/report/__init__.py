"""The report and the diff page."""
