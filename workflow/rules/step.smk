# The rule of a step, from the `@step` declaration beside its function. `casmi-eval run --list-rules` lists them all.


def add_rules(stage):
    for step in PLAN.declared_in(stage):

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
            localrule: step.is_local
            group:
                step.group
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
