"""The log: when and from what code each version was made, its notes, and what all the tries add up to."""
