# Queries to hits, pools, evidence and a ranking. Panels and controls run through these rules too.


rule search:
    """Find the analogs of a shard of molecules."""
    input:
        STEPS.inputs("search"),
    output:
        STEPS.output("search"),
    threads: FEW_THREADS
    resources:
        mem_mb=STEPS.mem_mb(1000, 0.6),
    params:
        job=STEPS.job("search"),
    shell:
        COMMAND


rule pool:
    """Gather the uncut pools of a shard of molecules."""
    input:
        STEPS.inputs("pool"),
    output:
        STEPS.output("pool"),
    threads: MANY_THREADS
    resources:
        mem_mb=STEPS.mem_mb(2000, 0.6),
    params:
        job=STEPS.job("pool"),
    shell:
        COMMAND


rule library_evidence:
    """Match each candidate's reference spectra."""
    input:
        STEPS.inputs("library_evidence"),
    output:
        STEPS.output("library_evidence"),
    threads: FEW_THREADS
    resources:
        mem_mb=STEPS.mem_mb(1000, 0.3),
    params:
        job=STEPS.job("library_evidence"),
    shell:
        COMMAND


rule analog_evidence:
    """Compare each candidate with the analogs' structures."""
    input:
        STEPS.inputs("analog_evidence"),
    output:
        STEPS.output("analog_evidence"),
    threads: FEW_THREADS
    resources:
        mem_mb=STEPS.mem_mb(1000, 0.3),
    params:
        job=STEPS.job("analog_evidence"),
    shell:
        COMMAND


rule fragments_evidence:
    """Explain the peaks by one or two cuts."""
    input:
        STEPS.inputs("fragments_evidence"),
    output:
        STEPS.output("fragments_evidence"),
    threads: FEW_THREADS
    resources:
        mem_mb=STEPS.mem_mb(1000),
    params:
        job=STEPS.job("fragments_evidence"),
    shell:
        COMMAND


rule formula_evidence:
    """Annotate the peaks under each candidate's formula."""
    input:
        STEPS.inputs("formula_evidence"),
    output:
        STEPS.output("formula_evidence"),
    threads: FEW_THREADS
    resources:
        mem_mb=STEPS.mem_mb(1000),
    params:
        job=STEPS.job("formula_evidence"),
    shell:
        COMMAND


rule fingerprint_evidence:
    """Compare each candidate with the predicted fingerprint."""
    input:
        STEPS.inputs("fingerprint_evidence"),
    output:
        STEPS.output("fingerprint_evidence"),
    threads: FEW_THREADS
    resources:
        mem_mb=STEPS.mem_mb(1500),
    params:
        job=STEPS.job("fingerprint_evidence"),
    shell:
        COMMAND


rule cleavage_evidence:
    """Score the peaks by learned cleavages."""
    input:
        STEPS.inputs("cleavage_evidence"),
    output:
        STEPS.output("cleavage_evidence"),
    threads: FEW_THREADS
    resources:
        mem_mb=STEPS.mem_mb(1000),
    params:
        job=STEPS.job("cleavage_evidence"),
    shell:
        COMMAND


rule placement_evidence:
    """Place the analogs' mass shifts on each candidate."""
    input:
        STEPS.inputs("placement_evidence"),
    output:
        STEPS.output("placement_evidence"),
    threads: FEW_THREADS
    resources:
        mem_mb=STEPS.mem_mb(1000, 0.3),
    params:
        job=STEPS.job("placement_evidence"),
    shell:
        COMMAND


rule outside_evidence:
    """Call a method's own scorer."""
    input:
        STEPS.inputs("outside_evidence"),
    output:
        STEPS.output("outside_evidence"),
    threads: 1
    resources:
        mem_mb=STEPS.mem_mb(4000),
    params:
        job=STEPS.job("outside_evidence"),
    shell:
        COMMAND


rule score:
    """Gather the evidence and score the candidates under both routes."""
    input:
        STEPS.inputs("score"),
    output:
        STEPS.output("score"),
    threads: FEW_THREADS
    resources:
        mem_mb=STEPS.mem_mb(2500),
    params:
        job=STEPS.job("score"),
    shell:
        COMMAND


rule rank:
    """Cut, route and rank; write the submission."""
    input:
        STEPS.inputs("rank"),
    output:
        STEPS.output("rank"),
    threads: 1
    resources:
        mem_mb=STEPS.mem_mb(1500),
    params:
        job=STEPS.job("rank"),
    shell:
        COMMAND


rule rank_outside:
    """Take an outside model's ranking as it is."""
    input:
        STEPS.inputs("rank_outside"),
    output:
        STEPS.output("rank_outside"),
    threads: 1
    resources:
        mem_mb=STEPS.mem_mb(1500),
    params:
        job=STEPS.job("rank_outside"),
    shell:
        COMMAND
