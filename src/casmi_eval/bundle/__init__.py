"""A fitted method with its library, packed to predict where there is no network and no Snakemake."""
