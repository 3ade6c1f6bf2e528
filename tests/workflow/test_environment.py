"""What surrounds a run: the working folder's files, odd names, Ctrl-C, and Snakemake's own disk."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from casmi_eval.support.atomic import remove

COMMAND = Path(sys.executable).with_name("casmi-eval")
TRAP = "open('was_run', 'w').close(); raise SystemExit('a file of the user was run')"


def set_traps(folder):
    for name in ("statistics", "random", "json", "argparse", "pandas", "snakemake", "joblib", "selectors"):
        (folder / f"{name}.py").write_text(TRAP)


def test_no_python_file_of_the_working_folder_is_run(project):
    remove(project.warm().plan.methods["default"].result.folder)
    set_traps(project.folder)
    project.run()
    assert (project.results / "report.html").exists()
    assert not (project.folder / "was_run").exists()


def test_nor_is_one_run_by_a_programs_workers(tmp_path):
    (tmp_path / "work").mkdir()
    set_traps(tmp_path / "work")
    (tmp_path / "program.py").write_text(
        "from casmi_eval.support.parallel import map_processes\nprint(*map_processes(abs, [-1, -2, -3], 2, ''))"
    )
    assert subprocess.check_output([sys.executable, tmp_path / "program.py"], cwd=tmp_path / "work") == b"1 2 3\n"
    assert not (tmp_path / "work" / "was_run").exists()


def test_an_input_may_be_named_like_a_placeholder(project, example):
    solution = shutil.copyfile(example / "solution.csv", project.folder / "<b>answers<results>{x}.csv")
    project.save(solution=solution.name)
    assert "read_solution: Read the answers" in project.run("--until", "read_solution")


@pytest.mark.slow
@pytest.mark.parametrize("delay_s", [0.3, 0.6, 1, 1.5, 2.5, 4])
def test_ctrl_c_at_start_up_prints_no_traceback(project, delay_s):
    remove(project.dag().plan.methods["default"].result.folder)
    process = subprocess.Popen(
        [COMMAND, "run"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    time.sleep(delay_s)
    os.killpg(process.pid, signal.SIGINT)
    output = process.communicate(timeout=120)[0]
    assert "Traceback" not in output and "KeyboardInterrupt" not in output


def can_mount():
    return shutil.which("unshare") and not subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode


@pytest.mark.slow
@pytest.mark.skipif(not can_mount(), reason="needs a mount namespace, for a small file system of its own")
@pytest.mark.parametrize("wait", ["true", "until ls */report/.partial-*; do sleep 0.01; done"])
def test_a_full_disk_under_snakemakes_folder_is_named(project, wait):
    remove(project.warm().plan.methods["default"].result.folder)
    (project.folder / ".snakemake").mkdir()
    fill = f"({wait}; cat /dev/zero >.snakemake/filler) >/dev/null 2>&1 &"
    script = f'mount -t tmpfs -o size=1m tmpfs .snakemake; {fill} exec "$1" -m casmi_eval run'
    command = ["unshare", "-rm", "sh", "-c", script, "sh", sys.executable]
    run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600)
    assert run.returncode and "Traceback" not in run.stdout, run.stdout
    assert run.stdout.splitlines()[-1].startswith(f"error: the disk is full, so {project.folder / '.snakemake'}")
