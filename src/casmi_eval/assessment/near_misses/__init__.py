"""How near the wrong guesses came."""
