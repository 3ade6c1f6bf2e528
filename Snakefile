# Identify molecules from MS/MS spectra, and evaluate the methods. Without a config, this runs the built-in example.
#
# Every rule hands one job to `casmi_eval.pipeline`, which decides what each step reads and where it writes.

import sys

from snakemake.utils import min_version

from casmi_eval.errors import InputError
from casmi_eval.pipeline.dag import Dag
from casmi_eval.pipeline.terminal import Terminal

min_version("9.0")

DRY_RUN = workflow.output_settings.dryrun
# As a module of another workflow, locking and the terminal are that workflow's business.
STANDALONE = workflow.modifier.is_main_snakefile()

try:
    STEPS = Dag(config, workflow.overwrite_configfiles, timeless=ancient)
    if workflow.is_main_process:
        STEPS.prepare(lock=STANDALONE and not DRY_RUN)
except (InputError, OSError) as error:
    print(f"error: {error}", file=sys.stderr)
    sys.exit(2)


def describe(name):
    if name in PUBLICATIONS:
        return f"Copy to {PUBLICATIONS[name].marker.parent}."
    return workflow.get_rule(name).docstring


TERMINAL = Terminal(describe, STEPS.reports, DRY_RUN)
if workflow.is_main_process and STANDALONE:
    TERMINAL.attach(logger)

COMMAND = STEPS.command(defer_errors=STANDALONE)
# Most steps keep a few cores busy. The two evidence models, and the many evidence steps, run side by side instead.
CORES = workflow.resource_settings.cores or 1
MANY_THREADS = STEPS.threads(16)
HALF_THREADS = STEPS.threads(max(1, CORES // 2))
FEW_THREADS = STEPS.threads(max(1, CORES // 4))


rule all:
    """Every method's submission and report, and their diffs."""
    input:
        STEPS.targets,
    localrule: True
    threads: 1
    resources:
        mem_mb=100,


onsuccess:
    TERMINAL.close()
    print(STEPS.summary(), flush=True)


onerror:
    TERMINAL.close()
    print(STEPS.errors(TERMINAL.failed_rules, log), file=sys.stderr)


include: "workflow/rules/prepare.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/predict.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/publish.smk"
