# The built-in example: real structures with SIMULATED spectra. Its scores say nothing of real accuracy.
# `snakemake` runs it when no other config is given. Another config inherits nothing from it.
library: example:train.parquet
structures: example:structures.csv.gz
queries: example:test.parquet
solution: example:solution.csv

methods:
  untrained:
    ranker: untrained
  default: {}
