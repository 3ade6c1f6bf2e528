# Rankings and answers to molecules, reports and diffs. Only these rules read the solution.


rule read_solution:
    """Read the answers."""
    input:
        STEPS.inputs("read_solution"),
    output:
        STEPS.output("read_solution"),
    priority: 8
    threads: MANY_THREADS
    resources:
        mem_mb=STEPS.mem_mb(1000),
    params:
        job=STEPS.job("read_solution"),
    shell:
        COMMAND


rule find_answers:
    """Find the answers in the pools and sources."""
    input:
        STEPS.inputs("find_answers"),
    output:
        STEPS.output("find_answers"),
    threads: MANY_THREADS
    resources:
        mem_mb=STEPS.mem_mb(1500, 0.1),
    params:
        job=STEPS.job("find_answers"),
    shell:
        COMMAND


rule control:
    """Give each molecule another's spectra."""
    input:
        STEPS.inputs("control"),
    output:
        STEPS.output("control"),
    threads: 1
    resources:
        mem_mb=STEPS.mem_mb(1000),
    params:
        job=STEPS.job("control"),
    shell:
        COMMAND


rule audit:
    """Look for leaks."""
    input:
        STEPS.inputs("audit"),
    output:
        STEPS.output("audit"),
    threads: FEW_THREADS
    resources:
        mem_mb=STEPS.mem_mb(1000, 0.6),
    params:
        job=STEPS.job("audit"),
    shell:
        COMMAND


rule assess:
    """Judge a built-in method."""
    input:
        STEPS.inputs("assess"),
    output:
        STEPS.output("assess"),
    threads: 1
    resources:
        mem_mb=STEPS.mem_mb(1500, 0.3),
    params:
        job=STEPS.job("assess"),
    shell:
        COMMAND


rule assess_outside:
    """Judge an outside ranking."""
    input:
        STEPS.inputs("assess_outside"),
    output:
        STEPS.output("assess_outside"),
    threads: 1
    resources:
        mem_mb=STEPS.mem_mb(1500, 0.3),
    params:
        job=STEPS.job("assess_outside"),
    shell:
        COMMAND


rule hash_input:
    """Hash the input files."""
    input:
        STEPS.inputs("hash_input"),
    output:
        STEPS.output("hash_input"),
    threads: 1
    resources:
        mem_mb=STEPS.mem_mb(300),
    params:
        job=STEPS.job("hash_input"),
    shell:
        COMMAND


rule report:
    """Write a method's tables and report."""
    input:
        STEPS.inputs("report"),
    output:
        STEPS.output("report"),
    threads: MANY_THREADS
    resources:
        mem_mb=STEPS.mem_mb(1500),
    params:
        job=STEPS.job("report"),
    shell:
        COMMAND


rule diff:
    """Diff each method against the first."""
    input:
        STEPS.inputs("diff"),
    output:
        STEPS.output("diff"),
    threads: 1
    resources:
        mem_mb=STEPS.mem_mb(1000),
    params:
        job=STEPS.job("diff"),
    shell:
        COMMAND


rule compare_searches:
    """Find which measures tell search settings apart."""
    input:
        STEPS.inputs("compare_searches"),
    output:
        STEPS.output("compare_searches"),
    threads: 1
    resources:
        mem_mb=STEPS.mem_mb(2500, 0.6),
    params:
        job=STEPS.job("compare_searches"),
    shell:
        COMMAND


rule write_panel:
    """Write the reported panel in the contest's files."""
    input:
        STEPS.inputs("write_panel"),
    output:
        STEPS.output("write_panel"),
    threads: 1
    resources:
        mem_mb=STEPS.mem_mb(2000, 0.3),
    params:
        job=STEPS.job("write_panel"),
    shell:
        COMMAND
