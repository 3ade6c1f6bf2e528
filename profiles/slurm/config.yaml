# casmi-eval run --workflow-profile slurm. See docs/cluster.md.
executor: slurm
jobs: 100
# The most that one cluster job asks for. A group runs its steps in turn to stay within these.
cores: 8
resources:
  mem_mb: 64000
local-cores: 1
latency-wait: 60
default-resources:
  runtime: 60 # minutes
set-resources:
  catalog: {runtime: 480}
  clean_library: {runtime: 240}
  database: {runtime: 480}
  pool: {runtime: 240}
  train_cleavage: {runtime: 240}
  train_fingerprint: {runtime: 480}
# Most steps take less time than a queue does. Connected steps of one group make one job, so shards stay apart.
groups:
  - folds=panels
  - panels=panels
  - control=panels
  - pool=evidence
  - search=evidence
  - library_evidence=evidence
  - analog_evidence=evidence
  - fragments_evidence=evidence
  - formula_evidence=evidence
  - fingerprint_evidence=evidence
  - cleavage_evidence=evidence
  - placement_evidence=evidence
  - read_solution=ranking
  - find_answers=ranking
  - audit=ranking
  - train_ranker=ranking
  - score=ranking
  - tune=ranking
  - rank=ranking
  - hash_input=reports
  - assess=reports
  - assess_outside=reports
  - freeze=reports
  - report=reports
  - diff=reports
# As in the default profile, which this one replaces. Snakemake's lock stays on, since jobs outlive a killed run.
rerun-incomplete: true
rerun-triggers: [mtime]
scheduler: greedy
quiet: [host]
