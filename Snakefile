# Identify molecules from MS/MS spectra, and evaluate the methods. Without a config, this runs the built-in example.
#
# `casmi_eval.plan` decides which steps a config needs, and `casmi_eval.engine` runs them.

import sys

from snakemake.utils import min_version

from casmi_eval.support.errors import InputError
from casmi_eval.plan.dag import Dag
from casmi_eval.engine.terminal import Terminal
from casmi_eval.engine.timers import cancel_timers

min_version("9.0")

DRY_RUN = workflow.output_settings.dryrun
# As a module of another workflow, locking and the terminal are that workflow's business.
STANDALONE = workflow.modifier.is_main_snakefile()

try:
    PLAN = Dag(config, workflow.overwrite_configfiles, timeless=ancient)
    if workflow.is_main_process:
        if workflow.non_local_exec:
            PLAN.forgo_warm_process()
        elif STANDALONE and not DRY_RUN:
            PLAN.start_warm_process()  # It imports while the inputs are checked.
        PLAN.prepare(lock=STANDALONE and not DRY_RUN)
except (InputError, OSError) as error:
    print(f"error: {error}", file=sys.stderr)
    sys.exit(2)


TERMINAL = Terminal(PLAN.describe, PLAN.reports, DRY_RUN, PLAN.stage_of)
if workflow.is_main_process and STANDALONE:
    TERMINAL.attach(logger)

COMMAND = PLAN.command(defer_errors=STANDALONE)
CORES = workflow.resource_settings.cores or 1


rule all:
    """Every method's submission and report, and their diffs."""
    input:
        PLAN.targets,
    localrule: True
    threads: 1
    resources:
        mem_mb=100,


onsuccess:
    PLAN.close()
    TERMINAL.close()
    print(PLAN.summary(), flush=True)
    if STANDALONE:
        cancel_timers()


onerror:
    PLAN.close()
    TERMINAL.close()
    print(PLAN.errors(TERMINAL.failed_rules, log), file=sys.stderr)


include: "workflow/rules/step.smk"
include: "workflow/rules/prepare.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/predict.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/publish.smk"
