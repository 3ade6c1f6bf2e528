"""What workflow/rules/ says is what runs."""

import re
import shutil
import subprocess
import sys

import pytest
from as_a_user import ROOT

from casmi_eval.plan.declarations import declarations

# Between them, these methods need every rule that a run makes by default.
METHODS = """
repeats: 2
wide_structures: example:structures.csv.gz
methods:
  default: {prior: citations, evidence: [library, analog, fragments, formula, fingerprint, cleavage, placement]}
  swept: {sweep: {threshold: [0.2, 0.4]}}
  file: {submission: theirs.csv}
  fused: {scorer: "theirs.py:score", fuse: auto, training_structures: theirs.csv}
  trained: {train_command: "fit {library} {model}", score_command: "score {model} {input} {output}"}
  filtered:
    filters: [normalize_intensities]
    train_command: "fit {library} {model}"
    score_command: "score {model} {input} {output}"
    fuse: auto
"""
EXAMPLE = (ROOT / "config" / "config.yaml").read_text().split("methods:")[0]
FITTING_OR_SUBMITTING = {
    "train_ranker",
    "train_outside",
    "weigh_scorers",
    "tune",
    "freeze",
    "score",
    "rank",
    "rank_outside",
    "submit",
}


def snakemake(root, folder, *options):
    command = [sys.executable, "-m", "snakemake", "--snakefile", root / "Snakefile", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def edges_of(dot):
    names = dict(re.findall(r'(\d+)\[label = "(\w+)', dot))
    return {(names[before], names[after]) for before, after in re.findall(r"(\d+) -> (\d+)", dot)}


def reached(edges, rule):
    found = {rule}
    while new := {after for before, after in edges if before in found} - found:
        found |= new
    return found


def test_the_rule_graph_has_no_path_from_the_solution_to_a_fit_a_ranking_or_a_submission(tmp_path):
    (tmp_path / "config.yaml").write_text(EXAMPLE + METHODS)
    for name in ("theirs.csv", "theirs.py"):
        (tmp_path / name).touch()
    targets = ("all", "export_panel", "export_search_comparison", "confirm", "--config", "confirm=trained")
    edges = edges_of(snakemake(ROOT, tmp_path, *targets, "--rulegraph", "--configfile", "config.yaml").stdout)
    assert {rule for edge in edges for rule in edge} >= set(declarations().steps) - {
        "download",
        "adapt_model",
        "example_run",
    }
    assert reached(edges, "panels") >= FITTING_OR_SUBMITTING - {"rank_outside"}
    assert reached(edges, "read_solution") | reached(edges, "hash_input") == {
        *("read_solution", "hash_input", "find_answers", "audit", "assess", "assess_outside", "annotate", "report"),
        *("draw_sweep", "diff", "compare_searches", "publish", "export_diffs", "export_search_comparison", "all"),
        *("assess_fit", "confirm", "find_wide_answers"),
    }


def test_the_picture_is_the_examples_rule_graph(tmp_path):
    drawn = re.findall(r"<title>(\w+)&#45;&gt;(\w+)</title>", (ROOT / "docs" / "rules.svg").read_text())
    edges = edges_of(snakemake(ROOT, tmp_path, "--rulegraph").stdout)
    assert set(drawn) <= edges
    for rule in {before for before, _ in edges} - {"example"}:
        assert reached(set(drawn), rule) == reached(edges, rule) - {"all"}, "Run scripts/draw-rules.sh."


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('        audit=made_by("audit_panel"),\n', "", "does not say that it reads `audit` from audit_panel"),
        ('like=made_by("read_queries")', 'like=made_by("read_solution")', "reads `like` from read_queries"),
        ("like=", 'solution=made_by("read_solution"), like=', "the input `solution`, which its step does not read"),
        ('folder("tune")', 'folder("rank")', 'the rule tune must have the output folder("tune")'),
        ("as freeze with", "as thaw with", "the rule thaw has no step; the step freeze has no rule"),
    ],
)
def test_a_rule_that_disagrees_with_the_plan_is_an_error_at_load(tmp_path, old, new, message):
    for name in ("workflow", "profiles"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "Snakefile", tmp_path)
    rules = tmp_path / "workflow" / "rules" / "fit.smk"
    rules.write_text(rules.read_text().replace(old, new, 1))
    done = snakemake(tmp_path, tmp_path, "--list-rules")
    assert done.returncode and message in done.stderr


def test_every_rule_says_what_it_does_and_each_job_declares_memory(tmp_path):
    from snakemake.api import SnakemakeApi
    from snakemake.settings.types import OutputSettings, ResourceSettings

    with SnakemakeApi(OutputSettings(dryrun=True)) as api:
        loaded = api.workflow(ResourceSettings(cores=2), snakefile=ROOT / "Snakefile", workdir=tmp_path)
        rules = list(loaded._workflow.rules)
    assert set(declarations().steps) < {rule.name for rule in rules}
    assert len({rule.docstring for rule in rules} - {None}) == len(rules)
    assert all("mem_mb" in rule.resources for rule in rules if rule.shellcmd)
