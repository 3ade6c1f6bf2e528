"""Steps, their store, and running and publishing them. It knows nothing of spectra or structures."""
