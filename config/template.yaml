## The config of casmi-eval: `casmi-eval run` and `casmi-eval bundle` read casmi-eval.yaml in the current folder.
## Only `library` is needed. A line that starts with "# " shows a default, or an example where it says so; remove the
## "# " to set it, and that of its section's first line too.

## INPUTS. All but `solution` take a path or a list: files, folders, archives, or http(s) addresses.

## Reference spectra with structures: Parquet, MGF, MSP, mzML, MassBank records, GNPS or MoNA JSON.
library: train.parquet

## Candidate structures: CSV, TSV, SMI, SDF or Parquet. Without them the pools are unrealistically easy.
# structures: coconut.csv.zip # example

## A very large database, such as PubChem, which is searched beside `structures` without crowding those out.
# wide_structures: CID-SMILES.gz # example

## The spectra to identify. Without them, the queries are a panel held out from the library.
# queries: test.parquet # example

## The queries' answers: a table of molecule_id,smiles, or labelled spectra such as the queries. Nothing is tuned on them.
# solution: solution.csv # example

## Fixed lists, molecule_id,smiles, as the queries' whole pools.
# candidates: candidates.csv # example

## Spectra that the panels should resemble; by default the queries.
# tune_like: earlier_queries.mgf # example

## The field that holds a query's molecule id; by default the molecule id, else the feature id, else the name.
# group_by: feature_id # example

## Whether a run's features that elute together and fit one neutral mass are linked.
# link_features: true

## Da to add to the m/z values of a library source, for both polarities or for each.
# mz_offsets: {my_source: {positive: -0.000548}} # example

## Where relative input paths start.
# data_dir: .

## THE RUN

# outdir: results
# work_dir: /scratch/casmi # example; holds the index and all finished steps, by default <outdir>/_work
# k: 25 # guesses for each molecule, and the cut-off of MRR
# identity: contest # when two structures are the same: contest (tautomers are) or inchikey14
# mces: false # add MCES distances to the near misses; slow, and needs casmi-eval[mces]
# seed: 0
# repeats: 1 # fits of each learned method, to tell a real change from luck; the first is submitted
# shards: 1 # jobs to split each large step into, for less memory or a cluster

## Molecules held out from the library, to fit on and to estimate the score with.
# panel:
#   mix: auto # or shares such as [25, 60, 15]: class 1 has reference spectra, 2 is only in the database, 3 is in neither
#   size: 500 # molecules to tune on, and again to report on
#   fit_size: 3000 # molecules to train the ranker on
#   split: key # or scaffold, which is harder
#   match: true # choose molecules that resemble `tune_like`
#   seed: null # for folds and panels; by default `seed`

## THE METHOD. These keys hold for all methods, and a method may set its own.

# filters: [] # matchms filters, in order, such as [normalize_intensities, {select_by_mz: {mz_to: 800}}]

# peaks:
#   min_relative_intensity: 0.005
#   max_peaks: 64
#   merge_da: 0.025
#   precursor_window_da: 1.6 # peaks above the precursor less this are dropped

# search:
#   similarity: entropy # or cosine
#   tolerance_da: 0.01
#   top_analogs: 100
#   rescore: CosineHungarian # example; a matchms similarity that rescores the hits
#   rescore_options: {} # its arguments

## The tolerance and the size are chosen from these lists, on a panel. One number fixes them.
# pool:
#   tolerances_ppm: [5, 10, 15]
#   sizes: [10, 25, 50, 100, 250, 1000, 10000]
#   adducts: ["[M+H]+", "[M+Na]+", "[M+NH4]+", "[M-H2O+H]+", "[M+K]+", "[M-H]-", "[M+CH2O2-H]-", "[M+Cl]-"]
#   try_other_adducts: if_empty # than the stated one: never, if_empty or always

# ranker: learned # or untrained, which is quicker
# evidence: [library, analog, fragments, cleavage]
# routing: true # trust library matches more where the best passes the threshold
# threshold: 0.75 # example; by default it is tuned on a panel

## How many examples the cleavage network is trained on, and its units in a layer. By default both grow with the
## library. If `evidence` has fingerprint, fingerprint_examples and fingerprint_width size that network.
# networks:
#   cleavage_examples: 200000 # example
#   cleavage_width: 32 # example

## Propose structures that no source has, by editing known ones: true, false, or these settings. By default a learned
## method does, unless `candidates` are given.
# generate: # example
#   seeds: 600 # database structures to edit, beside the analogs
#   products: 2500 # the most that are made for a molecule
#   keep: 30 # the most that join its pool
#   edits: my_edits.csv # example; name,from,to,sites

## How a method searches `wide_structures`: true, false, or these settings.
# wide: # example
#   sizes: [10, 50, 150, 500] # how many of a molecule's structures get all evidence; tuning chooses one

## Favour candidates by a numeric column of the database. It flatters the score of well-known molecules.
# prior: # example
#   column: PubMed_Count # example
#   weight: 0.5

## A model fitted earlier, with the settings that it was fitted with.
# model: results/default/model # example

## A method for each value of a setting, with the scores drawn against it.
# sweep: {search.tolerance_da: [0.005, 0.01]} # example

## SEVERAL METHODS share the steps that they agree on, and are diffed. By default there is one, named default.
# methods: # example
#   default: {}
#   cosine:
#     search: {similarity: cosine}
#     sweep: {threshold: [0.5, 0.7]}
#   their_submission:
#     submission: theirs.csv # a finished submission
#     training_structures: their_training_set.smi # what an outside model was trained on, for the leak audit
#   their_scores:
#     scores: scores.csv # molecule_id,smiles,score
#   my_scorer:
#     scorer: my_model.py:score # a function that scores a pool, or a list of them
#     scorer_options: {temperature: 2} # its keyword arguments
#     scorer_files: weights.npy # what it needs, to be frozen and bundled with it
#     fuse: 1.0 # the weight at which it joins the built-in evidence
#     sweep: {}
#   my_program:
#     train_command: python train.py {library} {model}
#     score_command: python score.py {model} {input} {output}
#     resources: {threads: 4, mem_mb: 16000, gpu: 1}
#     fuse: auto # needs a train_command or training_structures

## What `casmi-eval run export_search_comparison` compares; by default six settings of `search`.
# compared_searches: # example
#   narrow: {tolerance_da: 0.005}
#   wide: {tolerance_da: 0.02}
