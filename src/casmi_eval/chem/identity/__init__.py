"""When two structures are the same molecule: keys, skeletons and tautomers."""
