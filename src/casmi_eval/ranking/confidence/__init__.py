"""From scores to probabilities, the mix of classes and the forecast."""
