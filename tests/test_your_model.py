"""The tutorial docs/reference/using/your-model.md, step by step, and its bundle offline."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from as_a_user import ROOT, call, find_python, rehearse
from runs import record, warned


@pytest.mark.slow
def test_a_model_is_trained_evaluated_compared_fused_and_bundled(tmp_path, example):
    home, printed = tmp_path / "home", ""
    home.mkdir()
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    version = "3.12" if find_python("3.12") else f"3.{sys.version_info.minor}"
    page = (ROOT / "docs/reference/using/your-model.md").read_text()
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page, re.S):
        if language == "sh":
            script = block.replace("--out bundle", f"--out bundle --python {version}")
            printed += call("bash", "-ec", script, cwd=home, env=environment)
        else:
            (home / block.split()[1]).write_text(block)
    mine, fused = home / "results/mine", home / "results/fused"
    assert printed.count("] train_outside:") == 2
    assert record(mine, "findings")["leak_checks"]["seen_in_training"] == "checked"
    assert record(mine, "metrics")["mrr"] > record(mine, "metrics")["control_mrr"]
    assert record(fused, "findings")["fusion"]["gain"] > 0 and not warned(fused, "memorised")
    assert "structure_identifications" in printed and "holds a user's own code" in printed

    (home / "my_model.py").unlink()
    shutil.rmtree(home / "model-env")
    python = find_python(version) or sys.executable
    submission, output = rehearse(home / "bundle", example / "test.parquet", python, tmp_path / "kaggle")
    assert submission == (fused / "submission.csv").read_bytes()
    assert "holds a user's own code" in output
