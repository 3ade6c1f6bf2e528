"""From a config to the steps that make its results. Snakemake only schedules them."""
