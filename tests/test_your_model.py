"""The tutorial docs/your-model.md, step by step."""

import re
import shlex
import sys

import pytest
from as_a_user import CASMI_EVAL, ROOT, call
from runs import record, table, warned


@pytest.mark.slow
def test_a_model_is_evaluated_compared_fused_and_submitted(tmp_path):
    printed = ""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/your-model.md").read_text(), re.S):
        if language != "sh":
            (tmp_path / block.split()[1]).write_text(block)
            continue
        for program, *words in map(shlex.split, block.splitlines()):
            printed += call(*{"casmi-eval": CASMI_EVAL, "python": [sys.executable]}[program], *words, cwd=tmp_path)
    mine, fused = tmp_path / "results/mine", tmp_path / "submitted/fused"
    assert record(mine, "findings")["leak_checks"]["seen_in_training"] == "checked"
    assert record(mine, "metrics")["mrr"] > record(mine, "metrics")["control_mrr"]
    assert "results/mine" in printed and not warned(fused, "memorised")
    assert record(fused, "findings")["fusion"] == record(tmp_path / "results/fused", "findings")["fusion"]
    answers, seen = table(tmp_path / "results/panel/solution.csv"), (tmp_path / "seen.smi").read_text().split()
    assert record(fused, "findings")["fusion"]["n_reported_molecules"] == (~answers["smiles"].isin(seen)).sum()
    assert len(table(fused / "submission.csv")) == record(fused, "findings")["forecast"]["n"] == 60
