cores: all
# A step's folder appears whole or not at all, so what a killed run left can always be redone.
rerun-incomplete: true
# A folder's name already hashes its settings, code and inputs.
rerun-triggers: [mtime]
# A run locks `outdir` and `work_dir` itself, from any folder, with locks that end when it is killed.
nolock: true
scheduler: greedy
quiet: [host]
