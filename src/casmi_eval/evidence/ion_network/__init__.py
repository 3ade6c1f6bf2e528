"""The network that predicts the intensity of each ion of a structure. `docs/method.md` describes it."""
