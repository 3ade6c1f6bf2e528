"""The examples of docs/reference/using/extending.md, applied to a copy of the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from as_a_user import ROOT


def inserted(code, place, text):
    """`place` is "at the top", "at the end", "in NAME" of a collection, or "after NAME" of an assignment."""
    if place == "at the end":
        return f"{text}\n\n{code}"
    line = '"""' if place == "at the top" else f"{re.escape(place.split()[1])} = "
    found = re.search(rf"^( *){line}.*\n", text, re.M)
    return text[: found.end()] + found[1] + code + text[found.end() :]


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """Runs `casmi-eval` of the copy."""
    root = tmp_path_factory.mktemp("extended")
    for name in ("src", "workflow", "config", "profiles"):
        shutil.copytree(ROOT / name, root / name)
    shutil.copy(ROOT / "Snakefile", root)
    page = (ROOT / "docs/reference/using/extending.md").read_text()
    examples = re.findall(r"```python\n# ([\w/.]+)(?:, (.*))?\n((?s:.*?))```", page)
    assert len(examples) == 11
    for name, place, code in examples:
        path = root / name if name.startswith("workflow/") else root / "src/casmi_eval" / name
        path.write_text(inserted(code, place, path.read_text()) if place else code)

    def run(*words):
        environment = os.environ | {"PYTHONPATH": str(root / "src")}
        command = [sys.executable, "-m", "casmi_eval", *map(str, words)]
        return subprocess.check_output(command, cwd=root, env=environment, text=True)

    return root, run


def test_a_new_format_is_read(extended):
    root, run = extended
    (root / "one.txt").write_text("SPECTRUM caffeine 195.0877 [M+H]+ 138.066:100 110.071:20\n")
    (spectrum,) = json.loads(run("inspect", "one.txt", "--json"))
    assert (spectrum["precursor_mz"], spectrum["adduct"], spectrum["n_peaks"]) == (195.0877, "[M+H]+", 2)


@pytest.mark.slow
def test_a_new_kind_is_a_feature_and_a_new_source_fills_pools(extended):
    root, run = extended
    run("run", "--config", "methods={default: {evidence: [library, analog, nitrogen]}}")
    result = root / "results/default"
    assert "nitrogen_agreement" in json.loads((result / "model/ranker.json").read_text())["evidence"]
    assert json.loads((result / "model/model.json").read_text())["feature_versions"]["nitrogen"] == 1
    ranking = pd.read_parquet(result / "ranking.parquet")
    assert ranking["nitrogen_agreement"].nunique() > 1
    of_another_mass = ranking[ranking["mass_error_ppm"].isna() & ranking["fallback"].isna()]
    assert of_another_mass["molecule_id"].nunique() > 20
    assert set(of_another_mass["origin"]) == {"library"}
    assert not json.loads((result / "findings.json").read_text())["errors"]


@pytest.mark.slow
def test_a_new_step_runs(extended):
    root, run = extended
    run("run", "count")
    (count,) = root.glob("results/_work/census/library-*/count.txt")
    assert int(count.read_text()) > 100
