# The CASMI 2026 contest. Put its files and a structure database in one folder, then:
#   snakemake --configfile config/casmi26.yaml --config data_dir=FOLDER
data_dir: data/casmi26
library: train.parquet
queries: test.parquet
structures: coconut.csv.zip # COCONUT's CSV as downloaded, under this name; or a list of databases
outdir: results/casmi26

# The visible test.parquet is copied from train.parquet, so it has no honest score. The report shows the panel's estimate.
panel:
  mix: [16, 45, 39] # contestants' estimate of the classes' shares

pool:
  adducts: ["[M+H]+", "[M+NH4]+", "[M-H2O+H]+", "[M-2H2O+H]+", "[M+Na]+", "[M+K]+", "[M-H]-", "[M-H2O-H]-", "[M+CH2O2-H]-", "[M+Cl]-"]

# The positive-mode m/z of the largest source are 0.000548 Da too high. To correct them, give its `ingest_lib`:
# mz_offsets:
#   SOURCE: {positive: -0.000548}
