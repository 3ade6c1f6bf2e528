# casmi-eval run --workflow-profile slurm. See docs/reference/using/cluster.md.
# Times, memory and groups are the steps' own. A block of them here would be replaced whole by the same option on the
# command line, and would hide that of a site's profile.
executor: slurm
jobs: 100
# The most that one cluster job asks for. A group runs its steps in turn to stay within it.
cores: 8
local-cores: 1
latency-wait: 60
# As in the default profile, which this one replaces. Snakemake's lock stays on, since jobs outlive a killed run.
rerun-incomplete: true
rerun-triggers: [mtime]
scheduler: greedy
quiet: [host]
