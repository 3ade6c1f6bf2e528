"""The kinds of evidence. One that has a network has a folder."""
