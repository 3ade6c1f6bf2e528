"""Outside models that a method calls: Python functions and commands. They are trained, called, watched and frozen."""
