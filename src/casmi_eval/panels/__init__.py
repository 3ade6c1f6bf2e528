"""Panels: molecules held out from the library, their masks, their answers and the leak audit."""
