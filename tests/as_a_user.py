"""Run programs as a user would, for the tests of installing and of bundles."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
CASMI_EVAL = (sys.executable, "-m", "casmi_eval")


def call(*command, cwd, code=0, env=None):
    """What the command printed."""
    done = subprocess.run(
        [*map(str, command)],
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1200,
    )
    assert done.returncode == code, done.stdout[-6000:]
    return done.stdout


def outside_the_checkout():
    """Environment variables that lead to none of this environment's packages."""
    # Installs skip compiling, so without a bytecode cache each job would compile all that it imports.
    dropped = ("PYTHONPATH", "VIRTUAL_ENV", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if name not in dropped}


def find_python(version):
    """On PATH or under pyenv's root; None if it is absent."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for program in filter(None, [*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")]):
        # A pyenv shim is on PATH even for a version that is not selected, and Debian's Python may lack ensurepip.
        if subprocess.run([program, "-c", "import ensurepip"], capture_output=True).returncode == 0:
            return program
    return None


def new_environment(python, folder):
    """Its folder of programs."""
    call(python, "-m", "venv", folder, cwd=folder.parent, env=outside_the_checkout())
    return folder / "bin"


def rehearse(bundle, queries, python, folder):
    """Run a bundle's notebook in a fresh environment without a package index. Gives its submission and its output."""
    inputs, working = folder / "input", folder / "working"
    attached = shutil.copytree(bundle, inputs / "datasets" / "someone" / "my bundle")
    for made in (working, inputs / "contest"):
        made.mkdir()
    shutil.copyfile(queries, inputs / "contest" / "test.parquet")
    cells = json.loads((attached / "submission.ipynb").read_text())["cells"]
    code = "\n".join(cell["source"] for cell in cells if cell["cell_type"] == "code")
    bare = {"PATH": os.defpath, "HOME": str(folder / "home"), "PIP_NO_INDEX": "1", "CASMI_EVAL_INPUT": str(inputs)}

    def stamps():  # Permissions would not hold for root.
        return {path: path.stat().st_mtime_ns for path in inputs.rglob("*")}

    before = stamps()
    output = call(new_environment(python, folder / "venv") / "python", "-c", code, cwd=working, env=bare)
    assert stamps() == before
    assert [path.name for path in working.iterdir()] == ["submission.csv"]
    shutil.rmtree(attached)
    return (working / "submission.csv").read_bytes(), output
