# Real spectra without an account: MassBank's release, evaluated on panels held out from it.
#   snakemake --configfile config/massbank.yaml --config structures=DATABASE
# Without a structure database the pools are unrealistically easy, and the report says so.
library: https://github.com/MassBank/MassBank-data/archive/refs/tags/2025.05.1.tar.gz
outdir: results/massbank
