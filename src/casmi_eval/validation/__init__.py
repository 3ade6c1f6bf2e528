"""Held-out panels, the leak audit and tuning."""
