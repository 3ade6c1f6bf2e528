# Library to evidence models; panels to ranker, threshold and pool size.


rule panels:
    """Hold out panels that resemble `tune_like`."""
    input:
        STEPS.inputs("panels"),
    output:
        STEPS.output("panels"),
    priority: 2
    threads: 1
    resources:
        mem_mb=STEPS.mem_mb(1500, 0.7),
    params:
        job=STEPS.job("panels"),
    shell:
        COMMAND


rule train_fingerprint:
    """Train the spectrum-to-fingerprint networks."""
    input:
        STEPS.inputs("train_fingerprint"),
    output:
        STEPS.output("train_fingerprint"),
    priority: 3
    threads: HALF_THREADS
    resources:
        mem_mb=STEPS.mem_mb(2000, 0.8),
    params:
        job=STEPS.job("train_fingerprint"),
    shell:
        COMMAND


rule train_cleavage:
    """Learn which bonds break."""
    input:
        STEPS.inputs("train_cleavage"),
    output:
        STEPS.output("train_cleavage"),
    priority: 3
    threads: HALF_THREADS
    resources:
        mem_mb=STEPS.mem_mb(1000, 0.4),
    params:
        job=STEPS.job("train_cleavage"),
    shell:
        COMMAND


rule train_ranker:
    """Train the rankers on out-of-fold evidence."""
    input:
        STEPS.inputs("train_ranker"),
    output:
        STEPS.output("train_ranker"),
    threads: MANY_THREADS
    resources:
        mem_mb=STEPS.mem_mb(3000),
    params:
        job=STEPS.job("train_ranker"),
    shell:
        COMMAND


rule tune:
    """Choose the threshold, pool size and tolerance, and calibrate."""
    input:
        STEPS.inputs("tune"),
    output:
        STEPS.output("tune"),
    threads: 1
    resources:
        mem_mb=STEPS.mem_mb(2000),
    params:
        job=STEPS.job("tune"),
    shell:
        COMMAND


rule freeze:
    """Gather the fit into a model that `model:` can name."""
    input:
        STEPS.inputs("freeze"),
    output:
        STEPS.output("freeze"),
    threads: 1
    resources:
        mem_mb=STEPS.mem_mb(1000),
    params:
        job=STEPS.job("freeze"),
    shell:
        COMMAND
