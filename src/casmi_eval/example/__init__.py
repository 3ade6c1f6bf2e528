"""A small simulated contest, for trying the pipeline without outside data."""
