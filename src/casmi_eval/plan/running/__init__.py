"""What a run of Snakemake needs of a plan: its rules, targets, resources and publications."""
