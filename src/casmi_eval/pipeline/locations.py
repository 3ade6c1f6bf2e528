"""Where the workflow lies, for those that use it as a Snakemake module."""

from casmi_eval.locations import WORKFLOW_ROOT

__all__ = ["WORKFLOW_ROOT"]
