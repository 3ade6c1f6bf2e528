"""Runs side by side: the diff and the leaderboard."""
