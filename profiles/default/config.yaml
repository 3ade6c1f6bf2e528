cores: all
# A step's folder appears whole or not at all, so what a killed run left can always be redone.
rerun-incomplete: true
# A folder's name already hashes its settings, code and inputs.
rerun-triggers: [mtime]
scheduler: greedy
quiet: [rules, host]
