"""Through the real `snakemake` and `casmi-eval run`, from a folder whose paths hold spaces, quotes and `$`."""

import os
import re
import shutil
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import psutil
import pytest

from casmi_eval.locations import WORKFLOW_ROOT
from casmi_eval.plan.running.dag import Dag
from casmi_eval.support.atomic import remove

SNAKEMAKE = ("snakemake", "--snakefile", str(WORKFLOW_ROOT / "Snakefile"))
STAGES = ("prepare", "fit", "predict")
PUBLISHING = {"submit", "publish_model", "publish"}
FROM_TUNE_ON = {"tune", "rank", "assess", "assess_panel", "annotate", "freeze", "report", *PUBLISHING}


def started(output):
    return re.findall(r"^\[ *\d+/\d+\] (\w+): \S", output, re.MULTILINE)


def planned(output):
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)  \S", output, re.MULTILINE)}


def test_a_run_prints_its_summary_and_the_next_does_nothing(project, clean_submission):
    remove(project.dag().plan.methods["default"].result.folder)
    output = project.run()
    report = f"Report: {project.config['outdir']}/default/report.html"
    assert sorted(started(output)) == ["publish", "publish_model", "report", "submit"]
    assert output.index("default: on the queries") < output.index("MRR@25")
    assert output.splitlines()[-1] == report
    assert len(output[: output.index("default: on the queries")].strip().splitlines()) <= 4 + 2
    assert "] report: Write the tables and the report. (default.queries)" in output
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


def test_a_dry_run_prints_commands_and_reasons_and_changes_nothing(project):
    dag = project.publish()
    method = dag.plan.methods["default"]
    os.truncate(next(method.steps.sources.index.folder.rglob("*.npy")), 10)
    remove(project.results / "metrics.json")
    (project.results / "annotations.csv").write_text("edited")
    before = project.contents()
    output = project.run("-n", "-p", "--config", "threshold=0.99")
    assert project.contents() == before
    tune = output.split("rule tune:")[1].split("rule ")[0]
    assert "reason: Missing output files" in tune and "tuning:tune_policy" in tune and "default.panel-" in tune
    assert "is missing or cut short" in output


def test_each_stage_is_a_target(project, tmp_path):
    prepare, fit, predict = (
        set(planned(project.run("-n", stage, program=SNAKEMAKE, cwd=tmp_path))) for stage in STAGES
    )
    assert prepare == {
        "example",
        "read_queries",
        "group_features",
        "catalog",
        "clean_library",
        "index",
        "folds",
        "database",
    }
    assert {"train_ranker", "tune", "freeze", "publish_model"} <= fit and not {"rank", "submit"} & fit
    assert {"rank", "submit"} <= predict
    assert not {"read_solution", "report", "publish"} & (fit | predict)


@pytest.mark.slow
def test_fit_and_predict_publish_only_their_own(project, clean_submission):
    assert project.run("fit").splitlines()[-1] == f"Model: {project.config['outdir']}/default/model"
    assert [path.name for path in project.results.glob("[!.]*")] == ["model"]
    project.run("predict")
    assert project.submission() == clean_submission
    assert not (project.results / "report.html").exists()


@pytest.mark.slow
def test_every_published_file_is_a_target_and_none_is_left_stale(project, clean_submission):
    project.save(methods={"default": {}, "other": {"threshold": 0.5}})
    project.run("all", "export_panel")
    outdir = project.results.parent
    files = [path for path in outdir.rglob("[!.]*") if path.is_file() and "versions" not in path.parts]
    targets = [str(path.relative_to(project.folder)) for path in files]
    before = {path: path.read_bytes() for path in files}
    assert {"train.parquet", "model.json", "details.json", "diff.html", "run.json"} <= {path.name for path in files}
    assert started(project.run(*targets)) == []
    remove(outdir)
    project.run(*targets)
    assert {path: path.read_bytes() for path in files} == before

    project.publish(threshold=0.0)
    project.run(f"{project.config['outdir']}/default/submission.csv")
    assert project.submission() == clean_submission


def test_a_users_own_file_is_no_target(project):
    project.publish()
    mine = project.results / "details" / "mine.txt"
    mine.write_text("mine")
    with project.start("--force", str(mine.relative_to(project.folder))) as process:
        assert "no file that casmi-eval wrote" in process.communicate()[0]
    assert mine.read_text() == "mine"


@pytest.mark.slow
def test_snakemakes_report_holds_the_results(project):
    project.run()
    project.run("--report", "all.zip")
    names = {Path(name).name for name in ZipFile(project.folder / "all.zip").namelist()}
    assert {"report.html", "submission.csv", "metrics.json", "molecules.csv", "annotations.csv"} <= names


def test_overrides_rerun_only_what_depends_on_them(project):
    project.publish()
    jobs = planned(project.run("-n", "--config", "threshold=0.99", "k=10"))
    assert set(jobs) == FROM_TUNE_ON


@pytest.mark.slow
def test_a_changed_setting_keeps_the_old_version_and_going_back_publishes_again(project, clean_submission):
    project.publish()
    output = project.run("--config", "threshold=0.0")
    assert set(started(output)) == FROM_TUNE_ON
    assert "threshold" in output.split("Since the previous version")[1]
    assert project.submission() != clean_submission
    assert min(project.results.glob("versions/*/submission.csv")).read_bytes() == clean_submission

    output = project.run()
    assert set(started(output)) == PUBLISHING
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


@pytest.mark.slow
def test_new_weights_give_a_new_submission_and_the_same_weights_no_job(project):
    scorer = "import numpy as np\ndef score(s, c): return np.load('w.npy') * c['smiles'].str.len()"
    (project.folder / "mine.py").write_text(scorer)
    project.save(methods={"default": {"scorer": "mine.py:score"}})
    submissions = []
    for weight in (1.0, -1.0):
        np.save(project.folder / "w.npy", weight)
        project.run()
        submissions.append(project.submission())
        assert "all is up to date" in project.run()
    assert submissions[0] != submissions[1]
