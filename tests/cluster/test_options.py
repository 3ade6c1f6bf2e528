"""Each option that docs/reference/using/cluster.md gives, by a dry run of the example."""

import json
import re
import shlex
import subprocess
import sys
from importlib.util import find_spec

import pytest
from as_a_user import ROOT

from casmi_eval.plan.declarations import declarations
from casmi_eval.plan.running.dag import Dag

pytestmark = pytest.mark.skipif(not find_spec("snakemake_executor_plugin_slurm"), reason="needs the slurm extra")
PAGE = (ROOT / "docs/reference/using/cluster.md").read_text(encoding="utf-8")
RULES = "".join(path.read_text() for path in ROOT.glob("workflow/rules/*.smk"))
# By option, what the jobs of some rules then have.
EXPECTED = {
    "--jobs 20": {"database": {"runtime": "480"}},
    "--cores 4": {"database": {"threads": "4"}, "train_cleavage": {"threads": "2"}},
    "--resources mem_mb=16000": {"database": {"runtime": "480"}},
    "--set-resources pool:runtime=600": {"pool": {"runtime": "600"}, "database": {"runtime": "480"}},
    "--set-resources index:mem_mb=128000": {"index": {"mem_mb": "128000"}, "catalog": {"runtime": "480"}},
    "--default-resources slurm_account=NAME slurm_partition=NAME": {
        "database": {"slurm_account": "NAME", "slurm_partition": "NAME", "runtime": "480"}
    },
    "--default-resources constraint=FEATURE": {"train_cleavage": {"constraint": "FEATURE", "runtime": "240"}},
}


def dry_run(folder, *options):
    """By rule, its threads and resources. The library is large enough to get threads, and is never read."""
    (folder / "large.mgf").write_text(
        "BEGIN IONS\nPEPMASS=100\nCHARGE=1+\nSMILES=CCO\n50 1\nEND IONS\n" + "\n" * 3_000_000
    )
    command = [sys.executable, "-m", "casmi_eval", "run", "-n", "--verbose", "--workflow-profile", "slurm", *options]
    run = subprocess.run([*command, "--config", "library=large.mgf"], cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-2000:]
    jobs = {}
    for kind, rule, block in re.findall(
        r"^ *(local|)rule (\w+):\n((?s:.*?)resources: .*)", run.stdout + run.stderr, re.M
    ):
        threads = re.search(r"threads: (\d+)", block)
        resources = dict(re.findall(r"(\w+)=([^,]+)", block.splitlines()[-1]))
        jobs[rule] = resources | {"threads": threads[1] if threads else "1", "is_local": bool(kind)}
    return jobs


def test_the_page_gives_no_other_option():
    assert set(re.findall(r"`(--(?!profile|workflow-profile|unlock)[^`]+)`", PAGE)) == set(EXPECTED)


@pytest.mark.slow
@pytest.mark.parametrize("option", EXPECTED)
def test_an_option_changes_what_it_names_and_leaves_the_rest(tmp_path, option):
    jobs = dry_run(tmp_path, *shlex.split(option))
    for rule, expected in EXPECTED[option].items():
        assert expected.items() <= jobs[rule].items()


@pytest.mark.slow
def test_a_sites_profile_keeps_its_account_and_partition(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/config.yaml").write_text("default-resources: {slurm_account: ours, slurm_partition: short}")
    database = dry_run(tmp_path, "--profile", "site")["database"]
    assert (database["slurm_account"], database["slurm_partition"], database["threads"]) == ("ours", "short", "8")


def test_the_pages_groups_are_the_declared_ones():
    groups = set(re.findall(r'group:\s+"(\w+)"', RULES))
    table = PAGE.split("| Group | Steps |")[1].split("\n\n")[0]
    assert set(re.findall(r"^\| `(\w+)`", table, re.M)) == groups


def test_a_download_is_local_and_counts_in_memory_once_it_is_there(tmp_path):
    dag = Dag({"library": "http://127.0.0.1/library.mgf", "outdir": str(tmp_path)}, [])
    (library,) = dag.plan.prepared.library
    resources = declarations().steps["pool"].resources
    before_mb = dag.sizing.mem_mb(resources)
    library.step.folder.mkdir(parents=True)
    with (library.step.folder / library.name).open("wb") as file:
        file.truncate(1000 * 10**6)
    assert dag.sizing.mem_mb(resources) == before_mb + 600
    assert "localrule: True" in RULES.split(" as download with:")[1].split("use rule")[0]


@pytest.mark.slow
def test_an_outside_model_asks_for_its_own_resources(tmp_path):
    keys = {"train_command": "fit {library} {model}", "score_command": "go {model} {input} {output}"}
    keys["resources"] = {"threads": 3, "mem_mb": 9000, "gpu": 1, "runtime": 90}
    (tmp_path / "casmi-eval.yaml").write_text(json.dumps({"methods": {"mine": keys}}))
    jobs = dry_run(tmp_path)
    for rule in ("train_outside", "outside_evidence"):
        assert {"threads": "3", "mem_mb": "9000", "gpu": "1", "runtime": "90"}.items() <= jobs[rule].items()
    assert "gpu" not in jobs["pool"]
