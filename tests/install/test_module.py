import re
import sys

import pytest
import yaml
from as_a_user import ROOT, call


@pytest.mark.slow
def test_the_workflow_loads_as_a_module(example_config, result_of, tmp_path):
    """By the Snakefile that docs/reference/using/install.md shows."""
    result = result_of()
    (snakefile,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/reference/using/install.md").read_text(), re.DOTALL)
    (tmp_path / "Snakefile").write_text(snakefile)
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"mine": 1, "casmi": example_config}))
    call(sys.executable, "-m", "snakemake", "--cores", "1", cwd=tmp_path)
    assert (tmp_path / "results" / "default" / "metrics.json").read_bytes() == (result / "metrics.json").read_bytes()
