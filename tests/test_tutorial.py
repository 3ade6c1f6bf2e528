import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

DOCS = Path(__file__).parents[1] / "docs"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / "tutorial.md").read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.slow
def test_the_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(DOCS / "tutorial", tmp_path / "tutorial"))
    printed = ""
    for line in "".join(blocks("sh")).splitlines():
        program, *words = shlex.split(line)
        assert program == "casmi-eval"
        done = subprocess.run([sys.executable, "-m", "casmi_eval", *words], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        printed += done.stdout
    Path("join.py").write_text("".join(blocks("python")))
    runpy.run_path("join.py")

    joined = pd.read_csv("features_annotated.csv")
    assert len(joined) == 9
    assert joined["smiles"].notna().all()
    assert joined["retention_time_s"].tolist() == pytest.approx((60 * joined["row retention time"]).tolist())
    assert "Forecast" in printed
    assert "Annotations: results/default/annotations.csv" in printed
    assert all(Path(name).is_file() for name in ("molecule-3.html", "confident.csv", "confident.msp", "study.mztab"))
