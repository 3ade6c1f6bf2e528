# Identify molecules from MS/MS spectra, and evaluate the methods. Without a config, this runs the built-in example.
#
# workflow/rules/ has every rule, in order. docs/workflow.md draws them, and says how `casmi_eval.plan` turns a config
# into their jobs.

from snakemake.utils import min_version

min_version("9.17")


include: "workflow/rules/common.smk"


rule all:
    """Every method's submission, model and report, and their diffs."""
    input:
        PLAN.publications.markers(SUBMITTED, FITTED, EVALUATED),
        PLAN.compared(),


rule prepare:
    """The index, the folds, the database and the queries."""
    input:
        PLAN.prepared(),


rule fit:
    """Every method's frozen model."""
    input:
        PLAN.publications.markers(FITTED),


rule predict:
    """Every method's submission and ranking."""
    input:
        PLAN.publications.markers(SUBMITTED),


include: "workflow/rules/step.smk"
include: "workflow/rules/prepare.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/predict.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/publish.smk"


start()
