# The built-in example: real structures with SIMULATED spectra. Its scores say nothing of real accuracy.
# `snakemake` runs it when no other config is given. Another config inherits nothing from it.
library: example:train.parquet
structures: example:structures.csv.gz
queries: example:test.parquet
solution: example:solution.csv

panel: {size: 70, fit_size: 250} # small, to be quick

methods:
  untrained:
    ranker: untrained
    threshold: 0.6 # fixed, so that the example shows both routes
  default: {}
