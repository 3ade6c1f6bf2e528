# Identify molecules from MS/MS spectra, and evaluate the methods. Without a config, this runs the built-in example.
#
# Every rule hands one job to `casmi_eval.pipeline`, which decides what each step reads and where it writes.

import sys

from snakemake.utils import min_version

from casmi_eval.errors import InputError
from casmi_eval.pipeline.dag import COMMAND, Dag

min_version("9.0")

try:
    STEPS = Dag(config, workflow.overwrite_configfiles, check=workflow.is_main_process)
except (InputError, OSError) as error:
    print(f"error: {error}", file=sys.stderr)
    sys.exit(2)

# Most steps keep a few cores busy. The evidence steps are many, so they run side by side instead.
MANY_THREADS = STEPS.threads(16)
FEW_THREADS = STEPS.threads(max(1, (workflow.resource_settings.cores or 1) // 4))


rule all:
    default_target: True
    """Every method's submission and report, and their diffs."""
    input:
        STEPS.targets,


onsuccess:
    print(STEPS.summary(), flush=True)


onerror:
    print(STEPS.errors(), file=sys.stderr)


include: "workflow/rules/prepare.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/predict.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/publish.smk"
