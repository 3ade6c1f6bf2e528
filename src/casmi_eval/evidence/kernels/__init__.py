"""The compiled code behind the kinds of evidence."""
