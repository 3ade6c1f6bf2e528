"""The wheels that prediction needs, at the versions installed here, for other Pythons on Linux x86-64."""

import re
import subprocess
import sys
from base64 import urlsafe_b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.metadata import distributions, version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from casmi_eval.locations import PACKAGE
from casmi_eval.outside.program import FILES_FOLDER, FrozenOutside
from casmi_eval.plan.config import Method
from casmi_eval.support.errors import InputError

DEFAULT_PYTHONS = ("3.12", "3.13")  # Kaggle's pinned older images, and its present one
_ALWAYS_NEEDED = (
    "jinja2",  # Finding the declared steps imports the pages' code too.
    "joblib",
    "lxml",
    "numba",
    "numpy",
    "pandas",
    "pyarrow",
    "pydantic",
    "rdkit",
    "scipy",
    "threadpoolctl",
    "tqdm",
)
# pip takes only the tags that it is given. These run on glibc 2.28 and later.
_PLATFORMS = [*(f"manylinux_2_{minor}_x86_64" for minor in range(28, 16, -1)), "manylinux2014_x86_64"]


def requirements(method: Method) -> list[str]:
    optional = {"lightgbm": method.ranker == "learned", "matchms": method.search.rescore or method.filters}
    return [f"{name}=={version(name)}" for name in (*_ALWAYS_NEEDED, *filter(optional.get, optional))]


class OwnPackages(NamedTuple):
    """What an outside model needs: `lines` of a requirements file, whose paths are from `folder`."""

    lines: Sequence[str] = ()
    folder: Path | None = None


def packages_of(outside: FrozenOutside, model: Path) -> OwnPackages:
    folder = (model / FILES_FOLDER).absolute()
    wheels = [path.as_uri() for path in sorted(folder.rglob("*.whl"))]
    return OwnPackages([*outside.requirements, *wheels], folder)


def _name(text: str) -> str:
    """Of a package, or of the one that a requirement or a wheel's address names."""
    text = text.rpartition("/")[2].partition("-")[0] if text.endswith(".whl") else text
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", text)[0]).lower()


def write_own_wheel(folder: Path, requires: list[str]) -> Path:
    """Write a wheel of the very code that is running, a checkout's or an installed one, without the workflow."""
    files = {
        path.relative_to(PACKAGE.parent).as_posix(): path.read_bytes()
        for path in sorted(PACKAGE.rglob("*"))
        if path.is_file() and not {"__pycache__", "_workflow"} & set(path.relative_to(PACKAGE).parts)
    }
    release = version("casmi-eval")
    info = f"casmi_eval-{release}.dist-info"
    fields = ["Metadata-Version: 2.1", "Name: casmi-eval", f"Version: {release}", "License: MIT"]
    files[f"{info}/METADATA"] = "\n".join([*fields, *(f"Requires-Dist: {name}" for name in requires), ""]).encode()
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nGenerator: casmi-eval\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    digests = {name: urlsafe_b64encode(sha256(data).digest()).rstrip(b"=").decode() for name, data in files.items()}
    record = [f"{name},sha256={digests[name]},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    path = folder / f"casmi_eval-{release}-py3-none-any.whl"
    with ZipFile(path, "w") as wheel:
        for name, data in files.items():
            wheel.writestr(ZipInfo(name), data, ZIP_DEFLATED)
    return path


def download_wheels(folder: Path, python: str, requires: list[str], own: OwnPackages) -> None:
    # Of two copies of a package, the first on the path is the one in use.
    installed = {found.name: found.version for found in reversed(list(distributions())) if found.name}
    own_names = set(map(_name, own.lines))
    installed = {name: release for name, release in installed.items() if _name(name) not in own_names}
    with TemporaryDirectory() as scratch:
        constraints, further = Path(scratch) / "constraints.txt", Path(scratch) / "requirements.txt"
        further.write_text("".join(f"{line}\n" for line in own.lines), "utf-8")
        constraints.write_text("".join(f"{name}=={release}\n" for name, release in installed.items()), "utf-8")
        command = [
            sys.executable,
            "-P",
            "-m",
            "pip",
            "download",
            "--quiet",
            "--dest",
            str(folder.absolute()),
            "--only-binary",
            ":all:",
        ]
        command += ["--python-version", python, "--implementation", "cp", *(f"--platform={tag}" for tag in _PLATFORMS)]
        command += ["--constraint", str(constraints), "--requirement", str(further), *requires]
        pip = subprocess.run(
            command, cwd=own.folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
    if pip.returncode:
        raise InputError(
            f"pip could not fetch the wheels for Python {python} on Linux x86-64:\n{pip.stderr.strip()[-1500:]}\n"
            "This needs pip in casmi-eval's environment, a package index, and a --python that the packages support."
        )


def write_wheels(
    folder: Path, pythons: Sequence[str], method: Method, own_packages: OwnPackages
) -> dict[str, list[str]]:
    """The names of the wheels that each Python installs. A wheel that several can use is stored once."""
    folder.mkdir(parents=True)
    requires = requirements(method)
    own = write_own_wheel(folder, requires)
    names = {}
    for python in pythons:
        with TemporaryDirectory(dir=folder) as scratch:
            download_wheels(Path(scratch), python, requires, own_packages)
            fetched = sorted(Path(scratch).glob("*.whl"))
            for wheel in fetched:
                wheel.replace(folder / wheel.name)
        names[python] = [own.name, *(wheel.name for wheel in fetched)]
    return names
