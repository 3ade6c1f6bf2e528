"""Through the real `snakemake` and `casmi-eval run`, from a folder whose paths hold spaces, quotes and `$`."""

import os
import re
import shutil
import sys
import time
from contextlib import suppress
from importlib.util import find_spec

import psutil
import pytest

from casmi_eval.locations import WORKFLOW_ROOT
from casmi_eval.plan.dag import Dag
from casmi_eval.plan.declarations import declarations
from casmi_eval.support.atomic import remove

SNAKEMAKE = ("snakemake", "--snakefile", str(WORKFLOW_ROOT / "Snakefile"))


def started(output):
    return re.findall(r"^\[ *\d+/\d+\] (\w+): \S", output, re.MULTILINE)


def planned(output):
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)  \S", output, re.MULTILINE)}


def test_a_run_prints_its_summary_and_the_next_does_nothing(project, clean_submission):
    remove(project.dag().plan.methods["default"].result.folder)
    output = project.run()
    report = f"Report: {project.config['outdir']}/default/report.html"
    assert sorted(started(output)) == ["publish_1", "report", "submit_1"]
    assert output.index("default: on the queries") < output.index("MRR@25")
    assert output.splitlines()[-1] == report
    assert len(output[: output.index("default: on the queries")].strip().splitlines()) <= 3 + 2
    assert project.submission() == clean_submission

    again = project.run("--configfile", "casmi-eval.yaml", program=SNAKEMAKE)
    assert again.splitlines()[-2:] == ["Nothing to be done: all is up to date.", report]


@pytest.mark.skipif(sys.platform != "linux", reason="only there do jobs share a warm process")
def test_a_run_has_one_warm_process_which_ends_with_it(project):
    project.warm()
    warm = set()
    with project.start() as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                children = psutil.Process(process.pid).children()
                warm |= {child for child in children if "casmi_eval.engine.warm" in child.cmdline()}
            time.sleep(0.05)
        process.communicate(timeout=60)  # The warm process holds the pipe until it ends.
    assert (process.returncode, len(warm)) == (0, 1)


def test_a_dry_run_of_the_bare_example_lists_the_work_and_writes_nothing(project, tmp_path):
    output = project.run("-n", program=SNAKEMAKE, cwd=tmp_path)
    jobs = planned(output)
    assert (jobs["index"], jobs["report"], jobs["diff"]) == (1, 2, 1)
    assert "Join the shards and build the inverted index." in output
    assert not (tmp_path / "results").exists()


def test_overrides_rerun_only_what_depends_on_them(project):
    project.publish()
    jobs = planned(project.run("-n", "--config", "threshold=0.99", "k=10"))
    assert set(jobs) == {"tune", "rank", "assess", "annotate", "freeze", "report", "submit_1", "publish_1"}


@pytest.mark.slow
def test_a_changed_setting_keeps_the_old_version_and_going_back_publishes_again(project, clean_submission):
    project.publish()
    output = project.run("--config", "threshold=0.0")
    assert set(started(output)) == {"tune", "rank", "assess", "annotate", "freeze", "report", "submit_1", "publish_1"}
    assert "threshold" in output.split("Since the previous version")[1]
    assert project.submission() != clean_submission
    assert min(project.results.glob("versions/*/submission.csv")).read_bytes() == clean_submission

    output = project.run()
    assert started(output) == ["submit_1", "publish_1"]
    assert "Since the previous version" in output
    assert project.submission() == clean_submission


def test_deleted_outputs_are_restored_and_the_users_files_stay(project):
    project.publish()
    (project.results / "notes.txt").write_text("mine")

    def contents():
        return {path: path.read_bytes() for path in project.results.rglob("*") if path.is_file()}

    before = contents()
    remove(project.results / "submission.csv")
    remove(project.results / "views")
    project.run()
    assert contents() == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "casmi-eval.yaml has no keys"),
        (b"library: a.mgf\n\tqueries: b.mgf\n", "line 2"),
        (b"library: caf\xe9.mgf\n", "casmi-eval.yaml is not UTF-8"),
        (b"{}", "the key `library` is missing"),
        (b"library: bad.parquet\n", "bad.parquet"),
    ],
)
def test_bad_input_stops_before_any_job_with_one_message(project, text, message):
    (project.folder / "bad.parquet").write_text("not a table")
    (project.folder / "casmi-eval.yaml").write_bytes(text)
    output = project.run(fails=True)
    assert output.count("error:") == 1
    assert message in output.splitlines()[-1]
    assert not (project.folder / "results").exists()


def test_bare_snakemake_refuses_malformed_yaml(project):
    (project.folder / "bad.yaml").write_text("library: [a\n")
    assert "not valid JSON or YAML" in project.run("--configfile", "bad.yaml", program=SNAKEMAKE, fails=True)


def test_a_failed_jobs_message_comes_last_and_once(project):
    project.publish()
    (project.folder / "theirs.csv").write_text("no,such\ncolumns,here\n")
    project.save(methods={"default": {}, "theirs": {"submission": "theirs.csv"}})
    output = project.run("--until", "rank_outside", fails=True)
    assert output.count("error:") == 1
    assert output.splitlines()[-1].startswith("error: theirs.csv")
    assert len(output.splitlines()) < 10


@pytest.mark.slow
def test_an_input_dated_in_the_future_is_read_once(project, example):
    solution = shutil.copyfile(example / "solution.csv", project.folder / "answers $1.csv")
    os.utime(solution, (time.time() + 3600,) * 2)
    project.save(solution=solution.name)
    assert started(project.run("--until", "read_solution")) == ["read_solution"]
    assert started(project.run("--until", "read_solution")) == []


@pytest.mark.slow
def test_the_optional_targets(project):
    searches = {"narrow": {"tolerance_da": 0.01}, "wide": {"tolerance_da": 0.3}}
    project.save(compared_searches=searches)
    output = project.run("export_panel", "export_search_comparison")
    outdir = project.results.parent
    assert {"train.parquet", "test.parquet", "solution.csv"} <= {path.name for path in (outdir / "panel").iterdir()}
    page = next((outdir / "search_comparison").glob("*.html"))
    assert f"Written: {page.relative_to(project.folder)}" in output
    assert not project.results.exists()


def test_every_rule_declares_threads_and_memory(tmp_path):
    from snakemake.api import SnakemakeApi
    from snakemake.settings.types import OutputSettings, ResourceSettings

    with SnakemakeApi(OutputSettings(dryrun=True)) as api:
        loaded = api.workflow(ResourceSettings(cores=2), snakefile=WORKFLOW_ROOT / "Snakefile", workdir=tmp_path)
        rules = {rule.name: rule for rule in loaded._workflow.rules}
    assert set(declarations().steps) < set(rules)
    for name, rule in rules.items():
        assert "mem_mb" in rule.resources, name
        assert rule.docstring or name not in declarations().steps, name
    # Snakemake cannot tell one declared thread from its default.
    sources = [WORKFLOW_ROOT / "Snakefile", *WORKFLOW_ROOT.glob("workflow/rules/*.smk")]
    for source in sources:
        for block in re.split(r"^ *rule(?=[ :])", source.read_text(), flags=re.MULTILINE)[1:]:
            assert re.search(r"^ +threads: ", block, re.MULTILINE), block


@pytest.mark.skipif(not find_spec("snakemake_executor_plugin_slurm"), reason="needs the slurm extra")
def test_the_slurm_profiles_groups_suit_a_trained_method(project, tmp_path):
    jobs = planned(project.run("-n", "--workflow-profile", "slurm", "--config", "shards=3", cwd=tmp_path))
    assert (jobs["clean_library"], jobs["train_ranker"]) == (3, 1)


def test_a_users_config_inherits_nothing_from_the_example():
    for files in ([], ["mine.yaml"]):
        config = Dag({"library": "example:train.parquet"}, files).plan.config
        assert (config.queries, config.structures, config.solution, list(config.methods)) == ([], [], None, ["default"])
        assert config.panel == type(config.panel)()
    adjusted = Dag({"seed": 3}, []).plan.config
    assert (adjusted.seed, adjusted.library) == (3, ["example:train.parquet"])


def test_as_a_module_of_another_workflow(project, clean_submission):
    (project.folder / "Snakefile").write_text(
        f"module casmi:\n    snakefile: {str(WORKFLOW_ROOT / 'Snakefile')!r}\n    config: config\n\n"
        "use rule * from casmi as casmi_*\n"
    )
    project.run("--cores", "1", "--configfile", "casmi-eval.yaml", program=["snakemake"])
    assert (project.results / "report.html").exists()
    assert project.submission() == clean_submission
