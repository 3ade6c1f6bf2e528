"""The cells of a bundle's notebook. They run before anything is installed, so they use only the standard library."""

# %%
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

INPUT = Path(os.environ.get("CASMI_EVAL_INPUT", "/kaggle/input"))
BUNDLE: str | None = None  # The bundle's folder. None: search INPUT.
QUERIES: list[str] = []  # The test files. Empty: search INPUT for the names that the bundle was made with.


# %%
def find(name: str, setting: str) -> Path:
    """The one file or folder of this name under INPUT; of several, the one beside a sample submission."""
    walk = os.walk(INPUT, followlinks=True)
    found = sorted({Path(parent, name).resolve() for parent, folders, files in walk if name in folders + files})
    found = [path for path in found if path.with_name("sample_submission.csv").exists()] or found
    if not found:
        raise RuntimeError(f"There is no {name} under {INPUT}. Attach it, or set {setting} in the first cell.")
    if len(found) > 1:
        raise RuntimeError(f"Found {' and '.join(map(str, found))}. Choose with {setting} in the first cell.")
    return found[0]


def run(*arguments: object, **environment: str) -> None:
    """Run Python, and show what it prints."""
    command, variables = [sys.executable, *map(str, arguments)], {**os.environ, "PYTHONUTF8": "1", **environment}
    with subprocess.Popen(
        command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", errors="replace"
    ) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
    if process.returncode:
        raise RuntimeError(f"Failed with exit code {process.returncode}, so there is no submission. See above.")


def wheels_for(python: str, bundle: Path, record: dict) -> list[Path]:
    if "wheels" in record:
        names = record["wheels"]
    else:  # Format 1 holds the wheels of one Python.
        names = {record["python"]: sorted(path.name for path in bundle.glob("wheels/*.whl"))}
    if python not in names:
        raise RuntimeError(f"{bundle} is for Python {' and '.join(names)}. Write it again with --python {python}.")
    wheels = [bundle / "wheels" / name for name in names[python]]
    for wheel in wheels:
        if not wheel.is_file():
            raise RuntimeError(f"{wheel} is missing. Upload the bundle again, with its subfolders.")
    return wheels


def submit() -> None:
    bundle = Path(BUNDLE) if BUNDLE else find("bundle.json", "BUNDLE").parent
    record = json.loads((bundle / "bundle.json").read_bytes())
    wheels = wheels_for(f"{sys.version_info.major}.{sys.version_info.minor}", bundle, record)
    queries = [Path(path) for path in QUERIES] or [find(name, "QUERIES") for name in record["query_files"]]
    print(f"Bundle: {bundle}\nQueries: {', '.join(map(str, queries))}", flush=True)
    # The inputs are read-only, and the notebook's own packages are of other versions: -S keeps those out of sight.
    with tempfile.TemporaryDirectory() as scratch:
        packages = f"{scratch}/packages"
        options = ["--quiet", "--no-index", "--no-deps", "--no-compile", "--disable-pip-version-check"]
        run("-m", "pip", "--isolated", "install", *options, "--target", packages, *wheels, PIP_CONFIG_FILE=os.devnull)
        arguments = ["-S", "-P", "-m", "casmi_eval.bundle.submit", bundle, "submission.csv", *queries]
        run(*arguments, PYTHONPATH=packages, NUMBA_CACHE_DIR=f"{scratch}/numba")


# %%
if __name__ == "__main__":
    submit()
