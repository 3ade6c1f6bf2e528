# What every step has in common. A step's own rule says what it does, what it reads and where it writes.


rule step:
    """The pattern of the rules that follow. Each job calls one function, which fills one folder of the store."""
    output:
        folder("step"),
    log:
        PLAN.rules.log,
    threads: lambda wildcards: PLAN.sizing.threads(needs(wildcards), workflow.resource_settings.cores or 1)
    resources:
        # A function of `input` is called only when the inputs exist, and so after the downloads.
        mem_mb=lambda wildcards, input: PLAN.sizing.mem_mb(needs(wildcards)),
        runtime=lambda wildcards: needs(wildcards).minutes,
        gpu=lambda wildcards: needs(wildcards).gpus,
    params:
        job=PLAN.rules.job,
    shell:
        COMMAND
