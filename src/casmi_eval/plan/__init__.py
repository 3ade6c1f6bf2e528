"""Which steps a config needs: a file for each stage."""
