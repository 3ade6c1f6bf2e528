# Files to spectra, structures, the index and the fold table.


rule example:
    """Simulate the built-in example."""
    input:
        STEPS.inputs("example"),
    output:
        STEPS.output("example"),
    priority: 9
    threads: 1
    resources:
        mem_mb=STEPS.mem_mb(500),
    params:
        job=STEPS.job("example"),
    shell:
        COMMAND


rule download:
    """Fetch an input that is given by its address."""
    input:
        STEPS.inputs("download"),
    output:
        STEPS.output("download"),
    priority: 9
    threads: 1
    resources:
        mem_mb=STEPS.mem_mb(500),
    params:
        job=STEPS.job("download"),
    shell:
        COMMAND


# It goes first and alone, so that a bad file stops the run early.
rule read_queries:
    """Read the queries."""
    input:
        STEPS.inputs("read_queries"),
    output:
        STEPS.output("read_queries"),
    priority: 9
    threads: MANY_THREADS
    resources:
        mem_mb=STEPS.mem_mb(1000),
    params:
        job=STEPS.job("read_queries"),
    shell:
        COMMAND


rule catalog:
    """Describe the library's structures, one for each key."""
    input:
        STEPS.inputs("catalog"),
    output:
        STEPS.output("catalog"),
    threads: MANY_THREADS
    resources:
        mem_mb=STEPS.mem_mb(1500, 0.3),
    params:
        job=STEPS.job("catalog"),
    shell:
        COMMAND


rule clean_library:
    """Read and clean a shard of the library."""
    input:
        STEPS.inputs("clean_library"),
    output:
        STEPS.output("clean_library"),
    threads: MANY_THREADS
    resources:
        mem_mb=STEPS.mem_mb(1500, 0.4),
    params:
        job=STEPS.job("clean_library"),
    shell:
        COMMAND


rule index:
    """Join the shards and build the inverted index."""
    input:
        STEPS.inputs("index"),
    output:
        STEPS.output("index"),
    threads: MANY_THREADS
    resources:
        mem_mb=STEPS.mem_mb(1000, 0.3),
    params:
        job=STEPS.job("index"),
    shell:
        COMMAND


rule database:
    """Weigh and sort a shard of the structure database."""
    input:
        STEPS.inputs("database"),
    output:
        STEPS.output("database"),
    threads: MANY_THREADS
    resources:
        mem_mb=STEPS.mem_mb(2000),
    params:
        job=STEPS.job("database"),
    shell:
        COMMAND


rule folds:
    """Assign each key to a fold."""
    input:
        STEPS.inputs("folds"),
    output:
        STEPS.output("folds"),
    threads: FEW_THREADS
    resources:
        mem_mb=STEPS.mem_mb(1000, 0.3),
    params:
        job=STEPS.job("folds"),
    shell:
        COMMAND
