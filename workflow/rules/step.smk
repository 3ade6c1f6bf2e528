# `casmi-eval run --list-rules` lists the rules.


def add_rule(step):
    """From the `@step` declaration beside the step's function."""

    rule:
        name:
            step.rule
        input:
            PLAN.rules.inputs(step.rule),
        output:
            PLAN.rules.output(step.rule),
        log:
            PLAN.rules.log(step.rule),
        priority: step.priority
        group:
            step.group
        localrule: step.is_local
        threads: PLAN.sizing.threads(step.resources, CORES)
        resources:
            mem_mb=PLAN.sizing.mem_mb(step.resources),
            runtime=step.resources.minutes,
        params:
            job=PLAN.rules.job(step.rule),
        shell:
            COMMAND

    if STANDALONE:  # Another workflow may rename the rule, or leave it out.
        workflow.get_rule(step.rule).docstring = step.summary


def add_rules(stage):
    for step in PLAN.declared_in(stage):
        add_rule(step)
