"""Where the package's own files lie."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# In a wheel, the Snakefile and its folders lie within the package.
WORKFLOW_ROOT = PACKAGE / "_workflow" if (PACKAGE / "_workflow").exists() else PACKAGE.parents[1]
OWN_CONFIG = "casmi-eval.yaml"
